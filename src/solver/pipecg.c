// Pipelined CG (Ghysels and Vanroose): the one reduction of an iteration travels during its
// product. With B the preconditioner, m = B A z and q = B A p are kept by recurrence, so rounding
// errors grow faster than in the other variants.
#include "solver/steps.h"

static const unsigned ALL_STEPS = STEP_NORM | STEP_BETA | STEP_ALPHA_RECURRED;

enum { P, Z, Q, M, AQ, AM, TUNED_VECTORS, R = TUNED_VECTORS, AP, AZ, BASELINE_VECTORS };

static void baseline_close(Solver *s) {
  double **v = s->work;
  local_residual_sums(s, v[R], v[Z]);
  vec_dot(s, SUM_CURVATURE, v[Z], v[AZ], 0);
  reduction_begin(&s->reduction);
  precondition(s, v[M], v[AZ]);
  multiply(s, v[AM], v[M], &s->reduction);
  reduction_end(&s->reduction, ALL_STEPS);
}

static void baseline_start(Solver *s) {
  double **v = s->work;
  vector_set(s->op->backend, s->x, s->op->rows, 0);
  vec_copy(s, v[R], s->b);
  precondition(s, v[Z], v[R]);
  multiply(s, v[AZ], v[Z], NULL);
  baseline_close(s);
}

static void baseline_iterate(Solver *s) {
  double **v = s->work;
  const bool first = scalars_of(s)->iterations == 1;
  const double alpha = scalars_of(s)->alpha;
  vec_aypx(s, v[AQ], v[AM], first);
  vec_aypx(s, v[Q], v[M], first);
  vec_aypx(s, v[P], v[Z], first);
  vec_aypx(s, v[AP], v[AZ], first);
  vec_axpy(s, s->x, alpha, v[P]);
  vec_axpy(s, v[Z], -alpha, v[Q]);
  vec_axpy(s, v[AZ], -alpha, v[AQ]);
  vec_axpy(s, v[R], -alpha, v[AP]);
  baseline_close(s);
}

static void tuned_close(Solver *s) {
  reduction_begin(&s->reduction);
  multiply(s, s->work[AM], s->work[M], &s->reduction);
  reduction_end(&s->reduction, ALL_STEPS);
}

static void tuned_start(Solver *s) {
  double **v = s->work;
  vector_set(s->op->backend, v[Q], s->op->rows, 0);
  vector_set(s->op->backend, v[AQ], s->op->rows, 0);
  run_fused(s, FUSED_CALL(s, KERNEL_CG_START, .x = s->x, .p = v[P], .z = v[Z], .b = s->b));
  multiply_dot(s, v[AM], v[Z]);
  run_fused(s, FUSED_CALL(s, KERNEL_DIVIDE, .y = v[M], .x = v[AM]));
  tuned_close(s);
}

static void tuned_iterate(Solver *s) {
  double **v = s->work;
  run_fused(s, FUSED_CALL(s, KERNEL_CG_PIPE_UPDATE, .x = s->x, .p = v[P], .z = v[Z], .q = v[Q],
                          .m = v[M], .aq = v[AQ], .am = v[AM]));
  tuned_close(s);
}

const Variant pipelined_cg = {.name = "pipecg",
                              .baseline = {.work_vectors = BASELINE_VECTORS,
                                           .moved_vectors = 32,
                                           .start = baseline_start,
                                           .iterate = baseline_iterate},
                              .tuned = {.work_vectors = TUNED_VECTORS,
                                        .moved_vectors = 15,
                                        .start = tuned_start,
                                        .iterate = tuned_iterate},
                              .idle_below = 1e-11};
