// What a variant of CG is, and what it works on.
#pragma once

#include "base/events.h"
#include "matrix/operator.h"

// The norms kept of one solve. A longer solve keeps its first ones.
enum { HISTORY_LIMIT = 1000000 };
enum { MOST_WORK_VECTORS = 10 };

typedef struct Solver Solver;

// One variant in one tier.
typedef struct {
  void (*solve)(Solver *solver);
  int work_vectors;  // the first is written before it is read
  int moved_vectors; // by an iteration, with no preconditioner and in the natural norm
} Method;

typedef struct {
  const char *name;
  Method baseline;
  Method tuned;
  // A solve of fixed length idles once its norm is below this share of the first, where rounding
  // would break this variant's recurrences.
  double idle_below;
} Variant;

// How the tuned tier queues iterations ahead of a device; see batches.h.
typedef struct {
  bool product_ignores_pause; // a library's would overwrite what the solve goes on from
  int last_pause;             // the latest step at which a solve has paused, or -1
  int steps_of_last_solve;
  bool uses_graph;
  Graph *graph; // of one batch of iterations, once it has been captured
  Work graph_work;
} Batches;

struct Solver {
  const Operator *op;
  const Method *method;
  Reduction reduction; // holds the scalars: alpha, beta, the norm and the reason to stop
  Scalars initial;     // as every solve begins
  Batches batches;

  double *x, *b;
  double *diagonal;         // NULL with no preconditioner
  double *inverse_diagonal; // likewise, and only in the baseline tier
  double *work[MOST_WORK_VECTORS];

  double *history; // of the residual's norm
  int norms_seen;
  void (*monitor)(int iteration, double norm); // may be NULL
};

extern const Variant classic_cg, single_reduction_cg, pipelined_cg;
