// Solves A x = b from x = 0 with one of the variants of CG.
#pragma once

#include "solver/state.h"

const Variant *solver_variant(const Options *options);
// The vectors that a solver allocates, and those that it moves in an iteration.
Demand solver_demand(const Options *options, const Backend *backend);

// As PETSc names it.
const char *reason_name(Reason reason);
bool reason_is_success(Reason reason);

typedef struct {
  double *x, *b, *diagonal;
  double *spare; // serves as a work vector, and is the caller's again between solves
} SolverVectors;

void solver_create(Solver *solver, const Operator *op, const Options *options, SolverVectors given);
void solver_destroy(Solver *solver);

void solver_set_up_preconditioner(Solver *solver);
// Leaves the final scalars in reduction.host. The device may still be finishing x.
void solver_solve(Solver *solver);
