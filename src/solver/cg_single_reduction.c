// CG with one reduction an iteration (Chronopoulos and Gear): the product is A z, and both A p and
// p.Ap follow from it by recurrence.
#include "solver/steps.h"

static void reduce_all(Solver *s) {
  reduction_run(&s->reduction, 0, SUMS_TO_CURVATURE, STEP_NORM | STEP_BETA | STEP_ALPHA_RECURRED);
}

static void baseline_close(Solver *s) {
  double *r = s->work[0], *z = s->work[1], *az = s->work[4];
  precondition(s, z, r);
  multiply(s, az, z, NULL);
  local_residual_sums(s, r, z);
  vec_dot(s, SUM_CURVATURE, z, az, 0);
  reduce_all(s);
}

static void baseline_start(Solver *s) {
  vector_set(s->op->backend, s->x, s->op->rows, 0);
  vec_copy(s, s->work[0], s->b);
  baseline_close(s);
}

static void baseline_iterate(Solver *s) {
  double *r = s->work[0], *z = s->work[1], *p = s->work[2], *ap = s->work[3], *az = s->work[4];
  const bool first = scalars_of(s)->iterations == 1;
  vec_aypx(s, p, z, first);
  vec_aypx(s, ap, az, first);
  vec_axpy(s, s->x, scalars_of(s)->alpha, p);
  vec_axpy(s, r, -scalars_of(s)->alpha, ap);
  baseline_close(s);
}

static void tuned_start(Solver *s) {
  double *p = s->work[0], *z = s->work[1], *ap = s->work[2], *az = s->work[3];
  vector_set(s->op->backend, ap, s->op->rows, 0);
  run_fused(s, FUSED_CALL(s, KERNEL_CG_START, .x = s->x, .p = p, .z = z, .b = s->b));
  multiply_dot(s, az, z);
  reduce_all(s);
}

static void tuned_iterate(Solver *s) {
  double *p = s->work[0], *z = s->work[1], *ap = s->work[2], *az = s->work[3];
  run_fused(s,
            FUSED_CALL(s, KERNEL_CG_SINGLE_UPDATE, .x = s->x, .p = p, .z = z, .ap = ap, .az = az));
  multiply_dot(s, az, z);
  reduce_all(s);
}

const Variant single_reduction_cg = {.name = "cg, single reduction",
                                     .baseline = {.work_vectors = 5,
                                                  .moved_vectors = 20,
                                                  .start = baseline_start,
                                                  .iterate = baseline_iterate},
                                     .tuned = {.work_vectors = 4,
                                               .moved_vectors = 11,
                                               .start = tuned_start,
                                               .iterate = tuned_iterate},
                                     .idle_below = 1e-30};
