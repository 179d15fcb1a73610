// The stages of a run, in the order in which main.c calls them.
#include "bench/benchmark.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/progress.h"
#include "base/stall.h"
#include "base/watch.h"
#include "bench/silent_errors.h"
#include "bench/timer.h"
#include "machine/host.h"

// The product is checked before and after the samples, on multiples of the test vector that no
// sample uses, so that an old y cannot pass.
static const double FIRST_CHECK_FACTOR = -2, LAST_CHECK_FACTOR = 4;

// A problem smaller than this many caches does not measure memory.
static const double LEAST_CACHES = 2;
// The ceiling is measured on the problem's own size, but needs no more than the larger of these.
static const double CEILING_BYTES = 1e9, CEILING_CACHES = 16;

Plan benchmark_plan(const Options *options, const Machine *machine) {
  Plan plan = plan_create(options, machine);
  plan_size(&plan, system_demand(options, machine->backend));

  if (!options->dry_run) {
    const RankCounts share = plan_counts(&plan, comm_team()->rank);
    plan_admit(&plan, &share);
  }
  return plan;
}

static double matrix_bytes(const Operator *op) {
  return op->diagonal_cost.stored_bytes + op->off_diagonal_cost.stored_bytes;
}

// What one rank sweeps in an iteration.
static double working_set_bytes(const Benchmark *benchmark) {
  int vectors = 2;
  if (!benchmark->options->matmult) vectors += benchmark->solver.method->work_vectors;

  const System *system = &benchmark->system;
  return matrix_bytes(&system->op) + (double)sizeof(double) * vectors * system->rows;
}

static void describe_halo(SetUp *set_up, const HaloPlan *halo) {
  const Group *team = comm_team();
  const int64_t value_bytes = sizeof(double);

  int64_t off_node = 0;
  for (int i = 0; i < halo->sends; i++)
    if (!comm_shares_node(halo->to[i].rank)) off_node += halo->to[i].count;

  set_up->messages = comm_sum_counts(team, halo->sends);
  set_up->message_bytes = comm_sum_counts(team, halo->send_count * value_bytes);
  set_up->off_node_bytes = comm_sum_counts(team, off_node * value_bytes);
  set_up->max_rank_neighbours = (int64_t)comm_max(team, halo->receives);
}

static void describe_system(Benchmark *benchmark) {
  const Group *team = comm_team();
  const System *system = &benchmark->system;
  SetUp *set_up = &benchmark->result.set_up;

  set_up->nonzeros = system->nonzeros;
  describe_halo(set_up, halo_plan(system->op.halo));
  set_up->matrix_bytes = comm_sum(team, matrix_bytes(&system->op));
  set_up->working_set_bytes = comm_sum(team, working_set_bytes(benchmark));
  set_up->cache_bytes = comm_sum(team, benchmark->machine->cache_bytes);

  if (set_up->working_set_bytes < LEAST_CACHES * set_up->cache_bytes)
    note_add("the problem (%.3g MB) fits largely in cache (%.3g MB), so these figures do not "
             "measure memory; use a larger one",
             set_up->working_set_bytes / 1e6, set_up->cache_bytes / 1e6);
}

static void create_solver(Benchmark *benchmark) {
  System *system = &benchmark->system;
  const SolverVectors vectors = {
      .x = system->x, .b = system->b, .diagonal = system_jacobi(system), .spare = system->y};
  solver_create(&benchmark->solver, &system->op, benchmark->options, vectors);
}

// The set-up shows no progress for long stretches, in which other ranks wait. So it may take this
// much longer than -stall_time: some tens of times what it should.
static double allowance_for_set_up(const Machine *machine, const Plan *plan) {
  // One rank may read or order the whole of a file. A device loads its libraries from a shared
  // disk.
  static const double STENCIL_SECONDS_PER_NONZERO = 3e-7, FILE_SECONDS_PER_NONZERO = 1e-5;
  static const double DEVICE_SECONDS = 20;

  const double nonzeros = (double)plan->nonzeros;
  const double for_matrix = plan_has_grid(plan)
                                ? STENCIL_SECONDS_PER_NONZERO * nonzeros / plan->ranks
                                : FILE_SECONDS_PER_NONZERO * nonzeros;
  return for_matrix + (machine->backend->on_device ? DEVICE_SECONDS : 0);
}

void benchmark_set_up(Benchmark *benchmark, const Options *options, const Machine *machine,
                      Plan *plan) {
  benchmark->options = options;
  benchmark->machine = machine;
  benchmark->result = (Result){.options = options, .machine = machine, .plan = plan};
  SetUp *set_up = &benchmark->result.set_up;
  set_up->rows = plan->partition.rows;
  progress_phase("set-up");
  stall_extend_limit(comm_max(comm_job(), allowance_for_set_up(machine, plan)));
  profilers_switch(machine->backend, false);

  EventLog log = {0};
  const double started = timer_start(machine->backend);
  events_start(&log);
  event_begin(EVENT_SET_UP);
  system_create(&benchmark->system, options, machine->backend, plan);
  if (!options->matmult) create_solver(benchmark);
  event_end(EVENT_SET_UP);
  events_stop();
  set_up->seconds = timer_stop(machine->backend, started);

  set_up->events = events_over_team(&log);
  set_up->layout_seconds = set_up->events.max.event[EVENT_MAT_CONVERT].seconds;
  describe_system(benchmark);
  verify_product(&benchmark->system, FIRST_CHECK_FACTOR, &benchmark->result.verdict);

  // Copies start together, so that what befalls them all falls in the same part of each one's run.
  comm_barrier(comm_job());
  set_up->finished = true;
  stall_extend_limit(0);
}

// How much longer than this copy another may take. One that is still sampling cannot be told from
// one that hangs.
static double allowance_for_other_copies(const Result *result) {
  // It may be so many times slower, also in the warm-up and the logged pass.
  enum { SLOWEST = 4, UNTIMED_SAMPLES = 2 };
  const Options *options = result->options;
  const Summary times = result_seconds(result);
  const double units = options->matmult ? (double)options->its : 1;
  const double least_run = times.median * units * (double)(options->repeat + UNTIMED_SAMPLES);

  // A suspension fills -min_time only for the copies that it finds within a sample.
  const double paused = fmax(times.mean - times.median, 0) * units * (double)result->samples.count;
  return (SLOWEST - 1) * least_run + fmin(paused, options->min_time);
}

// Nothing more is measured while another copy is being timed.
static void await_copies(Result *result) {
  result->samples.finished = true;

  stall_extend_limit(allowance_for_other_copies(result));
  watch_wait_for("the other copies");
  MPI_Barrier(comm_job()->comm);
  watch_go_on();
  stall_extend_limit(0);
}

Workload benchmark_workload(Benchmark *benchmark, KeepResult *keep) {
  return (Workload){.options = benchmark->options,
                    .machine = benchmark->machine,
                    .system = &benchmark->system,
                    .solver = benchmark->options->matmult ? NULL : &benchmark->solver,
                    .result = &benchmark->result,
                    .keep = keep};
}

void benchmark_sample(Benchmark *benchmark, KeepResult *keep) {
  const Options *options = benchmark->options;
  const Workload workload = benchmark_workload(benchmark, keep);

  samples_warm_up(&workload);
  samples_take(&workload);
  if (options->log_view.on || options->roofline) samples_log(&workload, options->log_view.on);

  if (options->per_node) await_copies(&benchmark->result);
}

void benchmark_take_down(Benchmark *benchmark) {
  if (!benchmark->options->matmult) solver_destroy(&benchmark->solver);
  system_destroy(&benchmark->system);
}

static Power power_over_job(Power own) {
  const Group *job = comm_job();
  Power total;
  total.joules = comm_sum(job, own.joules);
  total.mean_watts = comm_sum(job, own.mean_watts);
  total.peak_watts = comm_sum(job, own.peak_watts);

  const bool counters_move = total.joules > 0;
  if (counters_move) return total;
  return (Power){.joules = NAN, .mean_watts = NAN, .peak_watts = NAN};
}

void benchmark_conclude(Benchmark *benchmark) {
  const Machine *machine = benchmark->machine;
  Result *result = &benchmark->result;
  verify_product(&benchmark->system, LAST_CHECK_FACTOR, &result->verdict);

  // The ceiling's arrays take the place of the system, so they add nothing to the peak.
  const double enough = fmax(CEILING_BYTES, CEILING_CACHES * machine->cache_bytes);
  const double swept = fmin(working_set_bytes(benchmark), enough);
  benchmark_take_down(benchmark);
  memory_trim_heap();
  progress_phase("measuring bandwidth");
  if (benchmark->options->roofline)
    result->memory.ceiling = bandwidth_measure(machine->backend, swept);

  const double peak_bytes = host_peak_resident_bytes();
  result->memory.max_rank_peak_bytes = comm_max(comm_team(), peak_bytes);
  result->memory.total_peak_bytes = comm_sum(comm_team(), peak_bytes);
  result->samples.node_power = power_over_job(result->samples.node_power);
  result->samples.device_power = power_over_job(result->samples.device_power);
}

void benchmark_complete(Result *result) {
  result->samples.cpu_time = cpu_time_judge(result->samples.cpu_time, result->machine,
                                            result->options, result->diagnosis.waited_for_slow);
  if (comm_any(comm_job(), verdict_has_failed(&result->verdict)))
    verdict_fail(&result->verdict, "another rank failed validation");

  interrupt_lock();
  result->complete = true;
  interrupt_unlock();
  progress_clear();
}

void benchmark_destroy(Benchmark *benchmark) {
  Result *result = &benchmark->result;
  RELEASE(result->samples.seconds, result->samples.pc_seconds, result->samples.own);
  RELEASE(result->solve.history, result->diagnosis.copies, result->suspects.list);
  silent_errors_destroy(&result->screen, benchmark->machine->backend);
  unjudged_destroy(&result->diagnosis.unjudged);
}
