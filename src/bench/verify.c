#include "bench/verify.h"

#include "base/notes.h"
#include "base/text.h"
#include "problem/criteria.h"

#include <float.h>
#include <string.h>

IMPLEMENTS(KSP_LIST, KSP_CG, KSP_PIPECG);
IMPLEMENTS(PC_LIST, PC_JACOBI, PC_NONE);
IMPLEMENTS(NORM_LIST, NORM_PRECONDITIONED, NORM_UNPRECONDITIONED, NORM_NATURAL);

void verdict_fail(Verdict *verdict, const char *format, ...) {
  if (verdict->failure[0]) return;
  APPEND_ARGUMENTS(verdict->failure, format);
}

void verify_prepare_product(System *system, double factor) {
  vector_set(system->backend, system->y, system->rows, NAN);
  for (Window x = window_open(system->backend, system->x, system->rows); window_next(&x);) {
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < x.count; i++)
      x.host[i] = factor * test_vector_at(system->first_row + x.first + i);
    window_write(&x);
  }
}

void verify_product_result(System *system, double factor, Verdict *verdict) {
  double worst = 0, last_wrong_row = -1;
  for (Window y = window_open(system->backend, system->y, system->rows); window_next(&y);) {
    window_read(&y);
#pragma omp parallel for schedule(static) reduction(max : worst, last_wrong_row)
    for (int64_t i = y.first; i < y.first + y.count; i++) {
      const double difference = fabs(y.host[i - y.first] / factor - system->expected[i]);
      const double error = isnan(difference) ? INFINITY : difference / (system->scale[i] + DBL_MIN);
      if (error > worst) worst = error;
      if (!(error > PRODUCT_TOLERANCE)) continue;
      const GlobalIndex row = system->file_rows ? system->file_rows[i] : system->first_row + i;
      last_wrong_row = fmax(last_wrong_row, (double)(row + system->first_number));
    }
  }
  double found[] = {worst, last_wrong_row};
  comm_combine(comm_team(), MPI_MAX, found, COUNT_OF(found));
  verdict->product_error = fmax(verdict->product_error, found[0]);
  if (found[1] >= 0)
    verdict_fail(verdict,
                 "the product is wrong, in row %.0f for one, by up to %.1e of a row's scale",
                 found[1], found[0]);
}

void verify_product(System *system, double factor, Verdict *verdict) {
  verify_prepare_product(system, factor);
  operator_multiply(&system->op, &(Product){.x = system->x, .y = system->y});
  verify_product_result(system, factor, verdict);
}

enum {
  FIRST_SQUARED,
  TRUE_SQUARED,
  NOISE_SQUARED,
  ERROR_SQUARED,
  ENERGY,
  ENERGY_NOISE,
  MOVED,
  TOTALS
};

// On the host and with none of the solver's kernels. y holds A x.
static void add_totals(const System *system, const Criteria *asked, const Window *xs,
                       const Window *ys, double totals[TOTALS]) {
  const NormType norm_type = asked->norm_type;
  enum { BLOCKS = 256 }; // summed in order, so that the totals repeat exactly
  double partial[BLOCKS][TOTALS];
#pragma omp parallel for schedule(static)
  for (int block = 0; block < BLOCKS; block++) {
    double sum[TOTALS] = {0};
    const int64_t end = even_split(xs->count, BLOCKS, block + 1);
    for (int64_t at = even_split(xs->count, BLOCKS, block); at < end; at++) {
      const int64_t i = xs->first + at;
      const double x = xs->host[at], b = system->host_b[i], r = b - ys->host[at];
      const double d = asked->jacobi ? system->host_diagonal[i] : 1;
      const double unit = norm_type == NORM_PRECONDITIONED ? d
                          : norm_type == NORM_NATURAL      ? sqrt(d)
                                                           : 1;
      const double noise = system->scale[i] * fmax(fabs(x), 1);
      const double error = scaling_of_row(&system->scaling, system->first_row + i) * x - 1;
      sum[FIRST_SQUARED] += (b / unit) * (b / unit);
      sum[TRUE_SQUARED] += (r / unit) * (r / unit);
      sum[NOISE_SQUARED] += (noise / unit) * (noise / unit);
      sum[ERROR_SQUARED] += error * error;
      sum[ENERGY] += x * (b + r);
      sum[ENERGY_NOISE] += fabs(x) * noise;
      sum[MOVED] += x != 0;
    }
    for (int t = 0; t < TOTALS; t++) partial[block][t] = sum[t];
  }
  for (int block = 0; block < BLOCKS; block++)
    for (int t = 0; t < TOTALS; t++) totals[t] += partial[block][t];
}

static bool agree(double a, double b, double allowance) { return fabs(a - b) <= allowance; }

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

// One solve under examination.
typedef struct {
  const System *system;
  Criteria asked;
  const Scalars *claimed; // by the solver
  double totals[TOTALS];  // found here
} Solve;

static double target_of(const Solve *solve) {
  return criteria_target(&solve->asked, solve->claimed->first_norm);
}

// CG's sums are products of two or three entries, which FP64 holds only between 1e-308 and 1e308.
static bool is_out_of_range(const Scalars *claimed) {
  return claimed->first_norm < 1e-90 || claimed->first_norm > 1e90;
}

static void judge_stop(const Solve *solve, Verdict *verdict) {
  const Criteria *asked = &solve->asked;
  const Scalars *claimed = solve->claimed;
  const bool x_moved = solve->totals[MOVED] > 0;

  const char *advice = "";
  if (claimed->reason == REASON_DIVERGED_ITS)
    advice = "; raise -ksp_max_it, or time a set number of iterations with -fixed_its";
  else if (claimed->reason == REASON_DIVERGED_NANORINF || is_out_of_range(claimed))
    advice = "; the matrix's entries are too small or large for FP64 to square, so scale them";
  else if (claimed->reason == REASON_DIVERGED_DTOL)
    advice =
        "; an ill-conditioned matrix's residual may rise before it falls, so raise -ksp_divtol";
  else if (claimed->reason == REASON_DIVERGED_INDEFINITE_MAT)
    advice = "; the matrix is indefinite, or rounding broke the recurrence, as it does soonest in "
             "pipecg";
  if (!reason_is_success(claimed->reason))
    verdict_fail(verdict, "the solve did not converge: %s after %d iterations%s",
                 reason_name(claimed->reason), claimed->iterations, advice);
  if (!x_moved && !asked->fixed && claimed->first_norm <= asked->atol)
    verdict_fail(verdict,
                 "the solve did no work: the first residual norm, %.3e, already meets -ksp_atol "
                 "%g; lower that, or scale the matrix up",
                 claimed->first_norm, asked->atol);
  if (!x_moved) verdict_fail(verdict, "the solve did no work: x is still zero%s", advice);
  if (!asked->fixed && (claimed->first_norm < 1e-145 ||
                        (claimed->norm > target_of(solve) && is_out_of_range(claimed))))
    verdict_fail(verdict, "the solve stopped because its sums fell to zero%s", advice);

  // The solver's word that it has finished is not enough. It may stop short of a tolerance that is
  // below rounding, where its sums fall to zero.
  const double enough = fmax(target_of(solve), DBL_EPSILON * claimed->first_norm);
  if (!asked->fixed && !(claimed->norm <= enough))
    verdict_fail(verdict,
                 "the solve stopped at a residual norm of %.3e, short of the %.3e asked for",
                 claimed->norm, target_of(solve));
  const int surplus = claimed->iterations - asked->max_iterations;
  if (surplus > 0 || (asked->fixed && surplus < 0))
    verdict_fail(verdict, "the solve took %d iterations, where %s%d were asked for",
                 claimed->iterations, asked->fixed ? "" : "at most ", asked->max_iterations);
}

static double in_allowances(double a, double b, double allowance) {
  const double share = a == b ? 0 : fabs(a - b) / allowance;
  return isnan(share) ? INFINITY : share;
}

// The relative error that rounding leaves in a solve. Each iteration adds one the size of a
// product's. They add like a random walk, as do those of a row's terms.
static double rounding_of(const System *system, const Scalars *claimed) {
  return fmax(8, sqrt((double)system->longest_row)) * DBL_EPSILON * sqrt(claimed->iterations + 1.0);
}

// How far the solver's claims are from the truth; up to 1 is allowed. `growth` is how many times
// over the recurrences may have amplified their rounding errors.
static double drift_of(const Solve *solve, double growth, char *cause, size_t size) {
  const System *system = solve->system;
  const Criteria *asked = &solve->asked;
  const Scalars *claimed = solve->claimed;
  const double *totals = solve->totals;
  const double drift = allowance_of(system->options).drift,
               true_residual = sqrt(totals[TRUE_SQUARED]);
  const double rounding = growth * rounding_of(system, claimed);
  // A run of fixed length may go on until rounding is all that is left.
  const double of_residual =
      in_allowances(claimed->norm, true_residual,
                    drift * claimed->norm + rounding * sqrt(totals[NOISE_SQUARED]) +
                        (asked->fixed ? 1e-6 * drift * claimed->first_norm : 0));
  // A wrong step length leaves x and r consistent with each other, but breaks this identity of
  // Hestenes and Stiefel, which rounding leaves intact (Strakos and Tichy, 2002).
  const double of_energy =
      in_allowances(claimed->energy, totals[ENERGY],
                    1e-3 * drift * fabs(totals[ENERGY]) + rounding * totals[ENERGY_NOISE]);
  if (of_residual >= of_energy)
    snprintf(cause, size, "the recurrence's residual %.6e has drifted from the true residual %.6e",
             claimed->norm, true_residual);
  else
    snprintf(cause, size, "the step lengths add up to a gain of %.12e but the solution shows %.12e",
             claimed->energy, totals[ENERGY]);
  return fmax(of_residual, of_energy);
}

// A run of fixed length has no tolerance to reach, but what it claims must be true within one.
static bool is_within_tolerance(const Solve *solve) {
  const Criteria *asked = &solve->asked;
  const Scalars *claimed = solve->claimed;
  const double *totals = solve->totals;
  const double true_residual = sqrt(totals[TRUE_SQUARED]);
  if (true_residual <= target_of(solve)) return true;
  return asked->fixed && agree(claimed->norm, true_residual, target_of(solve)) &&
         agree(claimed->energy, totals[ENERGY], asked->rtol * fabs(totals[ENERGY]));
}

// Whether drift beyond the estimate may still be rounding, which a recurrence or the matrix
// amplified.
static bool is_excusable(const Solve *solve) {
  const System *system = solve->system;
  const Scalars *claimed = solve->claimed;
  const bool harmless = is_within_tolerance(solve);
  if (system->from_file && harmless) return true;
  // The growth is about the condition number. A stencil's shows in its iterations; a file's may
  // not.
  const double growth = fmax(pow(claimed->iterations + 1.0, 2), system->from_file ? 1e7 : 0);
  return allowance_of(system->options).recurs && (harmless || solve->asked.fixed) &&
         drift_of(solve, growth, NULL, 0) <= 1;
}

static void judge_drift(const Solve *solve, Verdict *verdict) {
  // A library may add in another order each time, so rounding may vary by this much.
  enum { SCATTER = 30 };
  char cause[sizeof verdict->drift];
  const double drift = drift_of(solve, 1, cause, sizeof cause);
  if (drift > 1 && !is_excusable(solve)) verdict_fail(verdict, "%s", cause);
  if (drift > fmax(verdict->most_drift, 1)) memcpy(verdict->drift, cause, sizeof cause);
  verdict->most_drift = fmax(verdict->most_drift, drift);
  verdict->least_drift = verdict->solves++ ? fmin(verdict->least_drift, drift) : drift;
  if (verdict->most_drift > fmax(SCATTER * verdict->least_drift, 1))
    verdict_fail(verdict, "%s, in some solves only; a reduction or product was wrong",
                 verdict->drift);
}

Accuracy verify_solve(System *system, const Solver *solver, Verdict *verdict) {
  operator_multiply(&system->op, &(Product){.x = system->x, .y = system->y});
  const Scalars *claimed = solver->reduction.host;
  Solve solve = {system, criteria_of(system->options), claimed, .totals = {0}};
  double *totals = solve.totals;
  Window x = window_open(system->backend, system->x, system->rows);
  Window y = window_open(system->backend, system->y, system->rows);
  while (window_next(&x), window_next(&y)) {
    window_read(&x);
    window_read(&y);
    add_totals(system, &solve.asked, &x, &y, totals);
  }
  comm_combine(comm_team(), MPI_SUM, totals, TOTALS);

  judge_stop(&solve, verdict);
  const double first_norm = sqrt(totals[FIRST_SQUARED]);
  if (!agree(claimed->first_norm, first_norm, 1e-10 * first_norm))
    verdict_fail(verdict, "the first residual norm is %.12e but the solver's reduction gave %.12e",
                 first_norm, claimed->first_norm);
  judge_drift(&solve, verdict);
  if (comm_max(comm_team(), verdict->failure[0] != '\0') > 0)
    verdict_fail(verdict, "the ranks disagree on the solver's reductions");
  return (Accuracy){.true_residual = sqrt(totals[TRUE_SQUARED]),
                    .residual_rounding = rounding_of(system, claimed) * sqrt(totals[NOISE_SQUARED]),
                    .error_norm = sqrt(totals[ERROR_SQUARED])};
}

void verify_remark(const System *system, const Solver *solver, const Verdict *verdict,
                   Accuracy accuracy) {
  const double left = accuracy.error_norm / sqrt(comm_sum(comm_team(), system->rows));
  if (verdict->failure[0]) return;
  if (verdict->drift[0])
    note_add("%s; every solve drifts alike, so this is rounding", verdict->drift);
  const Criteria asked = criteria_of(system->options);
  const double target = criteria_target(&asked, solver->reduction.host->first_norm);
  if (!asked.fixed && accuracy.true_residual > 2 * target)
    note_add("the tolerance asks for a residual of %.3e, but rounding leaves the true one at %.3e",
             target, accuracy.true_residual);
  if (!asked.fixed && left > 0.5)
    note_add("the residual meets the tolerance, but the error has not fallen: it is %.3g%% of its "
             "start; lower -ksp_rtol, or try another -ksp_norm_type",
             100 * left);
}
