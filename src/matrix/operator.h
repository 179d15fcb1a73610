// The distributed matrix and its product.
#pragma once

#include "comm/halo.h"
#include "comm/reduction.h"
#include "matrix/plan.h"

// What the diagonal or the off-diagonal block costs.
typedef struct {
  int64_t nonzeros;
  double stored_bytes;
  double moved_bytes; // in one product, vectors included
} MatrixCost;

typedef struct {
  const Backend *backend;
  LocalIndex rows;
  Tier tier;
  Overlap overlap;
  bool log_sync;

  DiagonalMatrix *diagonal_block;
  OffDiagonalMatrix *off_diagonal; // NULL if the rank needs no off-diagonal pass
  MatrixCost diagonal_cost, off_diagonal_cost;
  double *main_diagonal; // where the layout keeps it as a vector, or NULL
  Halo *halo;
} Operator;

// y = A x, and what may ride along with it.
typedef struct {
  const double *x;
  double *y;
  double *sums;                // takes this rank's part of x.y, or with `z` of all the sums
  const double *z, *diagonal;  // see RowOutput
  const Scalars *live;         // see KernelCall
  const KernelCall *direction; // a KERNEL_CG_DIRECTION to apply to x first
  Reduction *pending;          // kept moving meanwhile
} Product;

// Collective over the job. Takes over the rows, and puts the layout chosen into the plan.
void operator_create(Operator *op, const Options *options, Plan *plan, RowSource *source);
void operator_destroy(Operator *op);

void operator_multiply(const Operator *op, const Product *product);
// Each half alone, to measure how well they overlap.
void operator_exchange_only(const Operator *op, const Product *product);
void operator_compute_only(const Operator *op, const Product *product);
