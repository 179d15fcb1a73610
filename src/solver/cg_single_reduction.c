// CG with one reduction an iteration (Chronopoulos and Gear). It multiplies z instead of p, so that
// all the sums are ready at once. Since p = z + beta p, the rest follows by recurrence:
//
//   Ap = Az + beta Ap        p.Ap = z.Az - beta^2 (the last p.Ap)
#include "solver/batches.h"
#include "solver/operations.h"

// One reduction gives the norm, beta and alpha.
static void reduce_all(Solver *s) {
  reduction_run(&s->reduction, /*first=*/0, SUMS_TO_CURVATURE,
                STEP_NORM | STEP_BETA | STEP_ALPHA_RECURRED);
}

static void solve_baseline(Solver *s) {
  const Scalars *scalars = scalars_of(s);
  double *x = s->x;
  double *r = s->work[0];
  double *z = s->work[1];
  double *p = s->work[2];
  double *ap = s->work[3];
  double *az = s->work[4];

  vec_zero(s, x);       // x = 0
  vec_copy(s, r, s->b); // r = b - A x

  bool first = true;
  while (true) {
    precondition(s, z, r);    // z = r / d
    multiply(s, az, z, NULL); // Az = A z

    residual_dots_local(s, r, z);
    vec_dot_local(s, SUM_CURVATURE, z, az);
    reduce_all(s);
    if (has_stopped(s)) break;

    vec_aypx(s, p, scalars->beta, z, first);   // p = z + beta p
    vec_aypx(s, ap, scalars->beta, az, first); // Ap = Az + beta Ap
    vec_axpy(s, x, scalars->alpha, p);         // x = x + alpha p
    vec_axpy(s, r, -scalars->alpha, ap);       // r = r - alpha Ap
    first = false;
  }
}

// The tuned tier does all the vector work in one kernel, and stores no r.

enum { P, Z, AP, AZ, TUNED_VECTORS };

static void iterate_tuned(Solver *s) {
  double **v = s->work;
  run_fused(s, KERNEL_CG_SINGLE_UPDATE,
            (Operands){.x = s->x, .p = v[P], .z = v[Z], .ap = v[AP], .az = v[AZ]});
  multiply_and_dot(s, v[AZ], v[Z]);
  reduce_all(s);
}

static void solve_tuned(Solver *s) {
  double **v = s->work;
  vec_zero(s, v[AP]);
  run_fused(s, KERNEL_CG_START, (Operands){.x = s->x, .p = v[P], .z = v[Z], .b = s->b});
  multiply_and_dot(s, v[AZ], v[Z]);
  reduce_all(s);

  iterate_until_stopped(s, iterate_tuned, NULL);
}

const Variant single_reduction_cg = {
    .name = "cg, single reduction",
    .baseline = {.solve = solve_baseline, .work_vectors = 5, .moved_vectors = 20},
    .tuned = {.solve = solve_tuned, .work_vectors = TUNED_VECTORS, .moved_vectors = 11},
    .idle_below = 1e-30,
};
