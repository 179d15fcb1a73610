// Predicts what a rank takes, by following the allocations of a run.
#pragma once

#include "machine/admission.h"
#include "matrix/survey.h"
#include "problem/stencil_counts.h"

// What the work on a matrix needs beside it, in vectors of the rank's length.
typedef struct {
  int host_vectors;          // taken from the rows, before they are assembled
  int later_vectors;         // in the back end's memory
  int moved_vectors;         // by one iteration or -matmult product, the product's own included
  bool sweep_reads_diagonal; // one of those moved, unless the layout holds it
} Demand;

// The layout that a run would choose, in bytes for each nonzero of a diagonal block.
typedef struct {
  Format format;
  const LayoutKind *kind; // NULL for a file whose rows have not been read; it is taken to be CSR
  double array_bytes, rest_bytes;
  double indices_saved; // the share of the off-diagonal block's that its chains do without
} Forecast;

typedef struct {
  const Options *options;
  const Machine *machine;
  Demand demand;
} MemoryModel;

// Whether Jacobi can use the layout's main diagonal. The host has to compare it with the real one.
static inline bool reads_own_diagonal(const Backend *backend, const LayoutKind *kind) {
  return kind->starts_with_diagonal && !backend->on_device;
}

Forecast forecast_of_survey(const Survey *survey, const SplitRows *split);
// From a survey of some of this rank's rows.
Forecast forecast_layout(const MemoryModel *model, const Partition *partition, int rank);
// The peak, beyond what an idle rank takes.
Footprint footprint_of(const MemoryModel *model, const Forecast *forecast,
                       const RankCounts *counts);
double bytes_of_iteration(const MemoryModel *model, const Forecast *forecast,
                          const RankCounts *counts);
// What the program and MPI take before there is a problem, as measured in this process.
double footprint_of_idle_rank(void);
