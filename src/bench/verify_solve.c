// Checks a solve. From x it finds the true residual and the energy gained, with none of the
// solver's vector kernels, and holds the solver's claims to those. All of the tolerances are here.
#include "base/notes.h"
#include "bench/verify.h"
#include "problem/criteria.h"

#include <float.h>
#include <string.h>

ASSERT_ALL_HANDLED(KSP_LIST, KSP_CG, KSP_PIPECG);
ASSERT_ALL_HANDLED(PC_LIST, PC_JACOBI, PC_NONE);
ASSERT_ALL_HANDLED(NORM_LIST, NORM_PRECONDITIONED, NORM_UNPRECONDITIONED, NORM_NATURAL);

// The first norm is one sum of positive terms, so any order of adding comes this close.
static const double FIRST_NORM_TOLERANCE = 1e-10;

// CG's sums are products of two or three entries, which FP64 holds only between 1e-308 and 1e308. A
// first norm outside this range puts them at risk, and below the third its very square is lost.
static const double LEAST_SAFE_NORM = 1e-90, GREATEST_SAFE_NORM = 1e90, UNDERFLOWING_NORM = 1e-145;

// These scale a variant's drift. The energy is a sum of positive terms, and holds far better than
// the residual. A run of fixed length may go on until rounding is all that is left of its residual,
// so that is also allowed a little of the first norm.
static const double ENERGY_SHARE_OF_DRIFT = 1e-3, FIRST_NORM_SHARE_OF_DRIFT = 1e-6;

// The rounding errors that even a short row is allowed in one product.
static const double LEAST_ROUNDINGS = 8;
// Recurrences amplify rounding by about the condition number. That of a stencil shows in its
// iterations; that of a file may not, and is taken to be at least this.
static const double LEAST_CONDITION_OF_A_FILE = 1e7;
// A library may add in another order each time, so solves' rounding may differ by this factor.
static const double DRIFT_SCATTER = 30;

// How far rounding may take a variant of CG from the truth.
typedef struct {
  double drift; // of its recurrences, relatively
  bool recurs;  // A p comes from a recurrence too, which amplifies rounding
} Allowance;

static Allowance allowance_of(const Options *options) {
  if (options->ksp_type == KSP_PIPECG) return (Allowance){.drift = 1e-3, .recurs = true};
  if (options->ksp_cg_single_reduction) return (Allowance){.drift = 1e-5, .recurs = true};
  return (Allowance){.drift = 1e-7};
}

// Sums over all rows. Residuals are in the norm in force.
enum {
  FIRST_SQUARED, // of the first residual, which is b
  TRUE_SQUARED,  // of r = b - A x
  NOISE_SQUARED, // of |A| |x|, which rounding errors in r are a share of
  ERROR_SQUARED, // of x less the exact solution
  ENERGY,        // x.(b + r), by which the error's squared A-norm has fallen
  ENERGY_NOISE,
  MOVED, // the rows in which x is not zero
  TOTALS
};

// One solve under examination.
typedef struct {
  const System *system;
  Criteria asked;
  Allowance allowed;
  const Scalars *claimed; // by the solver
  double totals[TOTALS];  // found here
} Solve;

// What a row's residual is divided by in the norm in force.
static double norm_unit(const Solve *solve, int64_t row) {
  const double d = solve->asked.jacobi ? solve->system->host_diagonal[row] : 1;
  if (solve->asked.norm_type == NORM_PRECONDITIONED) return d;
  if (solve->asked.norm_type == NORM_NATURAL) return sqrt(d);
  return 1;
}

static double squared(double value) { return value * value; }

static void add_row(const Solve *solve, int64_t row, double x, double ax, double sum[TOTALS]) {
  const System *system = solve->system;
  const double b = system->host_b[row];
  const double r = b - ax;
  const double unit = norm_unit(solve, row);
  const double noise = system->scale[row] * fmax(fabs(x), 1);
  const double error = scaling_of_row(&system->scaling, system->first_row + row) * x - 1;

  sum[FIRST_SQUARED] += squared(b / unit);
  sum[TRUE_SQUARED] += squared(r / unit);
  sum[NOISE_SQUARED] += squared(noise / unit);
  sum[ERROR_SQUARED] += squared(error);
  sum[ENERGY] += x * (b + r);
  sum[ENERGY_NOISE] += fabs(x) * noise;
  sum[MOVED] += x != 0 ? 1 : 0;
}

// The rows are cut into a fixed number of pieces, so that the totals are the same on any threads.
static void add_window(Solve *solve, const Window *x, const Window *ax) {
  enum { PIECES = 256 };
  double of_piece[PIECES][TOTALS];

#pragma omp parallel for schedule(static)
  for (int piece = 0; piece < PIECES; piece++) {
    double sum[TOTALS] = {0};
    const int64_t end = even_split(x->count, PIECES, piece + 1);
    for (int64_t i = even_split(x->count, PIECES, piece); i < end; i++)
      add_row(solve, x->first + i, x->host[i], ax->host[i], sum);
    memcpy(of_piece[piece], sum, sizeof sum);
  }

  for (int piece = 0; piece < PIECES; piece++)
    for (int t = 0; t < TOTALS; t++) solve->totals[t] += of_piece[piece][t];
}

static void find_totals(Solve *solve, System *system) {
  operator_multiply(&system->op, &(Product){.x = system->x, .y = system->y});

  Window x = window_open(system->backend, system->x, system->rows);
  Window ax = window_open(system->backend, system->y, system->rows);
  while (true) {
    const bool more = window_next(&x);
    window_next(&ax);
    if (!more) break;

    window_read(&x);
    window_read(&ax);
    add_window(solve, &x, &ax);
  }

  comm_combine(comm_team(), MPI_SUM, solve->totals, TOTALS);
}

static double true_residual(const Solve *solve) { return sqrt(solve->totals[TRUE_SQUARED]); }

static double target_of(const Solve *solve) {
  return criteria_target(&solve->asked, solve->claimed->first_norm);
}

static bool agree(double a, double b, double allowance) { return fabs(a - b) <= allowance; }

// Why the solve stopped.

static bool is_out_of_range(const Scalars *claimed) {
  return claimed->first_norm < LEAST_SAFE_NORM || claimed->first_norm > GREATEST_SAFE_NORM;
}

static const char *advice_for(const Scalars *claimed) {
  if (claimed->reason == REASON_DIVERGED_ITS)
    return "; raise -ksp_max_it, or time a set number of iterations with -fixed_its";
  if (claimed->reason == REASON_DIVERGED_NANORINF || is_out_of_range(claimed))
    return "; the matrix's entries are too small or large for FP64 to square, so scale them";
  if (claimed->reason == REASON_DIVERGED_DTOL)
    return "; an ill-conditioned matrix's residual may rise before it falls, so raise -ksp_divtol";
  if (claimed->reason == REASON_DIVERGED_INDEFINITE_MAT)
    return "; the matrix is indefinite, or rounding broke the recurrence, as it does soonest in "
           "pipecg";
  return "";
}

static void judge_reason(const Solve *solve, Verdict *verdict) {
  const Criteria *asked = &solve->asked;
  const Scalars *claimed = solve->claimed;
  const char *advice = advice_for(claimed);

  if (!reason_is_success(claimed->reason))
    verdict_fail(verdict, "the solve did not converge: %s after %d iterations%s",
                 reason_name(claimed->reason), claimed->iterations, advice);

  if (solve->totals[MOVED] == 0) {
    if (!asked->fixed && claimed->first_norm <= asked->atol)
      verdict_fail(verdict,
                   "the solve did no work: the first residual norm, %.3e, already meets -ksp_atol "
                   "%g; lower that, or scale the matrix up",
                   claimed->first_norm, asked->atol);
    verdict_fail(verdict, "the solve did no work: x is still zero%s", advice);
  }

  const bool stopped_short = claimed->norm > target_of(solve);
  const bool underflowed =
      claimed->first_norm < UNDERFLOWING_NORM || (stopped_short && is_out_of_range(claimed));
  if (!asked->fixed && underflowed)
    verdict_fail(verdict, "the solve stopped because its sums fell to zero%s", advice);
}

// The solver's word that it has finished is not enough.
static void judge_criteria(const Solve *solve, Verdict *verdict) {
  const Criteria *asked = &solve->asked;
  const Scalars *claimed = solve->claimed;

  // It may stop short of a tolerance that is below rounding, where its sums fall to zero.
  const double enough = fmax(target_of(solve), DBL_EPSILON * claimed->first_norm);
  const bool converged = claimed->norm <= enough;
  if (!asked->fixed && !converged)
    verdict_fail(verdict,
                 "the solve stopped at a residual norm of %.3e, short of the %.3e asked for",
                 claimed->norm, target_of(solve));

  const int surplus = claimed->iterations - asked->max_iterations;
  if (surplus > 0 || (asked->fixed && surplus < 0))
    verdict_fail(verdict, "the solve took %d iterations, where %s%d were asked for",
                 claimed->iterations, asked->fixed ? "" : "at most ", asked->max_iterations);

  const double first_norm = sqrt(solve->totals[FIRST_SQUARED]);
  if (!agree(claimed->first_norm, first_norm, FIRST_NORM_TOLERANCE * first_norm))
    verdict_fail(verdict, "the first residual norm is %.12e but the solver's reduction gave %.12e",
                 first_norm, claimed->first_norm);
}

// How far the solver's recurrences have drifted from the truth.

// The relative error that rounding leaves in a solve. Each iteration adds one the size of a
// product's. They add like a random walk, as do those of a row's terms.
static double rounding_of(const Solve *solve) {
  const double in_a_product = fmax(LEAST_ROUNDINGS, sqrt((double)solve->system->longest_row));
  return in_a_product * DBL_EPSILON * sqrt(solve->claimed->iterations + 1.0);
}

static double in_allowances(double a, double b, double allowance) {
  if (a == b) return 0;
  const double share = fabs(a - b) / allowance;
  return isnan(share) ? INFINITY : share;
}

// In allowances, so up to 1 is fine.
typedef struct {
  double of_residual, of_energy, worst;
} Drift;

// `growth` is how many times over the recurrences may have amplified their rounding errors.
static Drift drift_of(const Solve *solve, double growth) {
  const Scalars *claimed = solve->claimed;
  const double *totals = solve->totals;
  const double relative = solve->allowed.drift;
  const double rounding = growth * rounding_of(solve);

  double for_residual = relative * claimed->norm + rounding * sqrt(totals[NOISE_SQUARED]);
  if (solve->asked.fixed)
    for_residual += FIRST_NORM_SHARE_OF_DRIFT * relative * claimed->first_norm;

  // A wrong step length leaves x and r consistent with each other, but breaks this identity of
  // Hestenes and Stiefel, which rounding leaves intact (Strakos and Tichy, 2002).
  const double for_energy =
      ENERGY_SHARE_OF_DRIFT * relative * fabs(totals[ENERGY]) + rounding * totals[ENERGY_NOISE];

  Drift drift;
  drift.of_residual = in_allowances(claimed->norm, true_residual(solve), for_residual);
  drift.of_energy = in_allowances(claimed->energy, totals[ENERGY], for_energy);
  drift.worst = fmax(drift.of_residual, drift.of_energy);
  return drift;
}

static void describe_drift(const Solve *solve, Drift drift, char *text, size_t size) {
  if (drift.of_residual >= drift.of_energy)
    snprintf(text, size, "the recurrence's residual %.6e has drifted from the true residual %.6e",
             solve->claimed->norm, true_residual(solve));
  else
    snprintf(text, size, "the step lengths add up to a gain of %.12e but the solution shows %.12e",
             solve->claimed->energy, solve->totals[ENERGY]);
}

// A run of fixed length has no tolerance to reach, but what it claims must be true within one.
static bool is_within_tolerance(const Solve *solve) {
  if (true_residual(solve) <= target_of(solve)) return true;
  if (!solve->asked.fixed) return false;

  const double energy = solve->totals[ENERGY];
  return agree(solve->claimed->norm, true_residual(solve), target_of(solve)) &&
         agree(solve->claimed->energy, energy, solve->asked.rtol * fabs(energy));
}

// Whether drift beyond the allowance may still be rounding, which a recurrence or the matrix
// amplified.
static bool is_excusable(const Solve *solve) {
  const bool from_file = solve->system->from_file;
  const bool harmless = is_within_tolerance(solve);
  if (from_file && harmless) return true;
  if (!solve->allowed.recurs) return false;
  if (!harmless && !solve->asked.fixed) return false;

  double condition = squared(solve->claimed->iterations + 1.0);
  if (from_file) condition = fmax(condition, LEAST_CONDITION_OF_A_FILE);
  return drift_of(solve, condition).worst <= 1;
}

static void judge_drift(const Solve *solve, Verdict *verdict) {
  const Drift drift = drift_of(solve, 1);
  char cause[sizeof verdict->drift];
  describe_drift(solve, drift, cause, sizeof cause);
  if (drift.worst > 1 && !is_excusable(solve)) verdict_fail(verdict, "%s", cause);

  if (drift.worst > fmax(verdict->most_drift, 1)) memcpy(verdict->drift, cause, sizeof cause);
  verdict->most_drift = fmax(verdict->most_drift, drift.worst);
  verdict->least_drift = verdict->solves ? fmin(verdict->least_drift, drift.worst) : drift.worst;
  verdict->solves++;

  if (verdict->most_drift > fmax(DRIFT_SCATTER * verdict->least_drift, 1))
    verdict_fail(verdict, "%s, in some solves only; a reduction or product was wrong",
                 verdict->drift);
}

Accuracy verify_solve(System *system, const Solver *solver, Verdict *verdict) {
  Solve solve = {.system = system,
                 .asked = criteria_of(system->options),
                 .allowed = allowance_of(system->options),
                 .claimed = solver->reduction.host};
  find_totals(&solve, system);

  judge_reason(&solve, verdict);
  judge_criteria(&solve, verdict);
  judge_drift(&solve, verdict);
  if (comm_any(comm_team(), verdict_has_failed(verdict)))
    verdict_fail(verdict, "the ranks disagree on the solver's reductions");

  return (Accuracy){.true_residual = true_residual(&solve),
                    .residual_rounding = rounding_of(&solve) * sqrt(solve.totals[NOISE_SQUARED]),
                    .error_norm = sqrt(solve.totals[ERROR_SQUARED])};
}

void verify_remark(const System *system, const Solver *solver, const Verdict *verdict,
                   Accuracy accuracy) {
  // Worth a word: a true residual of twice the target, and an error still half of what it was.
  static const double NOTABLE_RESIDUAL = 2, NOTABLE_ERROR_LEFT = 0.5;

  // The error starts as 1 in every row.
  const double error_left = accuracy.error_norm / sqrt(comm_sum(comm_team(), system->rows));
  if (verdict_has_failed(verdict)) return;

  if (verdict->drift[0])
    note_add("%s; every solve drifts alike, so this is rounding", verdict->drift);

  const Criteria asked = criteria_of(system->options);
  if (asked.fixed) return;

  const double target = criteria_target(&asked, solver->reduction.host->first_norm);
  if (accuracy.true_residual > NOTABLE_RESIDUAL * target)
    note_add("the tolerance asks for a residual of %.3e, but rounding leaves the true one at %.3e",
             target, accuracy.true_residual);
  if (error_left > NOTABLE_ERROR_LEFT)
    note_add("the residual meets the tolerance, but the error has not fallen: it is %.3g%% of its "
             "start; lower -ksp_rtol, or try another -ksp_norm_type",
             100 * error_left);
}
