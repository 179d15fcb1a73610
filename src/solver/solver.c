// The loop around any variant's iterations.
#include "solver/solver.h"

#include "base/memory.h"
#include "problem/criteria.h"
#include "solver/steps.h"

#include <limits.h>

// How many iterations are queued between looks at scalars that live on the device. Those queued
// after the solve has stopped do nothing. With -fixed_its the end is known, so more are queued.
enum { LIVE_BATCH = 8, FIXED_BATCH = 4 * LIVE_BATCH };
_Static_assert((int)FIXED_BATCH < (int)RECENT_NORMS, "the host would miss norms");

IMPLEMENTS(KSP_LIST, KSP_CG, KSP_PIPECG);
IMPLEMENTS(TIER_LIST, TIER_BASELINE, TIER_TUNED);
IMPLEMENTS(PC_LIST, PC_JACOBI, PC_NONE);
IMPLEMENTS(NORM_LIST, NORM_PRECONDITIONED, NORM_UNPRECONDITIONED, NORM_NATURAL);

const Variant *solver_variant(const Options *options) {
  if (options->ksp_type == KSP_PIPECG) return &pipelined_cg;
  return options->ksp_cg_single_reduction ? &single_reduction_cg : &classic_cg;
}

static const Method *method_for(const Options *options) {
  const Variant *variant = solver_variant(options);
  return options->tier == TIER_BASELINE ? &variant->baseline : &variant->tuned;
}

static bool inverts_diagonal(const Options *options) {
  return options->tier == TIER_BASELINE && options->pc_type == PC_JACOBI;
}

Demand solver_demand(const Options *options, const Backend *backend) {
  const Method *method = method_for(options);
  const bool own_norm = options->tier == TIER_BASELINE && options->ksp_norm_type != NORM_NATURAL;
  const bool jacobi = options->pc_type == PC_JACOBI, one_sweep = method == &classic_cg.tuned;
  const int reread = one_sweep && !backend->fuses_direction ? 2 : 0; // p and z
  return (Demand){.later_vectors = method->work_vectors - 1 + inverts_diagonal(options),
                  .moved_vectors = method->moved_vectors + jacobi + own_norm + reread,
                  .sweep_reads_diagonal = one_sweep && jacobi};
}

const char *reason_name(Reason reason) {
  static const char *const names[] = {
      "CONVERGED_ITERATING", "CONVERGED_RTOL", "CONVERGED_ATOL",         "CONVERGED_ITS",
      "DIVERGED_ITS",        "DIVERGED_DTOL",  "DIVERGED_INDEFINITE_PC", "DIVERGED_INDEFINITE_MAT",
      "DIVERGED_NANORINF"};
  return names[reason];
}

void solver_create(Solver *solver, const Operator *op, const Options *options,
                   SolverVectors given) {
  *solver = (Solver){op,
                     solver_variant(options),
                     method_for(options),
                     .x = given.x,
                     .b = given.b,
                     .diagonal = options->pc_type == PC_JACOBI ? given.diagonal : NULL,
                     .work = {given.spare}};
  const Criteria criteria = criteria_of(options);
  solver->initial = (Scalars){.norm_type = criteria.norm_type,
                              .max_iterations = criteria.max_iterations,
                              .fixed = criteria.fixed,
                              .rtol = criteria.rtol,
                              .atol = criteria.atol,
                              .divtol = criteria.divtol,
                              .idle_below = solver->variant->idle_below};
  reduction_create(&solver->reduction, op->backend, options);
  // All ranks or none: a library that communicates from a graph needs its peers to do the same.
  solver->uses_graph = solver->reduction.live && op->backend->graph_create &&
                       comm_max(comm_team(), op->rows) <= (double)options->graph_rows;
  // A library's product would not heed a pause, and would overwrite what the solve goes on from.
  const LayoutKind *asked = op->backend->layout_for(options->format, options->tier);
  solver->look_until = asked && asked->for_library && solver->method->resume ? INT_MAX : -1;
  for (int i = 1; i < solver->method->work_vectors; i++)
    solver->work[i] = vector_create(op->backend, op->rows);
  if (inverts_diagonal(options)) solver->inverse_diagonal = vector_create(op->backend, op->rows);
  solver->history = ALLOCATE(double, min64(solver->initial.max_iterations + 1, HISTORY_LIMIT));
}

void solver_destroy(Solver *solver) {
  if (solver->graph) solver->op->backend->graph_destroy(solver->graph);
  for (int i = 1; i < SOLVER_WORK_VECTORS; i++)
    vector_destroy(solver->op->backend, solver->work[i]);
  vector_destroy(solver->op->backend, solver->inverse_diagonal);
  memory_release(solver->history);
  reduction_destroy(&solver->reduction);
}

// The tuned kernels divide by the diagonal itself, and need nothing prepared.
void solver_set_up_preconditioner(Solver *solver) {
  event_begin(EVENT_PC_SET_UP);
  if (solver->inverse_diagonal)
    vec_apply(solver, KERNEL_RECIPROCAL, 0, solver->inverse_diagonal, solver->diagonal);
  event_end(EVENT_PC_SET_UP);
}

static bool has_stopped(Solver *solver) {
  reduction_fetch(&solver->reduction);
  const Scalars *scalars = solver->reduction.host;
  for (; solver->norms_seen < scalars->norms; solver->norms_seen++) {
    const double norm = scalars->recent[solver->norms_seen % RECENT_NORMS];
    if (solver->norms_seen < HISTORY_LIMIT) solver->history[solver->norms_seen] = norm;
    if (solver->monitor) solver->monitor(solver->norms_seen, norm);
  }
  return scalars->reason != REASON_ITERATING && scalars->reason != REASON_PAUSED;
}

static void iterate_batch(void *context) {
  Solver *solver = context;
  for (int i = 0; i < LIVE_BATCH; i++) solver->method->iterate(solver);
}

static void launch_batch(Solver *solver) {
  const Backend *backend = solver->op->backend;
  if (solver->graph) {
    work_add_times(solver->graph_work, 1);
  } else {
    const Work before = work_so_far();
    solver->graph = backend->graph_create(iterate_batch, solver);
    solver->graph_work = work_since(before);
  }
  backend->graph_launch(solver->graph);
}

static int batch_after(const Solver *solver, int steps) {
  if (!solver->reduction.live || steps <= solver->look_until) return 1;
  // A log must hold only work that was done, so it runs ahead no further than the last solve went.
  int64_t limit = solver->initial.max_iterations;
  if (events_logging()) limit = min64(limit, solver->last_steps);
  const int batch = (int)min64(solver->initial.fixed ? FIXED_BATCH : LIVE_BATCH, limit - steps);
  return batch < LIVE_BATCH ? (int)max64(batch, 1) : batch - batch % LIVE_BATCH;
}

static void iterate_until_stopped(Solver *solver) {
  const Scalars *scalars = solver->reduction.host;
  int steps = 0;
  for (bool stopped = has_stopped(solver); !stopped;) {
    const int batch = batch_after(solver, steps);
    const int norms = scalars->norms, iterations = scalars->iterations;
    const Work before = work_so_far();
    if (solver->uses_graph && batch >= LIVE_BATCH && !events_logging())
      for (int i = 0; i < batch; i += LIVE_BATCH) launch_batch(solver);
    else
      for (int i = 0; i < batch; i++) solver->method->iterate(solver);
    const Work queued = work_since(before);
    stopped = has_stopped(solver);
    // An iteration that ran moved one of these counts; the others earn no credit.
    const int ran = (int)max64(scalars->norms - norms, scalars->iterations - iterations);
    if (ran < batch) work_add_times(queued, (double)(ran - batch) / batch);
    steps += ran;
    if (scalars->reason != REASON_PAUSED) continue;
    solver->method->resume(solver);
    // What is queued behind a pause is wasted, and the next solve will pause as this one did.
    solver->look_until = (int)max64(solver->look_until, steps);
  }
  solver->last_steps = steps;
}

void solver_solve(Solver *solver) {
  event_begin(EVENT_KSP_SOLVE);
  reduction_reset(&solver->reduction, &solver->initial);
  solver->norms_seen = 0;
  solver->method->start(solver);
  iterate_until_stopped(solver);
  if (solver->method->finish) solver->method->finish(solver);
  event_end(EVENT_KSP_SOLVE);
}
