// A solve or -matmult run, from set-up to verdict. All of these are collective over the job.
#pragma once

#include "bench/samples.h"

typedef struct {
  const Options *options;
  const Machine *machine;
  System system;
  Solver solver; // unused under -matmult
  Result result;
} Benchmark;

// Sizes the problem and, unless this is a dry run, exits if the machine cannot hold it.
Plan benchmark_plan(const Options *options, const Machine *machine);
// Builds the system and the solver. Puts the layout chosen into the plan.
void benchmark_set_up(Benchmark *benchmark, const Options *options, const Machine *machine,
                      Plan *plan);
// Undoes the set-up.
void benchmark_take_down(Benchmark *benchmark);

// Warms up and takes the samples. From here on the result may be saved; see interrupt.h.
void benchmark_sample(Benchmark *benchmark, KeepResult *keep);
// Measures what explains the samples, and takes the system down.
void benchmark_conclude(Benchmark *benchmark);
// Gives every rank the job's verdict.
void benchmark_complete(Result *result);
void benchmark_destroy(Benchmark *benchmark);

// What the samples run on.
Workload benchmark_workload(Benchmark *benchmark, KeepResult *keep);
