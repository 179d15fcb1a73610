// What a CG variant is, and what it works on.
#pragma once

#include "base/events.h"
#include "matrix/operator.h"

// The norms kept of one solve. A longer solve keeps its first ones.
enum { HISTORY_LIMIT = 1000000, SOLVER_WORK_VECTORS = 10 };

typedef struct Solver Solver;

typedef struct {
  int work_vectors;              // the first is written before it is read
  int moved_vectors;             // by an iteration, with no preconditioner and in the natural norm
  void (*start)(Solver *solver); // up to the first test of the norm, or just before it
  void (*iterate)(Solver *solver);
  void (*resume)(Solver *solver); // after REASON_PAUSED, if the method can pause
  void (*finish)(Solver *solver); // may be NULL
} Method;

typedef struct {
  const char *name;
  Method baseline, tuned;
  double idle_below; // see Scalars
} Variant;

struct Solver {
  const Operator *op;
  const Variant *variant;
  const Method *method;
  Reduction reduction;
  Scalars initial;
  double *x, *b;
  double *diagonal, *inverse_diagonal; // NULL with no preconditioner; the latter in baseline only
  double *work[SOLVER_WORK_VECTORS];
  double *history;
  int norms_seen;
  int last_steps; // how many calls of `iterate` the last solve needed
  int look_until; // up to this call, the host queues only one at a time
  bool uses_graph;
  Graph *graph; // of one batch of iterations
  Work graph_work;
  void (*monitor)(int iteration, double norm); // may be NULL
};
