// The linear system of a run, with the values it is checked against.
#pragma once

#include "backend/vector.h"
#include "matrix/operator.h"
#include "matrix/plan.h"

typedef struct {
  Operator op;

  // Validation relies on these, and not on what the operator or the solver say of themselves.
  const Options *options;
  const Backend *backend;
  LocalIndex rows;
  GlobalIndex first_row;
  int64_t nonzeros;    // of the whole matrix
  int64_t longest_row; // of the whole matrix too
  bool from_file;
  GlobalIndex first_number; // see Plan
  LocalIndex *file_rows;    // see RowSource
  Scaling scaling;          // the exact solution is its inverse

  double *x, *y;        // in the back end's memory, like the next two
  double *b, *diagonal; // NULL under -matmult

  // On the host. These come straight from the rows, not through the blocks, the layout or the halo.
  double *host_b, *host_diagonal;
  double *expected; // A times the test vector
  double *scale;    // |A| times the test vector, which bounds the rounding errors
} System;

// Any order of summation keeps a row within this share of its scale. The scale of a row so long
// that it might not is raised in proportion.
#define PRODUCT_TOLERANCE 1e-12

// Between 0.5 and 1.5, and unrelated from row to row, so that a stale or misplaced ghost shows.
static inline double test_vector_at(GlobalIndex row) {
  const uint64_t spread = (uint64_t)row * 0x9e3779b97f4a7c15U;
  const uint64_t mixed = (spread ^ (spread >> 29)) * 0xbf58476d1ce4e5b9U;
  const int64_t top_53_bits = (int64_t)(mixed >> 11);
  return 0.5 + (double)top_53_bits * 0x1p-53;
}

// The vectors of a system and of its solver.
Demand system_demand(const Options *options, const Backend *backend);
// Collective over the job. Puts the layout chosen into the plan.
void system_create(System *system, const Options *options, const Backend *backend, Plan *plan);
// The preconditioner's diagonal. The layout's own copy, if it is the same, saves a stream.
double *system_jacobi(const System *system);
void system_destroy(System *system);
