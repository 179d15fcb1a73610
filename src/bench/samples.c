#include "bench/samples.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/progress.h"
#include "base/watch.h"
#include "bench/silent_errors.h"
#include "bench/timer.h"

#include <inttypes.h>
#include <string.h>

enum { WARM_UP_PRODUCTS = 20, ROOFLINE_ITERATIONS = 10, ROLL_CALL_SECONDS = 60 };
enum { OWN_PRODUCTS = 3, KEEP_EVERY_SECONDS = 60 };

typedef struct {
  double seconds, pc_seconds;
  double own_seconds, bytes; // the first without the waits for other ranks
} Sample;

// This rank's times.
static Sample run_once(const Workload *workload, int64_t products, Trace *trace) {
  System *system = workload->system;
  Solver *solver = workload->solver;
  const Backend *backend = system->backend;
  const Product product = {.x = system->x, .y = system->y};
  const Work before = work_so_far();
  const double units = solver ? 1 : (double)products, waited = watch_waited_seconds();
  Sample sample = {0};
  trace_follow(trace);
  const double started = timer_start(backend);
  if (solver) {
    solver_set_up_preconditioner(solver);
    if (workload->result->options->split_ksp) sample.pc_seconds = timer_lap(backend, started);
    solver_solve(solver);
  }
  for (int64_t i = 0; !solver && i < products; i++) operator_multiply(&system->op, &product);
  sample.seconds = timer_lap(backend, started) / units;
  sample.own_seconds = sample.seconds - (watch_waited_seconds() - waited) / units;
  sample.bytes = work_since(before).amount[WORK_BYTES] / units + 1;
  // A reduction that reaches one rank wrong can stop it alone, and the others would wait for ever.
  if (solver && !comm_neighbour_arrives(ROLL_CALL_SECONDS + sample.seconds))
    error_abort(STATUS_INVALID,
                "validation FAILED: rank %d ended its solve (%s) while others went on; a reduction "
                "gave ranks different sums",
                comm_job()->rank, reason_name(solver->reduction.host->reason));
  return sample;
}

static Trace *trace_of(Result *result) { return result->screened ? &result->trace : NULL; }

static void end_trace(const Workload *workload) {
  const System *system = workload->system;
  Trace *trace = trace_of(workload->result);
  halo_trace_hashes(system->op.halo);
  if (trace) silent_errors_mark_answer(system, trace, workload->solver ? system->x : system->y);
  trace_follow(NULL);
}

static bool repeats_last_checked(const Result *result, const Solver *solver) {
  const Scalars *now = solver->reduction.host;
  const bool same = now->norms == result->solve.norms && now->energy == result->solve.energy &&
                    memcmp(solver->history, result->history,
                           sizeof(double) * (size_t)result->history_length) == 0;
  return comm_min(comm_team(), same) > 0;
}

// Each -matmult sample multiplies another vector than the last, so none can pass on old results.
static void prepare_product(const Workload *workload, int64_t sample) {
  workload->result->trace.sign = sample % 2 ? -1 : 1;
  verify_prepare_product(workload->system, workload->result->trace.sign);
}

static void check(const Workload *workload) {
  Result *result = workload->result;
  const Solver *solver = workload->solver;
  Verdict verdict = result->verdict;
  Accuracy accuracy = {0};
  if (solver)
    accuracy = verify_solve(workload->system, solver, &verdict);
  else
    verify_product_result(workload->system, result->trace.sign, &verdict);

  interrupt_lock();
  // The first solve to fail is the one to show.
  if (solver && !(result->history && result->verdict.failure[0])) {
    result->accuracy = accuracy;
    result->solve = *solver->reduction.host;
    result->history_length = min64(result->solve.norms, HISTORY_LIMIT);
    memory_release(result->history);
    result->history = ALLOCATE(double, result->history_length);
    memcpy(result->history, solver->history, sizeof(double) * (size_t)result->history_length);
  }
  result->verdict = verdict;
  interrupt_unlock();
}

static void print_norm(int iteration, double norm) {
  progress_clear();
  printf("%3d KSP Residual norm %14.12e\n", iteration, norm);
}

void samples_warm_up(const Workload *workload) {
  Result *result = workload->result;
  Solver *solver = workload->solver;
  progress_phase("warm-up");
  result->trace = (Trace){.departure = NO_DEPARTURE, .steps_repeat = !solver, .sign = 1};
  result->screened = silent_errors_can_screen(result);
  if (solver)
    solver->monitor =
        result->options->ksp_monitor && comm_job()->rank == 0 ? print_norm : progress_iteration;
  else
    prepare_product(workload, 0);

  const Work before = work_so_far();
  run_once(workload, WARM_UP_PRODUCTS, trace_of(result));
  const Work work = work_since(before);
  const double units = solver ? 1 : WARM_UP_PRODUCTS;
  result->flops = comm_sum(comm_team(), work.amount[WORK_FLOPS]) / units;
  result->bytes = comm_sum(comm_team(), work.amount[WORK_BYTES]) / units;
  result->repeatable = true;
  if (solver) solver->monitor = progress_iteration;
  end_trace(workload);
  check(workload);
}

static void record(Result *result, Sample sample, double ended) {
  comm_combine(comm_team(), MPI_MAX, &sample.seconds, 1);
  if (result->options->split_ksp) comm_combine(comm_team(), MPI_MAX, &sample.pc_seconds, 1);
  interrupt_lock();
  const int64_t count = result->sample_count;
  result->samples = memory_make_room(result->samples, count, sizeof(double));
  result->pc_samples = memory_make_room(result->pc_samples, count, sizeof(double));
  result->own = memory_make_room(result->own, count, sizeof(OwnTime));
  result->own[count] = (OwnTime){ended, sample.own_seconds};
  result->own_bytes = sample.bytes;
  result->samples[result->sample_count] = sample.seconds;
  result->pc_samples[result->sample_count++] = sample.pc_seconds;
  interrupt_unlock();
}

static double device_joules(const Machine *machine) {
  if (!machine->backend->energy_joules) return NAN;
  return machine->reads_meter ? machine->backend->energy_joules() : 0;
}

// One rank reads each node's counters and each device's.
typedef struct {
  EnergyMeter counters;
  EnergyUse node, device;
  CpuTime started;
} Meters;

// Returns the time that the sample filled.
static double take_sample(const Workload *workload, Meters *meters) {
  Result *result = workload->result;
  const Machine *machine = result->machine;
  const int64_t products = result->options->its;
  profilers_switch(machine->backend, true);
  energy_since_last(&meters->counters);
  const double device_before = device_joules(machine);
  const Sample sample = run_once(workload, products, trace_of(result));
  const double device = device_joules(machine) - device_before;
  const double node = energy_since_last(&meters->counters);
  profilers_switch(machine->backend, false);
  end_trace(workload);
  record(result, sample, clock_seconds() - meters->started.wall_seconds);
  const double seconds =
      result->samples[result->sample_count - 1] * (double)(workload->solver ? 1 : products);
  energy_use_add(&meters->node, node, seconds);
  energy_use_add(&meters->device, device, seconds);
  return seconds;
}

// A device works while its host waits, so its own time is taken apart from the sample: on a few
// products that do not overlap their halos, scaled to the sample's bytes.
static void time_device_alone(const Workload *workload, OwnTime *own) {
  const Result *result = workload->result;
  const Machine *machine = result->machine;
  System *system = workload->system;
  Operator op = system->op;
  op.overlap = OVERLAP_OFF;
  const Product product = {.x = system->x, .y = system->y};

  // The exchange shows a slow path to the host, but only if the waits in it can be taken out. Those
  // of NCCL cannot, and a shared device works for one rank while another waits.
  const bool exchanges =
      result->options->transport != TRANSPORT_NCCL && !machine->devices_are_shared;
  const double started = timer_start(op.backend), waited = watch_waited_seconds();
  for (int i = 0; i < OWN_PRODUCTS; i++)
    (exchanges ? operator_multiply : operator_compute_only)(&op, &product);
  const double seconds = timer_lap(op.backend, started) - (watch_waited_seconds() - waited);
  const double bytes =
      OWN_PRODUCTS * (op.diagonal_cost.moved_bytes + op.off_diagonal_cost.moved_bytes) + 1;

  // Ranks take turns on a shared device, so only the time until the last has finished says
  // anything.
  const double device_seconds = comm_max(&machine->on_same_device, seconds);
  const double device_bytes = comm_sum(&machine->on_same_device, bytes);
  own->seconds = device_seconds * result->own_bytes / device_bytes;
}

static void screen_last_sample(const Workload *workload) {
  Result *result = workload->result;
  const int64_t last = result->sample_count - 1;
  if (result->screened &&
      silent_errors_find(result, sample_start(result, last), "in the warm-up", &result->suspects)) {
    silent_errors_fail(result);
    result->screened = false; // the first fault tells who; later ones may be its echoes
  }
  if (result->machine->backend->on_device && comm_team()->size > 1 && !result->options->per_node)
    time_device_alone(workload, &result->own[last]);
}

void samples_take(const Workload *workload) {
  Result *result = workload->result;
  const Options *options = result->options;
  Meters meters = {0};
  if (comm_node()->rank == 0) {
    energy_open(&meters.counters, "/sys");
    result->energy_source = meters.counters.source;
    if (!meters.counters.source) meters.node.joules = NAN;
  }
  meters.started = cpu_time_now();
  double filled = 0, keep_at = options->per_node ? 0 : 1;
  for (bool more = true; more;) {
    if (options->min_time > 0)
      progress_phase("sample %" PRId64 ", %.0f of %.0f s", result->sample_count + 1, filled,
                     options->min_time);
    else
      progress_phase("sample %" PRId64 " of %" PRId64, result->sample_count + 1, options->repeat);
    if (!workload->solver) prepare_product(workload, result->sample_count + 1);
    filled += take_sample(workload, &meters);
    more = result->sample_count < options->repeat ||
           (filled < options->min_time && result->sample_count < MAX_SAMPLES &&
            !result->verdict.failure[0]);
    // A solve whose every norm matches a checked one needs no check of its own.
    const bool repeats = workload->solver && repeats_last_checked(result, workload->solver);
    if (workload->solver && !repeats) result->repeatable = false;
    if (!repeats || !more) check(workload);
    screen_last_sample(workload);
    const double elapsed = sample_start(result, result->sample_count);
    if (!workload->keep || !more || elapsed < keep_at) continue;
    workload->keep(result);
    keep_at = elapsed + fmin(fmax(elapsed / 4, 0.5), KEEP_EVERY_SECONDS);
  }
  result->node_power = energy_use_power(&meters.node);
  result->device_power = energy_use_power(&meters.device);
  // A device's host threads have nothing to do.
  const Machine *machine = result->machine;
  result->cpu_time =
      cpu_time_since(meters.started, machine->backend->on_device ? 1 : machine->own.threads);
  if (workload->solver)
    verify_remark(workload->system, workload->solver, &result->verdict, result->accuracy);
  if (filled < options->min_time && result->sample_count == MAX_SAMPLES)
    note_add("sampling stopped at the limit of %d samples, after %.3g of -min_time's seconds",
             MAX_SAMPLES, filled);
}

EventTotals events_over_team(const EventLog *log) {
  EventTotals totals = {*log, *log, *log};
  const int doubles = sizeof *log / sizeof(double);
  comm_combine(comm_team(), MPI_SUM, (double *)&totals.sum, doubles);
  comm_combine(comm_team(), MPI_MIN, (double *)&totals.min, doubles);
  comm_combine(comm_team(), MPI_MAX, (double *)&totals.max, doubles);
  return totals;
}

void samples_log(const Workload *workload) {
  Result *result = workload->result;
  Solver *solver = workload->solver;
  const bool whole = result->options->log_view.on;
  progress_phase("logging events");
  const int max_iterations = solver ? solver->initial.max_iterations : 0;
  if (solver && !whole)
    solver->initial.max_iterations = (int)min64(max_iterations, ROOFLINE_ITERATIONS);
  EventLog log = {0};
  timer_start(workload->system->backend); // so that the log does not open with a long wait
  events_start(&log);
  const Sample sample =
      run_once(workload, whole ? result->options->its : ROOFLINE_ITERATIONS, NULL);
  events_stop();
  if (solver) solver->initial.max_iterations = max_iterations;
  result->logged_seconds = comm_max(comm_team(), sample.seconds);
  result->events = events_over_team(&log);
}
