// The checks behind the verdict. All are collective over the team; docs/output.md explains them.
#pragma once

#include "bench/system.h"
#include "solver/solver.h"

typedef struct {
  char failure[512];    // the first reason to fail; empty while all is well
  double product_error; // the worst row's, relative to its scale
  // Rounding is alike in every solve, and a fault is not. So the solves' drifts are compared.
  int solves;
  double least_drift, most_drift;
  char drift[256]; // the worst in words, if it is beyond the allowance
} Verdict;

typedef struct {
  double true_residual;     // of b - A x, in the norm in force
  double residual_rounding; // how far rounding alone may part that from the solver's last norm
  double error_norm;
} Accuracy;

void verdict_fail(Verdict *verdict, const char *format, ...) PRINTF_LIKE(2);

// Sets x to the test vector times `factor`, a power of two, and y to NaN.
void verify_prepare_product(System *system, double factor);
void verify_product_result(System *system, double factor, Verdict *verdict);
// Both, with a product between them.
void verify_product(System *system, double factor, Verdict *verdict);

Accuracy verify_solve(System *system, const Solver *solver, Verdict *verdict);
// Warns of what is amiss with solves that passed.
void verify_remark(const System *system, const Solver *solver, const Verdict *verdict,
                   Accuracy accuracy);
