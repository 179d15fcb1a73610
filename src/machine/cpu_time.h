// Whether the ranks had their processors to themselves.
#pragma once

#include "machine/machine.h"

typedef struct {
  double seconds; // of CPU time, over all of a rank's threads
  double wall_seconds;
  double share; // of the wall time, for which the threads that had work were running
} CpuTime;

CpuTime cpu_time_now(void);
CpuTime cpu_time_since(CpuTime started, int working_threads);

// Collective over the job. Returns the sum of the seconds, the longest wall time and the least
// share, and warns if that is small. A rank that is `excused` draws no warning.
CpuTime cpu_time_judge(CpuTime own, const Machine *machine, const Options *options, bool excused);
