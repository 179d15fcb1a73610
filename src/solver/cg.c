// Preconditioned conjugate gradients (Hestenes and Stiefel): as written, and in one sweep.
#include "solver/steps.h"

// Baseline performs PETSc's operations in PETSc's order, and like it keeps A p where z was.

static void test_residual(Solver *s, double *r, double *z) {
  const int norm_type = s->initial.norm_type;
  if (norm_type == NORM_UNPRECONDITIONED) vec_dot(s, SUM_RR, r, r, STEP_NORM);
  if (scalars_of(s)->reason) return;
  precondition(s, z, r);
  if (norm_type == NORM_PRECONDITIONED) vec_dot(s, SUM_ZZ, z, z, STEP_NORM);
  if (scalars_of(s)->reason) return;
  vec_dot(s, SUM_RZ, r, z, STEP_BETA | (norm_type == NORM_NATURAL ? STEP_NORM : 0));
}

static void baseline_start(Solver *s) {
  double *r = s->work[0], *z = s->work[1];
  vector_set(s->op->backend, s->x, s->op->rows, 0);
  vec_copy(s, r, s->b);
  test_residual(s, r, z);
}

static void baseline_iterate(Solver *s) {
  double *r = s->work[0], *z = s->work[1], *p = s->work[2], *ap = z;
  vec_aypx(s, p, z, scalars_of(s)->iterations == 0);
  multiply(s, ap, p, NULL);
  vec_dot(s, SUM_CURVATURE, p, ap, STEP_ALPHA);
  if (scalars_of(s)->reason) return;
  vec_axpy(s, s->x, scalars_of(s)->alpha, p);
  vec_axpy(s, r, -scalars_of(s)->alpha, ap);
  test_residual(s, r, z);
}

// Tuned makes one sweep and one reduction an iteration. The sweep takes the last step, forms the
// next direction and multiplies it. Its sums give the norm that the last step left, the next step's
// length and, by prediction, the beta after that.

enum { P, Z, Q, TUNED_VECTORS };

static void tuned_start(Solver *s) {
  double **v = s->work;
  vector_set(s->op->backend, v[Q], s->op->rows, 0);
  run_fused(s, FUSED_CALL(s, KERNEL_CG_START, .x = s->x, .p = v[P], .z = v[Z], .b = s->b));
}

static KernelCall step(const Solver *s, KernelId id) {
  return FUSED_CALL(s, id, .x = s->x, .p = s->work[P], .z = s->work[Z], .q = s->work[Q]);
}

static void tuned_iterate(Solver *s) {
  // The last step allowed needs no product after it. No batch runs past it, so the host knows.
  if (scalars_of(s)->iterations == s->initial.max_iterations) {
    run_fused(s, step(s, KERNEL_CG_CLOSE));
    reduction_run(&s->reduction, SUM_RZ, 3, STEP_NORM | STEP_BETA);
    return;
  }
  const KernelCall direction = step(s, KERNEL_CG_DIRECTION);
  operator_multiply(s->op, &(Product){.x = s->work[P],
                                      .y = s->work[Q],
                                      .sums = s->reduction.sums,
                                      .live = s->reduction.live,
                                      .direction = &direction,
                                      .z = s->work[Z],
                                      .diagonal = s->diagonal});
  reduction_run(&s->reduction, 0, SUM_COUNT, STEP_NORM | STEP_BETA | STEP_ALPHA | STEP_PREDICT);
}

// The prediction could not be trusted, so this iteration pays for a second reduction.
static void tuned_resume(Solver *s) {
  KernelCall measure = step(s, KERNEL_CG_MEASURE);
  measure.live = NULL;
  measure.operands.alpha = scalars_of(s)->alpha;
  run_fused(s, measure);
  reduction_run(&s->reduction, SUM_RZ, 1, STEP_MEASURED);
}

// If the last sweep let x rest, x is a step behind.
static void tuned_finish(Solver *s) {
  if (!scalars_of(s)->x_rests) return;
  KernelCall last = step(s, KERNEL_CG_CLOSE);
  last.live = NULL;
  last.operands.x = s->x;
  last.operands.alpha = 0;
  last.operands.back_step = scalars_of(s)->back_step;
  run_fused(s, last);
}

const Variant classic_cg = {.name = "cg",
                            .baseline = {.work_vectors = 3,
                                         .moved_vectors = 17,
                                         .start = baseline_start,
                                         .iterate = baseline_iterate},
                            .tuned = {.work_vectors = TUNED_VECTORS,
                                      .moved_vectors = 7,
                                      .start = tuned_start,
                                      .iterate = tuned_iterate,
                                      .resume = tuned_resume,
                                      .finish = tuned_finish},
                            .idle_below = 1e-60};
