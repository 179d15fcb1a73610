// The scalar half of CG: step lengths and PETSc's convergence test. It is compiled for the host and
// for devices, so that a solve can run without the host seeing each dot product.
#pragma once

#include "base/types.h"
#include "options/choices.h"

#include <math.h>
#include <string.h>

// With z the preconditioned residual: r.z, z.z, r.r, and v.Av for the vector last multiplied. Only
// one-sweep CG needs the last two: z.Ap, and q.Ap with q the preconditioned Ap.
enum { SUM_RZ, SUM_ZZ, SUM_RR, SUM_CURVATURE, SUM_ZAP, SUM_QAP, SUM_COUNT };
enum { SUMS_TO_CURVATURE = SUM_CURVATURE + 1 };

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

typedef struct {
  double sum[SUM_COUNT], own[SUM_COUNT]; // the second as this rank gave them to the reduction
  double alpha, beta, rz, curvature;
  double energy; // the sum of alpha * r.z, by which the error's squared A-norm has fallen
  double first_norm, least_norm, norm;
  int reason, iterations, norms;
  // With fixed iterations, once nothing is left to solve: the work goes on with steps of zero.
  int idling;
  // One-sweep CG moves x every other iteration: by alpha p, and by back_step (p - z) for the step
  // that it left out.
  int x_rests;
  double back_step;

  int norm_type, max_iterations, fixed;
  double rtol, atol, divtol;
  double idle_below; // as a share of the first norm
  double recent[RECENT_NORMS];
  int64_t advances;
  uint64_t recent_hashes[RECENT_NORMS][2]; // of `own` and `sum` in each; see base/trace.h
} Scalars;

KERNEL_FUNCTION int scalars_norm_slot(int norm_type) {
  return norm_type == NORM_NATURAL ? SUM_RZ : norm_type == NORM_PRECONDITIONED ? SUM_ZZ : SUM_RR;
}

KERNEL_FUNCTION bool scalars_is_finite(double value) { return value - value == 0; }

KERNEL_FUNCTION void scalars_test_norm(Scalars *s) {
  s->norm = sqrt(fabs(s->sum[scalars_norm_slot(s->norm_type)]));
  if (s->norms == 0) s->first_norm = s->least_norm = s->norm;
  s->least_norm = fmin(s->least_norm, s->norm);
  s->recent[s->norms++ % RECENT_NORMS] = s->norm;
  if (!scalars_is_finite(s->norm))
    s->reason = REASON_DIVERGED_NANORINF;
  else if (!s->fixed && s->norm <= fmax(s->rtol * s->first_norm, s->atol))
    s->reason = s->norm < s->atol ? REASON_CONVERGED_ATOL : REASON_CONVERGED_RTOL;
  else if (s->norms > 1 && s->norm > s->divtol * s->first_norm)
    s->reason = REASON_DIVERGED_DTOL;
  else if (s->fixed && s->norm <= s->idle_below * s->first_norm)
    s->idling = 1;
}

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
  s->beta = s->iterations && !s->idling && !s->reason ? rz / s->rz : 0;
  s->rz = rz;
}

KERNEL_FUNCTION void scalars_find_alpha(Scalars *s, bool recurred) {
  s->iterations++;
  s->curvature = s->sum[SUM_CURVATURE] - (recurred ? s->beta * s->beta * s->curvature : 0);
  // Once the system is solved, a negative curvature is rounding and not the matrix. The recurrences
  // of an ill-conditioned one break down far above `idle_below`.
  if (s->fixed && s->curvature <= 0 && s->least_norm <= s->rtol * s->first_norm) s->idling = 1;
  if (!scalars_is_finite(s->curvature))
    s->reason = REASON_DIVERGED_NANORINF;
  else if (s->curvature <= 0 && !s->idling)
    s->reason = REASON_DIVERGED_INDEFINITE_MAT;
  s->alpha = s->idling || s->reason ? 0 : s->rz / s->curvature;
  s->energy += s->alpha * s->rz;
}

KERNEL_FUNCTION void scalars_take_next_rz(Scalars *s, double next_rz) {
  s->reason = REASON_ITERATING;
  s->beta = next_rz / s->rz;
  // The last direction is (p - z) / beta, which a small beta would leave with few digits.
  s->x_rests = !s->x_rests && s->beta > 0.01;
}

// The next r.z is that of z - alpha q. It is summed afresh in every sweep, so the prediction's
// error does not build up (Kronbichler, Sashko and Munch, 2023). Where it has lost digits to
// cancellation, or q.Ap has left FP64's range, the solve pauses to have it measured.
KERNEL_FUNCTION void scalars_predict(Scalars *s) {
  const double squares = s->rz + s->alpha * (s->alpha * s->sum[SUM_QAP]);
  const double next_rz = squares - 2 * s->alpha * s->sum[SUM_ZAP];
  const bool last = s->iterations >= s->max_iterations;
  if (last || s->idling) {
    s->beta = 0;
    s->x_rests = !s->x_rests && !last;
  } else if (next_rz > 1e-3 * squares && s->sum[SUM_QAP] > 1e-280) {
    scalars_take_next_rz(s, next_rz);
  } else {
    s->reason = REASON_PAUSED;
  }
}

KERNEL_FUNCTION uint64_t scalars_hash(const double *sums, int count) {
  uint64_t hash = 0;
  for (int i = 0; i < count; i++) {
    uint64_t bits = 0;
    memcpy(&bits, &sums[i], sizeof bits);
    hash = ((hash ^ hash >> 32) + bits) * 0x9e3779b97f4a7c15U;
  }
  return hash;
}

KERNEL_FUNCTION void scalars_advance(Scalars *s, unsigned steps) {
  if (steps & STEP_MEASURED) scalars_take_next_rz(s, s->sum[SUM_RZ]);
  if (s->reason) return;
  uint64_t *hashes = s->recent_hashes[s->advances++ % RECENT_NORMS];
  // What was queued behind a pause may have cleared the other sums.
  const int count = steps & STEP_MEASURED ? SUM_RZ + 1 : SUM_COUNT;
  hashes[0] = scalars_hash(s->own, count);
  hashes[1] = scalars_hash(s->sum, count);
  if (steps & STEP_PREDICT) s->back_step = s->x_rests && !s->idling ? s->alpha / s->beta : 0;
  if (steps & STEP_NORM) scalars_test_norm(s);
  if (!s->reason && steps & STEP_BETA) scalars_find_beta(s);
  if (!s->reason && steps & (STEP_ALPHA | STEP_ALPHA_RECURRED))
    scalars_find_alpha(s, (steps & STEP_ALPHA_RECURRED) != 0);
  if (!s->reason && steps & STEP_PREDICT) scalars_predict(s);
}
