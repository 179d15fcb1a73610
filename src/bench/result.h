// What a solve or -matmult run measured, in parts by who writes them. Sums and maxima are over the
// team.
#pragma once

#include "base/statistics.h"
#include "base/trace.h"
#include "bench/bandwidth.h"
#include "bench/diagnosis.h"
#include "bench/suspects.h"
#include "bench/verify.h"
#include "machine/cpu_time.h"
#include "machine/energy.h"

typedef struct {
  EventLog sum, min, max;
} EventTotals;

// Written by benchmark_set_up.
typedef struct {
  int64_t rows, nonzeros;
  int64_t messages, message_bytes, max_rank_neighbours, off_node_bytes; // of one product
  double matrix_bytes, working_set_bytes, cache_bytes;
  double seconds, layout_seconds;
  bool finished;
  EventTotals events;
} SetUp;

// One sample, as this rank saw it.
typedef struct {
  double ended;    // from the start of sampling
  double seconds;  // of its own work
  unsigned pauses; // of the process, up to then; see stall_pauses
} OwnTime;

// Written by samples_warm_up and samples_take.
typedef struct {
  int64_t count;
  bool finished;
  double *seconds;     // of each, on the slowest rank
  double *pc_seconds;  // the part of that spent in PCSetUp
  double flops, bytes; // of one sample

  OwnTime *own;
  double own_bytes;          // that this rank moves in one
  double own_boundary_bytes; // and in the off-diagonal pass of one product
  double own_stretches;      // of rows, which it packs for one product

  // This rank's until the run is concluded, and then the job's.
  CpuTime cpu_time;
  Power node_power, device_power;
  const char *energy_source;
} Samples;

// Written as samples are verified: the last solve that was, or the first that failed.
typedef struct {
  Scalars scalars;
  Accuracy accuracy;
  double *history; // NULL until there is one
  int64_t history_length;
  bool repeatable; // every solve gave the same norms, bit for bit
} CheckedSolve;

// Under -matmult every product overwrites the last, so some are looked at on the way.
typedef struct {
  int64_t stride;   // one product in so many
  int64_t products; // so far, over all samples
  int count;        // of the looks in this sample
  double *norms;    // y.y at each, in pinned memory
  int64_t *steps;   // of the trace
} ProductLooks;

// Written by silent_errors.c.
typedef struct {
  bool on;
  bool sums_vary; // MPI was seen to add in varying order
  Trace trace;
  ProductLooks looks;
} Screen;

// Written by samples_log.
typedef struct {
  EventTotals events; // of only a few iterations without -log_view
  double seconds;     // to compare with a sample
} LoggedPass;

// Written by benchmark_conclude.
typedef struct {
  Bandwidth ceiling;
  double max_rank_peak_bytes, total_peak_bytes;
} MemoryFigures;

typedef struct {
  const Options *options;
  const Machine *machine;
  const Plan *plan;

  SetUp set_up;
  Samples samples;
  CheckedSolve solve;
  Screen screen;
  LoggedPass log;
  MemoryFigures memory;
  Diagnosis diagnosis;

  // Any stage may add to these.
  Verdict verdict;
  Suspects suspects;
  bool complete;
} Result;

static inline bool result_is_valid(const Result *result) {
  return result->complete && !verdict_has_failed(&result->verdict);
}

static inline Summary result_seconds(const Result *result) {
  return summarize(result->samples.seconds, result->samples.count);
}

// The numerator of the FOM: a product's Gflop, or a solve's unknowns.
static inline double result_work(const Result *result) {
  if (result->options->matmult) return 2e-9 * (double)result->set_up.nonzeros;
  return (double)result->set_up.rows;
}

static inline double result_fom(const Result *result) {
  return result_work(result) / result_seconds(result).median;
}

static inline const char *result_fom_unit(const Result *result) {
  return result->options->matmult ? "Gflops/sec" : "DoFs/sec";
}

// From the start of sampling. That of sample `count` is the end of the last.
static inline double sample_start(const Result *result, int64_t sample) {
  return sample > 0 ? result->samples.own[sample - 1].ended : 0;
}

// The iterations, or products, that take as long as the set-up.
static inline double result_set_up_iterations(const Result *result) {
  const double in_a_sample = result->options->matmult ? 1 : result->solve.scalars.iterations;
  return result->set_up.seconds / result_seconds(result).median * in_a_sample;
}

static inline double result_ceiling(const Result *result) {
  return fmax(result->memory.ceiling.read, result->memory.ceiling.triad);
}
