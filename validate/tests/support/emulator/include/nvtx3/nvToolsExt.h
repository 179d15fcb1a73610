// The profiler's ranges, which the emulator counts.
#pragma once

int nvtxRangePushA(const char *name);
int nvtxRangePop();
