// The timed part of a run: a warm-up, the samples with their checks, and a pass for the event log.
#include "bench/samples.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/progress.h"
#include "base/stall.h"
#include "base/watch.h"
#include "bench/silent_errors.h"
#include "bench/timer.h"

#include <inttypes.h>
#include <string.h>

// Enough to load a device's kernels and settle its clocks.
enum { WARM_UP_PRODUCTS = 20 };
// Enough for the roofline's shares of time.
enum { ROOFLINE_ITERATIONS = 10 };
// With which a device is timed alone.
enum { OWN_PRODUCTS = 3 };
// How much longer than its own solve a rank waits for its neighbour's to end.
enum { ROLL_CALL_SECONDS = 60 };

// This rank's figures for one solve, or for one of a sample's products.
typedef struct {
  double seconds, pc_seconds;
  double own_seconds; // without the waits for other ranks
  double bytes;
} Sample;

// A reduction that reaches one rank wrong can stop it alone, and the others would wait for ever.
static void require_all_stopped(const Solver *solver, double solve_seconds) {
  if (!comm_neighbour_arrives(ROLL_CALL_SECONDS + solve_seconds))
    error_abort(STATUS_INVALID,
                "validation FAILED: rank %d ended its solve (%s) while others went on; a reduction "
                "gave ranks different sums",
                comm_job()->rank, reason_name(solver->reduction.host->reason));
}

// How many solves or products a run of `products` stands for.
static double units_of(const Workload *workload, int64_t products) {
  return workload->solver ? 1 : (double)products;
}

// One solve or, under -matmult, so many products.
static Sample run_once(const Workload *workload, int64_t products) {
  System *system = workload->system;
  Solver *solver = workload->solver;
  const Backend *backend = system->backend;
  const Work work_before = work_so_far();
  const double waited_before = watch_waited_seconds();
  Sample sample = {0};

  const double started = timer_start(backend);
  if (solver) {
    solver_set_up_preconditioner(solver);
    if (workload->options->split_ksp) sample.pc_seconds = timer_lap(backend, started);
    solver_solve(solver);
  } else {
    const Product product = {.x = system->x, .y = system->y};
    for (int64_t i = 0; i < products; i++) {
      operator_multiply(&system->op, &product);
      silent_errors_after_product(&workload->result->screen, system);
    }
  }
  const double seconds = timer_lap(backend, started);

  const double units = units_of(workload, products);
  sample.seconds = seconds / units;
  sample.own_seconds = sample.seconds - (watch_waited_seconds() - waited_before) / units;
  sample.bytes = work_since(work_before).amount[WORK_BYTES] / units + 1; // never 0, to divide by

  if (solver) require_all_stopped(solver, seconds);
  return sample;
}

// The vector that a sample leaves its answer in.
static double *answer_of(const Workload *workload) {
  return workload->solver ? workload->system->x : workload->system->y;
}

// Each -matmult sample multiplies another vector than the last, so none can pass on old results.
static void prepare_product(const Workload *workload, int64_t sample) {
  Trace *trace = &workload->result->screen.trace;
  trace->sign = sample % 2 ? -1 : 1;
  verify_prepare_product(workload->system, trace->sign);
}

static void keep_solve(CheckedSolve *kept, const Solver *solver, Accuracy accuracy) {
  kept->accuracy = accuracy;
  kept->scalars = *solver->reduction.host;

  memory_release(kept->history);
  kept->history_length = min64(kept->scalars.norms, HISTORY_LIMIT);
  kept->history = ALLOCATE(double, kept->history_length);
  memcpy(kept->history, solver->history, sizeof(double) * (size_t)kept->history_length);
}

// The checks wait for other ranks, so they work on a copy of the verdict, outside the lock.
static void verify_last_run(const Workload *workload) {
  Result *result = workload->result;
  const Solver *solver = workload->solver;
  Verdict verdict = result->verdict;
  Accuracy accuracy = {0};
  if (solver)
    accuracy = verify_solve(workload->system, solver, &verdict);
  else
    verify_product_result(workload->system, result->screen.trace.sign, &verdict);

  // The first solve to fail is the one to show.
  const bool holds_failed_solve = result->solve.history && verdict_has_failed(&result->verdict);
  interrupt_lock();
  if (solver && !holds_failed_solve) keep_solve(&result->solve, solver, accuracy);
  result->verdict = verdict;
  interrupt_unlock();
}

static bool repeats_checked_solve(const CheckedSolve *checked, const Solver *solver) {
  const Scalars *now = solver->reduction.host;
  const size_t history_bytes = sizeof(double) * (size_t)checked->history_length;
  const bool same = now->norms == checked->scalars.norms &&
                    now->energy == checked->scalars.energy &&
                    memcmp(solver->history, checked->history, history_bytes) == 0;
  return !comm_any(comm_team(), !same);
}

static void print_norm(int iteration, double norm) {
  progress_clear();
  printf("%3d KSP Residual norm %14.12e\n", iteration, norm);
}

void samples_warm_up(const Workload *workload) {
  Result *result = workload->result;
  Solver *solver = workload->solver;
  progress_phase("warm-up");
  silent_errors_prepare(result, workload->system);
  if (solver) {
    const bool prints_norms = workload->options->ksp_monitor && comm_job()->rank == 0;
    solver->monitor = prints_norms ? print_norm : progress_iteration;
  } else {
    prepare_product(workload, 0);
  }

  const Work before = work_so_far();
  silent_errors_begin_trace(&result->screen);
  run_once(workload, WARM_UP_PRODUCTS);
  const Work work = work_since(before);

  const double units = units_of(workload, WARM_UP_PRODUCTS);
  result->samples.flops = comm_sum(comm_team(), work.amount[WORK_FLOPS]) / units;
  result->samples.bytes = comm_sum(comm_team(), work.amount[WORK_BYTES]) / units;
  result->solve.repeatable = true;
  if (solver) solver->monitor = progress_iteration;

  silent_errors_end_trace(&result->screen, workload->system, answer_of(workload));
  verify_last_run(workload);
}

// Returns the sample's seconds on the slowest rank.
static double record(const Workload *workload, Sample sample, double ended) {
  const double seconds = comm_max(comm_team(), sample.seconds);
  const double pc_seconds =
      workload->options->split_ksp ? comm_max(comm_team(), sample.pc_seconds) : 0;

  Samples *samples = &workload->result->samples;
  const int64_t at = samples->count;
  interrupt_lock();
  samples->seconds = memory_make_room(samples->seconds, at, sizeof(double));
  samples->pc_seconds = memory_make_room(samples->pc_seconds, at, sizeof(double));
  samples->own = memory_make_room(samples->own, at, sizeof(OwnTime));
  samples->seconds[at] = seconds;
  samples->pc_seconds[at] = pc_seconds;
  samples->own[at] =
      (OwnTime){.ended = ended, .seconds = sample.own_seconds, .pauses = stall_pauses()};
  samples->own_bytes = sample.bytes;
  samples->own_boundary_bytes = workload->system->op.off_diagonal_cost.moved_bytes;
  samples->own_stretches = (double)halo_plan(workload->system->op.halo)->stretches;
  samples->count++;
  interrupt_unlock();
  return seconds;
}

// What is metered during the samples. One rank reads each node's counters, and one each device's.
typedef struct {
  EnergyMeter counters;
  EnergyUse node, device;
  CpuTime started;
} Meters;

static void meters_start(Meters *meters, Samples *samples) {
  *meters = (Meters){0};
  if (comm_node()->rank == 0) {
    energy_open(&meters->counters, "/sys");
    samples->energy_source = meters->counters.source;
    if (!meters->counters.source) meters->node.joules = NAN;
  }
  meters->started = cpu_time_now();
}

static void meters_stop(const Meters *meters, const Machine *machine, Samples *samples) {
  samples->node_power = energy_use_power(&meters->node);
  samples->device_power = energy_use_power(&meters->device);

  // A device's host threads have nothing to do.
  const int working_threads = machine->backend->on_device ? 1 : machine->own.threads;
  samples->cpu_time = cpu_time_since(meters->started, working_threads);
}

static double device_joules(const Machine *machine) {
  if (!machine->backend->energy_joules) return NAN;
  return machine->reads_meter ? machine->backend->energy_joules() : 0;
}

// Returns the time that the sample filled.
static double take_sample(const Workload *workload, Meters *meters) {
  const Machine *machine = workload->machine;
  Screen *screen = &workload->result->screen;
  const int64_t products = workload->options->its;
  if (!workload->solver) prepare_product(workload, workload->result->samples.count + 1);
  silent_errors_begin_trace(screen);

  profilers_switch(machine->backend, true);
  energy_since_last(&meters->counters);
  const double device_before = device_joules(machine);
  const Sample sample = run_once(workload, products);
  const double device_used = device_joules(machine) - device_before;
  const double node_used = energy_since_last(&meters->counters);
  profilers_switch(machine->backend, false);

  silent_errors_end_trace(screen, workload->system, answer_of(workload));
  const double ended = clock_seconds() - meters->started.wall_seconds;
  const double filled = record(workload, sample, ended) * units_of(workload, products);
  energy_use_add(&meters->node, node_used, filled);
  energy_use_add(&meters->device, device_used, filled);
  return filled;
}

// A device works while its host waits, so its own time is taken apart from the sample: on a few
// products that do not overlap their halos. Returns the seconds for each byte moved.
static double time_device_alone(const Workload *workload) {
  const Machine *machine = workload->machine;
  System *system = workload->system;
  Operator op = system->op;
  op.overlap = OVERLAP_OFF;
  const Product product = {.x = system->x, .y = system->y};

  // The exchange shows a slow path to the host, but only if the waits in it can be taken out. Those
  // of NCCL cannot, and a shared device works for one rank while another waits.
  const bool exchanges =
      workload->options->transport != TRANSPORT_NCCL && !machine->devices_are_shared;

  const double started = timer_start(op.backend);
  const double waited_before = watch_waited_seconds();
  for (int i = 0; i < OWN_PRODUCTS; i++) {
    if (exchanges)
      operator_multiply(&op, &product);
    else
      operator_compute_only(&op, &product);
  }
  const double seconds = timer_lap(op.backend, started) - (watch_waited_seconds() - waited_before);
  const double bytes =
      OWN_PRODUCTS * (op.diagonal_cost.moved_bytes + op.off_diagonal_cost.moved_bytes) + 1;

  // Ranks take turns on a shared device, so only the time until the last has finished says
  // anything.
  const double device_seconds = comm_max(&machine->on_same_device, seconds);
  return device_seconds / comm_sum(&machine->on_same_device, bytes);
}

static void examine_sample(const Workload *workload, bool is_last) {
  Result *result = workload->result;
  Samples *samples = &result->samples;

  // A solve whose every norm matches a checked one needs no check of its own.
  bool repeats = false;
  if (workload->solver) {
    repeats = repeats_checked_solve(&result->solve, workload->solver);
    if (!repeats) result->solve.repeatable = false;
  }
  if (!repeats || is_last) verify_last_run(workload);

  silent_errors_examine_sample(result, &workload->system->op);

  const bool coupled = comm_team()->size > 1 && !workload->options->per_node;
  if (coupled && workload->machine->backend->on_device)
    samples->own[samples->count - 1].seconds = time_device_alone(workload) * samples->own_bytes;
}

static bool needs_more(const Workload *workload, double filled) {
  const Result *result = workload->result;
  if (result->samples.count < workload->options->repeat) return true;
  if (verdict_has_failed(&result->verdict)) return false;
  return filled < workload->options->min_time && result->samples.count < MAX_SAMPLES;
}

static void show_progress(const Workload *workload, double filled) {
  const Options *options = workload->options;
  const int64_t number = workload->result->samples.count + 1;
  if (options->min_time > 0)
    progress_phase("sample %" PRId64 ", %.0f of %.0f s", number, filled, options->min_time);
  else
    progress_phase("sample %" PRId64 " of %" PRId64, number, options->repeat);
}

// When the result is next to be kept, in seconds of sampling.
static double next_time_to_keep(const Workload *workload, double elapsed) {
  // A coupled run has one file, which is renewed each time the run has grown by a quarter.
  static const double SHORTEST_GAP = 0.5, LONGEST_GAP = 60;
  const Options *options = workload->options;
  if (!options->per_node) return elapsed + fmin(fmax(elapsed / 4, SHORTEST_GAP), LONGEST_GAP);

  // Thousands of copies must not load the file system. Each writes after its first sample and, if
  // the run is long, after each third of it.
  static const double SHORTEST_THIRD = 20;
  const double by_samples =
      elapsed / (double)workload->result->samples.count * (double)options->repeat;
  const double third = fmax(options->min_time, by_samples) / 3;
  if (third < SHORTEST_THIRD || elapsed >= 2 * third) return INFINITY;
  return elapsed < third ? third : 2 * third;
}

void samples_take(const Workload *workload) {
  const Options *options = workload->options;
  Result *result = workload->result;
  Samples *samples = &result->samples;
  Meters meters;
  meters_start(&meters, samples);

  double filled = 0;
  double keep_at = options->per_node ? 0 : 1; // a coupled run of under a second writes only once
  bool more = true;
  while (more) {
    show_progress(workload, filled);
    filled += take_sample(workload, &meters);
    more = needs_more(workload, filled);
    examine_sample(workload, !more);

    const double elapsed = sample_start(result, samples->count);
    if (workload->keep && more && elapsed >= keep_at) {
      workload->keep(result);
      keep_at = next_time_to_keep(workload, elapsed);
    }
  }
  meters_stop(&meters, workload->machine, samples);

  if (workload->solver)
    verify_remark(workload->system, workload->solver, &result->verdict, result->solve.accuracy);
  if (filled < options->min_time && samples->count == MAX_SAMPLES)
    note_add("sampling stopped at the limit of %d samples, after %.3g of -min_time's seconds",
             MAX_SAMPLES, filled);
}

EventTotals events_over_team(const EventLog *log) {
  EventTotals totals = {.sum = *log, .min = *log, .max = *log};
  const int doubles = sizeof *log / sizeof(double);
  comm_combine(comm_team(), MPI_SUM, (double *)&totals.sum, doubles);
  comm_combine(comm_team(), MPI_MIN, (double *)&totals.min, doubles);
  comm_combine(comm_team(), MPI_MAX, (double *)&totals.max, doubles);
  return totals;
}

void samples_log(const Workload *workload, bool whole) {
  Solver *solver = workload->solver;
  progress_phase("logging events");
  const int full_length = solver ? solver->initial.max_iterations : 0;
  if (solver && !whole)
    solver->initial.max_iterations = (int)min64(full_length, ROOFLINE_ITERATIONS);

  EventLog log = {0};
  timer_start(workload->system->backend); // so that the log does not open with a long wait
  events_start(&log);
  const Sample sample = run_once(workload, whole ? workload->options->its : ROOFLINE_ITERATIONS);
  events_stop();

  if (solver) solver->initial.max_iterations = full_length;
  workload->result->log.seconds = comm_max(comm_team(), sample.seconds);
  workload->result->log.events = events_over_team(&log);
}
