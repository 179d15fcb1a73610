// Times the samples. A sample is one solve, or -its products.
#pragma once

#include "bench/result.h"

// Saves the result so far, in case the job does not reach its end.
typedef void KeepResult(const Result *result);

typedef struct {
  const Options *options;
  const Machine *machine;
  System *system;
  Solver *solver; // NULL under -matmult
  Result *result;
  KeepResult *keep; // may be NULL; called now and then between samples
} Workload;

// All are collective over the team.
void samples_warm_up(const Workload *workload);
void samples_take(const Workload *workload);
// A pass of its own with events on: a `whole` sample, or else a few iterations.
void samples_log(const Workload *workload, bool whole);

EventTotals events_over_team(const EventLog *log);
