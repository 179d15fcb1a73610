// The scalar half of CG: step lengths and PETSc's convergence test. It is compiled for the host and
// for devices, so that a solve can run without the host seeing each dot product.
#pragma once

#include "base/types.h"
#include "options/choices.h"

#include <math.h>
#include <string.h>

// The slots that kernels leave their sums in. z is the preconditioned residual.
enum {
  SUM_RZ,
  SUM_ZZ,
  SUM_RR,
  SUM_CURVATURE, // v.Av, for the vector v that was last multiplied
  // Only one-sweep CG needs these two. q is the preconditioned Ap.
  SUM_ZAP,
  SUM_QAP,
  SUM_COUNT
};

// How many slots a reduction takes, from the first on.
enum {
  RESIDUAL_SUMS = SUM_RR + 1,           // r.z, z.z and r.r
  SUMS_TO_CURVATURE = SUM_CURVATURE + 1 // those and the curvature
};

typedef enum {
  REASON_ITERATING,
  REASON_CONVERGED_RTOL,
  REASON_CONVERGED_ATOL,
  REASON_CONVERGED_ITS,
  REASON_DIVERGED_ITS,
  REASON_DIVERGED_DTOL,
  REASON_DIVERGED_INDEFINITE_PC,
  REASON_DIVERGED_INDEFINITE_MAT,
  REASON_DIVERGED_NANORINF,
  REASON_PAUSED // until STEP_MEASURED; no solve ends so
} Reason;

// What to do with fresh sums; several steps run in this order.
enum {
  STEP_NORM = 1,           // record the norm and test it
  STEP_BETA = 2,           // from SUM_RZ
  STEP_ALPHA = 4,          // from SUM_CURVATURE = p.Ap
  STEP_ALPHA_RECURRED = 8, // from SUM_CURVATURE = z.Az
  STEP_PREDICT = 16,       // the beta that will follow this alpha, and how x is to move
  STEP_MEASURED = 32,      // the same from SUM_RZ, after a pause
};

// The host must read the scalars at least this often to see every norm.
enum { RECENT_NORMS = 64 };

// Macros, since a device's code cannot refer to the host's constants.
// A prediction of r.z is trusted if it is at least this share of the terms that it came from.
#define LEAST_PREDICTED_SHARE 1e-3
// And if q.Ap is at least this, well clear of underflow.
#define LEAST_TRUSTED_QAP 1e-280
// x may rest only if beta is at least this. A smaller one would leave few digits of the last
// direction.
#define LEAST_BETA_TO_REST 0.01

typedef struct {
  double sum[SUM_COUNT]; // over the team
  double own[SUM_COUNT]; // as this rank gave them to the reduction

  double alpha, beta, rz, curvature;
  double energy; // the sum of alpha r.z, by which the error's squared A-norm has fallen
  double first_norm, least_norm, norm;
  int reason, iterations, norms;

  // With fixed iterations, once nothing is left to solve: the work goes on with steps of zero.
  int idling;

  // One-sweep CG moves x only in every other sweep. If x_rests is set during sweep k, that sweep
  // leaves out x += alpha p, and still overwrites p with z + beta p. Sweep k + 1 can recover the
  // old p as (p - z) / beta. So beside its own step it adds back_step (p - z) to x, where back_step
  // is sweep k's alpha / beta.
  int x_rests;
  double back_step;

  // The criteria, which stay constant.
  int norm_type, max_iterations, fixed;
  double rtol, atol, divtol;
  double idle_below; // as a share of the first norm; rounding would break the recurrences there

  // Rings of the latest values, for a host that looks only now and then.
  double recent[RECENT_NORMS];
  int64_t advances; // the calls of scalars_advance that have done something
  struct {
    double own[SUM_COUNT], sum[SUM_COUNT];
  } recent_sums[RECENT_NORMS]; // for base/trace.h
} Scalars;

KERNEL_FUNCTION double scalars_squared_norm(const Scalars *s) {
  if (s->norm_type == NORM_NATURAL) return s->sum[SUM_RZ];
  if (s->norm_type == NORM_PRECONDITIONED) return s->sum[SUM_ZZ];
  return s->sum[SUM_RR];
}

// isfinite is not spelled alike for all devices. Infinity less itself is NaN.
KERNEL_FUNCTION bool scalars_is_finite(double value) { return value - value == 0; }

// Records the residual's norm, and applies PETSc's test of convergence.
KERNEL_FUNCTION void scalars_test_norm(Scalars *s) {
  s->norm = sqrt(fabs(scalars_squared_norm(s)));
  if (s->norms == 0) {
    s->first_norm = s->norm;
    s->least_norm = s->norm;
  }
  s->least_norm = fmin(s->least_norm, s->norm);
  s->recent[s->norms % RECENT_NORMS] = s->norm;
  s->norms++;

  if (!scalars_is_finite(s->norm))
    s->reason = REASON_DIVERGED_NANORINF;
  else if (!s->fixed && s->norm <= fmax(s->rtol * s->first_norm, s->atol))
    s->reason = s->norm < s->atol ? REASON_CONVERGED_ATOL : REASON_CONVERGED_RTOL;
  else if (s->norms > 1 && s->norm > s->divtol * s->first_norm)
    s->reason = REASON_DIVERGED_DTOL;
  else if (s->fixed && s->norm <= s->idle_below * s->first_norm)
    s->idling = 1;
}

// beta = r.z / the last r.z, or 0 in the first iteration
KERNEL_FUNCTION void scalars_find_beta(Scalars *s) {
  const double rz = s->sum[SUM_RZ];

  if (!scalars_is_finite(rz))
    s->reason = REASON_DIVERGED_NANORINF;
  else if (s->iterations >= s->max_iterations)
    s->reason = s->fixed ? REASON_CONVERGED_ITS : REASON_DIVERGED_ITS;
  else if (rz < 0)
    s->reason = REASON_DIVERGED_INDEFINITE_PC;
  else if (rz == 0 && !s->fixed)
    s->reason = REASON_CONVERGED_ATOL;
  else if (rz == 0)
    s->idling = 1;

  const bool steps_on = s->reason == REASON_ITERATING && !s->idling;
  s->beta = steps_on && s->iterations > 0 ? rz / s->rz : 0;
  s->rz = rz;
}

// alpha = r.z / p.Ap. If `recurred`, what was summed is z.Az, and p.Ap follows from that.
KERNEL_FUNCTION void scalars_find_alpha(Scalars *s, bool recurred) {
  s->iterations++;
  if (recurred)
    s->curvature = s->sum[SUM_CURVATURE] - s->beta * s->beta * s->curvature;
  else
    s->curvature = s->sum[SUM_CURVATURE];

  // Once the system is solved, a negative curvature is rounding and not the matrix. The recurrences
  // of an ill-conditioned one break down far above `idle_below`.
  const bool solved = s->least_norm <= s->rtol * s->first_norm;
  if (s->fixed && s->curvature <= 0 && solved) s->idling = 1;

  if (!scalars_is_finite(s->curvature))
    s->reason = REASON_DIVERGED_NANORINF;
  else if (s->curvature <= 0 && !s->idling)
    s->reason = REASON_DIVERGED_INDEFINITE_MAT;

  const bool steps_on = s->reason == REASON_ITERATING && !s->idling;
  s->alpha = steps_on ? s->rz / s->curvature : 0;
  s->energy += s->alpha * s->rz;
}

// Prepares the next sweep of one-sweep CG, from the r.z that it will find.
KERNEL_FUNCTION void scalars_take_next_rz(Scalars *s, double next_rz) {
  s->reason = REASON_ITERATING;
  s->beta = next_rz / s->rz;
  s->x_rests = !s->x_rests && s->beta > LEAST_BETA_TO_REST;
}

// The next r.z is that of z - alpha q. It is summed afresh in every sweep, so the prediction's
// error does not build up (Kronbichler, Sashko and Munch, 2023). Where it has lost digits to
// cancellation, or q.Ap has left FP64's range, the solve pauses to have it measured.
KERNEL_FUNCTION void scalars_predict(Scalars *s) {
  // next r.z = (r.z + alpha^2 q.Ap) - 2 alpha z.Ap
  const double positive_terms = s->rz + s->alpha * (s->alpha * s->sum[SUM_QAP]);
  const double next_rz = positive_terms - 2 * s->alpha * s->sum[SUM_ZAP];
  const bool is_trusted =
      next_rz > LEAST_PREDICTED_SHARE * positive_terms && s->sum[SUM_QAP] > LEAST_TRUSTED_QAP;

  if (s->iterations >= s->max_iterations) {
    // No direction follows, and x must take its last step.
    s->beta = 0;
    s->x_rests = 0;
  } else if (s->idling) {
    // x still rests in every other sweep, so that an idle iteration costs as much as a real one.
    s->beta = 0;
    s->x_rests = !s->x_rests;
  } else if (is_trusted) {
    scalars_take_next_rz(s, next_rz);
  } else {
    s->reason = REASON_PAUSED;
  }
}

// Keeps the first `count` sums, and zeros for the rest.
KERNEL_FUNCTION void scalars_record_sums(Scalars *s, int count) {
  const int64_t place = s->advances % RECENT_NORMS;
  for (int i = 0; i < SUM_COUNT; i++) {
    s->recent_sums[place].own[i] = i < count ? s->own[i] : 0;
    s->recent_sums[place].sum[i] = i < count ? s->sum[i] : 0;
  }
  s->advances++;
}

// Takes the STEP_ steps that follow a reduction. It ends at the first that finds a reason to stop.
KERNEL_FUNCTION void scalars_advance(Scalars *s, unsigned steps) {
  if (steps & STEP_MEASURED) {
    scalars_take_next_rz(s, s->sum[SUM_RZ]);

    // Only r.z, the first, is recorded. Kernels queued behind the pause may have cleared the rest.
    scalars_record_sums(s, /*count=*/1);
    return;
  }

  if (s->reason != REASON_ITERATING) return;
  scalars_record_sums(s, SUM_COUNT);

  // This comes first, since it needs the alpha and beta of the sweep that has just run.
  if (steps & STEP_PREDICT) s->back_step = s->x_rests && !s->idling ? s->alpha / s->beta : 0;

  if (steps & STEP_NORM) scalars_test_norm(s);
  if (s->reason != REASON_ITERATING) return;

  if (steps & STEP_BETA) scalars_find_beta(s);
  if (s->reason != REASON_ITERATING) return;

  if (steps & (STEP_ALPHA | STEP_ALPHA_RECURRED))
    scalars_find_alpha(s, (steps & STEP_ALPHA_RECURRED) != 0);
  if (s->reason != REASON_ITERATING) return;

  if (steps & STEP_PREDICT) scalars_predict(s);
}
