// Reads a solve's criteria from the options.
#include "problem/criteria.h"

#include <math.h>

// A run of fixed length has no tolerance to stop at, but counts as solved from here on.
static const double FIXED_RTOL = 1e-5;

// A stiff matrix's residual soars and falls while the error only falls, and rounding decides how
// high. The baseline stops there as PETSc does. A tuned solve could then fail where the baseline
// had luck.
static double divtol_of(const Options *options) {
  const bool as_petsc = options->tier == TIER_BASELINE && !options->fixed_its;
  if (as_petsc || options->given.ksp_divtol) return options->ksp_divtol;
  return INFINITY;
}

Criteria criteria_of(const Options *options) {
  Criteria criteria = {.jacobi = options->pc_type == PC_JACOBI,
                       .norm_type = options->ksp_norm_type,
                       .max_iterations = (int)options->ksp_max_it,
                       .rtol = options->ksp_rtol,
                       .atol = options->ksp_atol,
                       .divtol = divtol_of(options)};

  if (options->fixed_its > 0) {
    criteria.fixed = true;
    criteria.max_iterations = (int)options->fixed_its;
    criteria.rtol = FIXED_RTOL;
    criteria.atol = 0;
  }
  return criteria;
}

double criteria_target(const Criteria *criteria, double first_norm) {
  return fmax(criteria->rtol * first_norm, criteria->atol);
}
