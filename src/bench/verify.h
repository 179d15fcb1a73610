// The checks behind the verdict. All are collective over the team; docs/output.md explains them.
#pragma once

#include "bench/system.h"
#include "bench/verdict.h"
#include "solver/solver.h"

// Sets x to the test vector times `factor`, a power of two, and y to NaN.
void verify_prepare_product(System *system, double factor);
// Compares y with what the rows themselves gave.
void verify_product_result(System *system, double factor, Verdict *verdict);
// Both, with a product between them.
void verify_product(System *system, double factor, Verdict *verdict);

typedef struct {
  double true_residual;     // of b - A x, in the norm in force
  double residual_rounding; // how far rounding alone may part that from the solver's last norm
  double error_norm;
} Accuracy;

// Holds what the solver claims to what its x shows.
Accuracy verify_solve(System *system, const Solver *solver, Verdict *verdict);
// Warns of what is amiss with solves that passed.
void verify_remark(const System *system, const Solver *solver, const Verdict *verdict,
                   Accuracy accuracy);
