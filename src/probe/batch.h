// One timed series of a trial's steps.
#pragma once

#include "probe/probe.h"

// This rank's seconds.
typedef struct {
  double timed;   // in the steps
  double elapsed; // with what lies between them
} BatchTimes;

// Collective over the job. Prepares the data, times the steps, and checks what arrived.
BatchTimes batch_run(Trial *trial, int64_t steps);

// What the pattern puts between its steps, unless the options take it out.
Between between_steps(const Trial *trial);
