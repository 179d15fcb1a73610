// Chooses the variant of CG, and gives it its vectors and scalars. The algorithm is in cg.c.
#include "solver/solver.h"

#include "backend/vector.h"
#include "base/memory.h"
#include "problem/criteria.h"
#include "solver/batches.h"

ASSERT_ALL_HANDLED(KSP_LIST, KSP_CG, KSP_PIPECG);
ASSERT_ALL_HANDLED(TIER_LIST, TIER_BASELINE, TIER_TUNED);
ASSERT_ALL_HANDLED(PC_LIST, PC_JACOBI, PC_NONE);
ASSERT_ALL_HANDLED(NORM_LIST, NORM_PRECONDITIONED, NORM_UNPRECONDITIONED, NORM_NATURAL);

const Variant *solver_variant(const Options *options) {
  if (options->ksp_type == KSP_PIPECG) return &pipelined_cg;
  if (options->ksp_cg_single_reduction) return &single_reduction_cg;
  return &classic_cg;
}

static const Method *method_for(const Options *options) {
  const Variant *variant = solver_variant(options);
  return options->tier == TIER_BASELINE ? &variant->baseline : &variant->tuned;
}

// The tuned kernels divide by the diagonal itself.
static bool inverts_diagonal(const Options *options) {
  return options->tier == TIER_BASELINE && options->pc_type == PC_JACOBI;
}

Demand solver_demand(const Options *options, const Backend *backend) {
  const Method *method = method_for(options);
  const bool jacobi = options->pc_type == PC_JACOBI;
  const bool one_sweep = method == &classic_cg.tuned;

  int allocated = method->work_vectors - 1; // the first is the caller's spare
  if (inverts_diagonal(options)) allocated += 1;

  int moved = method->moved_vectors;
  if (jacobi) moved += 1; // the diagonal
  // The baseline reads one more vector for any norm but the natural one.
  if (options->tier == TIER_BASELINE && options->ksp_norm_type != NORM_NATURAL) moved += 1;
  // A sweep that takes two kernels reads p and z twice.
  if (one_sweep && !backend->fuses_direction) moved += 2;

  return (Demand){.later_vectors = allocated,
                  .moved_vectors = moved,
                  .sweep_reads_diagonal = one_sweep && jacobi};
}

const char *reason_name(Reason reason) {
  static const char *const names[] = {
      [REASON_ITERATING] = "CONVERGED_ITERATING",
      [REASON_CONVERGED_RTOL] = "CONVERGED_RTOL",
      [REASON_CONVERGED_ATOL] = "CONVERGED_ATOL",
      [REASON_CONVERGED_ITS] = "CONVERGED_ITS",
      [REASON_DIVERGED_ITS] = "DIVERGED_ITS",
      [REASON_DIVERGED_DTOL] = "DIVERGED_DTOL",
      [REASON_DIVERGED_INDEFINITE_PC] = "DIVERGED_INDEFINITE_PC",
      [REASON_DIVERGED_INDEFINITE_MAT] = "DIVERGED_INDEFINITE_MAT",
      [REASON_DIVERGED_NANORINF] = "DIVERGED_NANORINF",
  };
  return names[reason];
}

bool reason_is_success(Reason reason) {
  return reason == REASON_CONVERGED_RTOL || reason == REASON_CONVERGED_ATOL ||
         reason == REASON_CONVERGED_ITS;
}

static Scalars initial_scalars(const Options *options) {
  const Criteria criteria = criteria_of(options);
  return (Scalars){.norm_type = criteria.norm_type,
                   .max_iterations = criteria.max_iterations,
                   .fixed = criteria.fixed,
                   .rtol = criteria.rtol,
                   .atol = criteria.atol,
                   .divtol = criteria.divtol,
                   .idle_below = solver_variant(options)->idle_below};
}

void solver_create(Solver *solver, const Operator *op, const Options *options,
                   SolverVectors given) {
  *solver = (Solver){.op = op,
                     .method = method_for(options),
                     .initial = initial_scalars(options),
                     .x = given.x,
                     .b = given.b,
                     .diagonal = options->pc_type == PC_JACOBI ? given.diagonal : NULL};
  reduction_create(&solver->reduction, op->backend, options);
  solver->batches = batches_create(op, &solver->reduction, options);

  solver->work[0] = given.spare;
  for (int i = 1; i < solver->method->work_vectors; i++)
    solver->work[i] = vector_create(op->backend, op->rows);
  if (inverts_diagonal(options)) solver->inverse_diagonal = vector_create(op->backend, op->rows);

  solver->history = ALLOCATE(double, min64(solver->initial.max_iterations + 1, HISTORY_LIMIT));
}

void solver_destroy(Solver *solver) {
  const Backend *backend = solver->op->backend;
  batches_destroy(&solver->batches, backend);

  for (int i = 1; i < solver->method->work_vectors; i++) vector_destroy(backend, solver->work[i]);
  vector_destroy(backend, solver->inverse_diagonal);

  memory_release(solver->history);
  reduction_destroy(&solver->reduction);
}

void solver_set_up_preconditioner(Solver *solver) {
  event_begin(EVENT_PC_SET_UP);
  if (solver->inverse_diagonal) {
    const KernelCall invert = {.id = KERNEL_RECIPROCAL,
                               .length = solver->op->rows,
                               .operands = {.y = solver->inverse_diagonal, .x = solver->diagonal}};
    kernel_run(solver->op->backend, &invert);
  }
  event_end(EVENT_PC_SET_UP);
}

void solver_solve(Solver *solver) {
  event_begin(EVENT_KSP_SOLVE);
  reduction_reset(&solver->reduction, &solver->initial);
  solver->norms_seen = 0;
  solver->method->solve(solver);
  event_end(EVENT_KSP_SOLVE);
}
