// The timing of a pattern, which the probes share.
#pragma once

#include "probe/result.h"

// Has no buffers yet.
Trial trial_describe(ProbeResult *result, const Pattern *pattern, Route route);

// Collective over the job. Times the trial at each size, and on rank 0 adds a row for each to
// `result`. Returns false on every rank, with none of them left, if a check failed on any.
bool trial_measure(Trial *trial, const SizeList *sizes, ProbeResult *result);

// Collective over the job. The probes read MPI_Wtime, as the benchmarks that they stand in for do.
ClockQuality clock_examine(void);
