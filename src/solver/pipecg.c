// Pipelined CG (Ghysels and Vanroose): the one reduction of an iteration travels during its
// product. So the product must not need alpha or beta. With d for the preconditioner's diagonal,
// the vector that is multiplied is m = Az / d.
//
// The other vectors, q = Ap / d among them, are kept by recurrence. That makes rounding errors grow
// faster than in the other variants.
#include "solver/batches.h"
#include "solver/operations.h"

static const unsigned ALL_STEPS = STEP_NORM | STEP_BETA | STEP_ALPHA_RECURRED;

// The places of the work vectors, and last their number. AQ holds A q, and so on.
enum { P, Z, Q, M, AQ, AM, TUNED_VECTORS };
// The tuned tier recovers these from z, q and m, by multiplying with d.
enum { R = TUNED_VECTORS, AP, AZ, BASELINE_VECTORS };

static void solve_baseline(Solver *s) {
  const Scalars *scalars = scalars_of(s);
  double **v = s->work;

  vec_zero(s, s->x);              // x = 0
  vec_copy(s, v[R], s->b);        // r = b - A x
  precondition(s, v[Z], v[R]);    // z = r / d
  multiply(s, v[AZ], v[Z], NULL); // Az = A z

  bool first = true;
  while (true) {
    residual_dots_local(s, v[R], v[Z]);
    vec_dot_local(s, SUM_CURVATURE, v[Z], v[AZ]);

    reduction_begin(&s->reduction);
    precondition(s, v[M], v[AZ]);            // m = Az / d
    multiply(s, v[AM], v[M], &s->reduction); // Am = A m
    reduction_end(&s->reduction, ALL_STEPS);
    if (has_stopped(s)) break;

    vec_aypx(s, v[AQ], scalars->beta, v[AM], first); // Aq = Am + beta Aq
    vec_aypx(s, v[Q], scalars->beta, v[M], first);   // q = m + beta q
    vec_aypx(s, v[P], scalars->beta, v[Z], first);   // p = z + beta p
    vec_aypx(s, v[AP], scalars->beta, v[AZ], first); // Ap = Az + beta Ap

    vec_axpy(s, s->x, scalars->alpha, v[P]);    // x = x + alpha p
    vec_axpy(s, v[Z], -scalars->alpha, v[Q]);   // z = z - alpha q
    vec_axpy(s, v[AZ], -scalars->alpha, v[AQ]); // Az = Az - alpha Aq
    vec_axpy(s, v[R], -scalars->alpha, v[AP]);  // r = r - alpha Ap
    first = false;
  }
}

// Am = A m
static void multiply_during_reduction(Solver *s) {
  reduction_begin(&s->reduction);
  multiply(s, s->work[AM], s->work[M], &s->reduction);
  reduction_end(&s->reduction, ALL_STEPS);
}

static void iterate_tuned(Solver *s) {
  double **v = s->work;
  const Operands vectors = {
      .x = s->x, .p = v[P], .z = v[Z], .q = v[Q], .m = v[M], .aq = v[AQ], .am = v[AM]};

  run_fused(s, KERNEL_CG_PIPE_UPDATE, vectors);
  multiply_during_reduction(s);
}

static void solve_tuned(Solver *s) {
  double **v = s->work;
  vec_zero(s, v[Q]);
  vec_zero(s, v[AQ]);
  run_fused(s, KERNEL_CG_START, (Operands){.x = s->x, .p = v[P], .z = v[Z], .b = s->b});

  // m = (A z) / d, with A z held for the moment where Am will be.
  multiply_and_dot(s, v[AM], v[Z]);
  run_fused(s, KERNEL_DIVIDE, (Operands){.y = v[M], .x = v[AM]});
  multiply_during_reduction(s);

  iterate_until_stopped(s, iterate_tuned, NULL);
}

const Variant pipelined_cg = {
    .name = "pipecg",
    .baseline = {.solve = solve_baseline, .work_vectors = BASELINE_VECTORS, .moved_vectors = 32},
    .tuned = {.solve = solve_tuned, .work_vectors = TUNED_VECTORS, .moved_vectors = 15},
    .idle_below = 1e-11,
};
