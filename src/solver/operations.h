// The operations in which the variants of CG are written.
//
// A dot product returns nothing, since that would make the host wait for a device. It leaves its
// sum in a SUM_ slot of the scalars, and names the STEP_ that is to follow from it, such as finding
// alpha. backend/scalars.h has those steps.
#pragma once

#include "backend/vector.h"
#include "solver/state.h"

// The host's view of the scalars, which is always current in the baseline tier.
static inline const Scalars *scalars_of(const Solver *solver) { return solver->reduction.host; }

// Brings that view and the history of norms up to date, and says whether the solve has ended.
bool has_stopped(Solver *solver);

// For the baseline tier: one kernel for each operation, with its coefficient from the host.

// y = 0
void vec_zero(Solver *solver, double *y);
// y = x
void vec_copy(Solver *solver, double *y, double *x);
// y = y + alpha x
void vec_axpy(Solver *solver, double *y, double alpha, double *x);
// y = x + beta y, or y = x in the `first` iteration, when y holds nothing yet
void vec_aypx(Solver *solver, double *y, double beta, double *x, bool first);
// z = r / d, by the inverse of the diagonal d; z = r with no preconditioner
void precondition(Solver *solver, double *z, double *r);
// y = A x. A `pending` reduction, which may be NULL, travels meanwhile.
void multiply(Solver *solver, double *y, double *x, Reduction *pending);
// Sums x.y over the team into a slot, and takes the steps.
void vec_dot(Solver *solver, int slot, double *x, double *y, unsigned steps);
// Leaves only this rank's part of x.y in a slot, for a later reduction of several.
void vec_dot_local(Solver *solver, int slot, double *x, double *y);
// The same for r.z, and for the square of the norm in force.
void residual_dots_local(Solver *solver, double *r, double *z);

// For the tuned tier: fused kernels, which take alpha and beta from wherever the scalars live.

KernelCall fused_call(const Solver *solver, KernelId id, Operands vectors);
void run_fused(const Solver *solver, KernelId id, Operands vectors);
// y = A x, with this rank's part of x.y left in SUM_CURVATURE.
void multiply_and_dot(Solver *solver, double *y, double *x);
