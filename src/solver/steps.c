#include "solver/steps.h"

void vec_apply(Solver *solver, KernelId id, double coefficient, double *y, double *x) {
  kernel_run(
      solver->op->backend,
      &(KernelCall){id, solver->op->rows,
                    .operands = {.y = y, .x = x, .alpha = coefficient, .beta = coefficient}});
}

void vec_copy(Solver *solver, double *y, double *x) { vec_apply(solver, KERNEL_COPY, 0, y, x); }

void vec_axpy(Solver *solver, double *y, double alpha, double *x) {
  vec_apply(solver, KERNEL_AXPY, alpha, y, x);
}

void vec_aypx(Solver *solver, double *y, double *x, bool first) {
  vec_apply(solver, first ? KERNEL_COPY : KERNEL_AYPX, scalars_of(solver)->beta, y, x);
}

void precondition(Solver *solver, double *z, double *r) {
  double *inverse = solver->inverse_diagonal;
  kernel_run(solver->op->backend,
             &(KernelCall){inverse ? KERNEL_MULTIPLY : KERNEL_COPY, solver->op->rows,
                           .operands = {.y = z, .x = r, .u = inverse}});
}

void multiply(Solver *solver, double *y, double *x, Reduction *pending) {
  operator_multiply(solver->op,
                    &(Product){x, y, .live = solver->reduction.live, .pending = pending});
}

void vec_dot(Solver *solver, int slot, double *x, double *y, unsigned steps) {
  const KernelCall call = {x == y ? KERNEL_NORM : KERNEL_DOT,
                           solver->op->rows,
                           {.x = x, .y = y},
                           .sums = solver->reduction.sums + slot};
  event_begin(kernel_event(call.id));
  kernel_run(solver->op->backend, &call);
  if (steps) reduction_run(&solver->reduction, slot, 1, steps);
  event_end(kernel_event(call.id));
}

void local_residual_sums(Solver *solver, double *r, double *z) {
  const int norm_slot = scalars_norm_slot(solver->initial.norm_type);
  if (norm_slot == SUM_ZZ) vec_dot(solver, SUM_ZZ, z, z, 0);
  if (norm_slot == SUM_RR) vec_dot(solver, SUM_RR, r, r, 0);
  vec_dot(solver, SUM_RZ, r, z, 0);
}

KernelCall fused_call(const Solver *solver, KernelId id, const Operands *vectors) {
  const Reduction *reduction = &solver->reduction;
  KernelCall call = {id, solver->op->rows,
                     with_scalars(*vectors, reduction->live ? NULL : reduction->host),
                     reduction->live, reduction->sums};
  call.operands.diagonal = solver->diagonal;
  return call;
}

void run_fused(const Solver *solver, KernelCall call) { kernel_run(solver->op->backend, &call); }

void multiply_dot(Solver *solver, double *y, double *x) {
  operator_multiply(solver->op, &(Product){x, y, solver->reduction.sums + SUM_CURVATURE,
                                           .live = solver->reduction.live});
}
