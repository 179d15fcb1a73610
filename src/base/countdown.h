// The last seconds of a process that has been told to stop. When they run out, it exits with
// STATUS_INVALID.
#pragma once

#include "base/types.h"

void countdown_prepare(void);

// Safe in a signal handler.
void countdown_start(int seconds);

// While the disk is busy with a file, the process outlives its countdown.
void countdown_wait_for_disk(bool busy);
