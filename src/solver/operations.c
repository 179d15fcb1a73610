// Turns the operations of CG into calls of the back end.
#include "solver/operations.h"

bool has_stopped(Solver *solver) {
  reduction_fetch(&solver->reduction);
  const Scalars *scalars = scalars_of(solver);

  // Pass on the norms that have arrived since the last call.
  while (solver->norms_seen < scalars->norms) {
    const int iteration = solver->norms_seen;
    const double norm = scalars->recent[iteration % RECENT_NORMS];
    if (iteration < HISTORY_LIMIT) solver->history[iteration] = norm;
    if (solver->monitor) solver->monitor(iteration, norm);
    solver->norms_seen++;
  }

  return scalars->reason != REASON_ITERATING && scalars->reason != REASON_PAUSED;
}

static void run(Solver *solver, KernelId id, Operands operands) {
  const KernelCall call = {.id = id, .length = solver->op->rows, .operands = operands};
  kernel_run(solver->op->backend, &call);
}

void vec_zero(Solver *solver, double *y) {
  run(solver, KERNEL_SET, (Operands){.y = y, .alpha = 0});
}

void vec_copy(Solver *solver, double *y, double *x) {
  run(solver, KERNEL_COPY, (Operands){.y = y, .x = x});
}

void vec_axpy(Solver *solver, double *y, double alpha, double *x) {
  run(solver, KERNEL_AXPY, (Operands){.y = y, .x = x, .alpha = alpha});
}

void vec_aypx(Solver *solver, double *y, double beta, double *x, bool first) {
  if (first)
    vec_copy(solver, y, x);
  else
    run(solver, KERNEL_AYPX, (Operands){.y = y, .x = x, .beta = beta});
}

void precondition(Solver *solver, double *z, double *r) {
  if (solver->inverse_diagonal)
    run(solver, KERNEL_MULTIPLY, (Operands){.y = z, .x = r, .u = solver->inverse_diagonal});
  else
    vec_copy(solver, z, r);
}

void multiply(Solver *solver, double *y, double *x, Reduction *pending) {
  const Product product = {.x = x, .y = y, .live = solver->reduction.live, .pending = pending};
  operator_multiply(solver->op, &product);
}

static KernelCall dot_call(const Solver *solver, int slot, double *x, double *y) {
  return (KernelCall){.id = x == y ? KERNEL_NORM : KERNEL_DOT,
                      .length = solver->op->rows,
                      .operands = {.x = x, .y = y},
                      .sums = solver->reduction.sums + slot};
}

void vec_dot(Solver *solver, int slot, double *x, double *y, unsigned steps) {
  const KernelCall call = dot_call(solver, slot, x, y);

  // As in PETSc, the dot product's event includes its reduction.
  event_begin(kernel_event(call.id));
  kernel_run(solver->op->backend, &call);
  reduction_run(&solver->reduction, slot, 1, steps);
  event_end(kernel_event(call.id));
}

void vec_dot_local(Solver *solver, int slot, double *x, double *y) {
  const KernelCall call = dot_call(solver, slot, x, y);
  kernel_run(solver->op->backend, &call);
}

void residual_dots_local(Solver *solver, double *r, double *z) {
  const int norm_type = solver->initial.norm_type;
  if (norm_type == NORM_PRECONDITIONED) vec_dot_local(solver, SUM_ZZ, z, z);
  if (norm_type == NORM_UNPRECONDITIONED) vec_dot_local(solver, SUM_RR, r, r);
  vec_dot_local(solver, SUM_RZ, r, z);
}

KernelCall fused_call(const Solver *solver, KernelId id, Operands vectors) {
  const Reduction *reduction = &solver->reduction;
  vectors.diagonal = solver->diagonal;
  // Scalars that live on the device are read there, by the kernel itself.
  if (!reduction->live) vectors = with_scalars(vectors, reduction->host);

  return (KernelCall){.id = id,
                      .length = solver->op->rows,
                      .operands = vectors,
                      .live = reduction->live,
                      .sums = reduction->sums};
}

void run_fused(const Solver *solver, KernelId id, Operands vectors) {
  const KernelCall call = fused_call(solver, id, vectors);
  kernel_run(solver->op->backend, &call);
}

void multiply_and_dot(Solver *solver, double *y, double *x) {
  const Product product = {.x = x,
                           .y = y,
                           .sums = solver->reduction.sums + SUM_CURVATURE,
                           .live = solver->reduction.live};
  operator_multiply(solver->op, &product);
}
