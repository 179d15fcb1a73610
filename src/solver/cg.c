// Conjugate gradients (Hestenes and Stiefel) for A x = b, preconditioned by the diagonal d of A:
// first as the textbook has it, and then rearranged into one sweep over memory.
#include "solver/batches.h"
#include "solver/operations.h"

// Sums v.v, takes its root as the residual's norm, and returns whether that ends the solve.
static bool norm_ends_solve(Solver *s, int slot, double *v) {
  vec_dot(s, slot, v, v, STEP_NORM);
  return has_stopped(s);
}

// The baseline tier: PETSc's operations in PETSc's order, each a pass over its vectors. The tuned
// tier below refers to the steps by their numbers, (1) to (7).
static void solve_baseline(Solver *s) {
  const Scalars *scalars = scalars_of(s);
  double *x = s->x;
  double *r = s->work[0]; // the residual
  double *z = s->work[1]; // the preconditioned residual
  double *p = s->work[2]; // the direction
  double *ap = z;         // A p, which takes the place of z once p is formed

  // The norm is that of r or of z, or else the root of r.z, which is called natural.
  const int norm_type = s->initial.norm_type;
  const unsigned natural_norm = norm_type == NORM_NATURAL ? STEP_NORM : 0;

  vec_zero(s, x);       // x = 0
  vec_copy(s, r, s->b); // r = b - A x

  bool first = true;
  while (true) {
    if (norm_type == NORM_UNPRECONDITIONED && norm_ends_solve(s, SUM_RR, r)) break;
    precondition(s, z, r); // (1) z = r / d
    if (norm_type == NORM_PRECONDITIONED && norm_ends_solve(s, SUM_ZZ, z)) break;

    vec_dot(s, SUM_RZ, r, z, STEP_BETA | natural_norm); // (2) beta = r.z / the last r.z
    if (has_stopped(s)) break;

    vec_aypx(s, p, scalars->beta, z, first); // (3) p = z + beta p
    multiply(s, ap, p, NULL);                // (4) Ap = A p

    vec_dot(s, SUM_CURVATURE, p, ap, STEP_ALPHA); // (5) alpha = r.z / p.Ap
    if (has_stopped(s)) break;

    vec_axpy(s, x, scalars->alpha, p);   // (6) x = x + alpha p
    vec_axpy(s, r, -scalars->alpha, ap); // (7) r = r - alpha Ap
    first = false;
  }
}

// The tuned tier makes the same iterates, to rounding, with one sweep and one reduction for each.
//
// Divide (7) by d. With q = Ap / d it reads z = z - alpha q, which replaces (1) and (7). So r is
// not stored: where a sum needs it, it is d z. Now begin the loop at (6), and for each row do this:
//
//   x = x + alpha p                      (6)        kernel_cg_direction
//   z = z - alpha q                      (7), (1)
//   p = z + beta p                       (3)
//   q = (A p) / d                        (4)        the product
//   add to r.z, z.z, r.r, p.Ap, z.Ap, q.Ap          sweep_terms
//
// One reduction of the six sums then gives the norm, and alpha by (5). That leaves (2): the next
// sweep needs a beta from the r.z that it is only about to sum. So that is predicted:
//
//   next r.z = d (z - alpha q).(z - alpha q) = r.z - 2 alpha z.Ap + alpha^2 q.Ap    scalars_predict
//
// The first sweep has alpha = beta = 0, which gives p = z. To save traffic, x moves only in every
// other sweep, by two steps at once; see `x_rests` in backend/scalars.h.

enum { P, Z, Q, TUNED_VECTORS };

static Operands tuned_vectors(const Solver *s) {
  return (Operands){.x = s->x, .p = s->work[P], .z = s->work[Z], .q = s->work[Q]};
}

static void sweep(Solver *s) {
  const KernelCall direction = fused_call(s, KERNEL_CG_DIRECTION, tuned_vectors(s));
  const Product product = {.direction = &direction,
                           .x = s->work[P],
                           .y = s->work[Q],
                           .z = s->work[Z],
                           .diagonal = s->diagonal,
                           .sums = s->reduction.sums,
                           .live = s->reduction.live};
  operator_multiply(s->op, &product);

  // STEP_BETA checks the limit on iterations and records r.z; STEP_PREDICT replaces its beta.
  reduction_run(&s->reduction, 0, SUM_COUNT, STEP_NORM | STEP_BETA | STEP_ALPHA | STEP_PREDICT);
}

// After the last iteration allowed there is no next direction: only (6), (7) and the norm remain.
static void take_last_step(Solver *s) {
  run_fused(s, KERNEL_CG_CLOSE, tuned_vectors(s));
  reduction_run(&s->reduction, SUM_RZ, RESIDUAL_SUMS, STEP_NORM | STEP_BETA);
}

static void iterate_tuned(Solver *s) {
  // No batch runs past the limit, so the host's count is current when it gets there.
  if (scalars_of(s)->iterations < s->initial.max_iterations)
    sweep(s);
  else
    take_last_step(s);
}

// A call for a solve that has stopped or paused. Kernels that heed live scalars would do nothing.
static KernelCall call_despite_stop(const Solver *s, KernelId id) {
  KernelCall call = fused_call(s, id, tuned_vectors(s));
  call.live = NULL;
  return call;
}

// The prediction lost too many digits, so this iteration sums the next r.z in a pass of its own.
static void measure_beta(Solver *s) {
  KernelCall measure = call_despite_stop(s, KERNEL_CG_MEASURE);
  measure.operands.alpha = scalars_of(s)->alpha;
  kernel_run(s->op->backend, &measure);

  reduction_run(&s->reduction, SUM_RZ, 1, STEP_MEASURED);
}

// Adds the step that the last sweep left out of x, and no new one.
static void catch_up_x(Solver *s) {
  KernelCall catch_up = call_despite_stop(s, KERNEL_CG_CLOSE);
  catch_up.operands.x = s->x;
  catch_up.operands.alpha = 0;
  catch_up.operands.back_step = scalars_of(s)->back_step;
  kernel_run(s->op->backend, &catch_up);
}

static void solve_tuned(Solver *s) {
  // q = 0;  x = 0;  p = 0;  z = b / d
  vec_zero(s, s->work[Q]);
  run_fused(s, KERNEL_CG_START, (Operands){.x = s->x, .p = s->work[P], .z = s->work[Z], .b = s->b});

  iterate_until_stopped(s, iterate_tuned, measure_beta);

  if (scalars_of(s)->x_rests) catch_up_x(s);
}

const Variant classic_cg = {
    .name = "cg",
    .baseline = {.solve = solve_baseline, .work_vectors = 3, .moved_vectors = 17},
    .tuned = {.solve = solve_tuned, .work_vectors = TUNED_VECTORS, .moved_vectors = 7},
    .idle_below = 1e-60,
};
