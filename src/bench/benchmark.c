#include "bench/benchmark.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/progress.h"
#include "base/stall.h"
#include "base/watch.h"
#include "bench/timer.h"
#include "machine/host.h"

static double matrix_bytes(const Operator *op) {
  return op->diagonal_cost.stored_bytes + op->off_diagonal_cost.stored_bytes;
}

// What one rank sweeps in an iteration.
static double working_set_bytes(const Benchmark *benchmark) {
  const Options *options = benchmark->result.options;
  const int vectors = 2 + (options->matmult ? 0 : benchmark->solver.method->work_vectors);
  return matrix_bytes(&benchmark->system.op) + 8.0 * vectors * benchmark->system.rows;
}

static void describe_system(Benchmark *benchmark) {
  Result *result = &benchmark->result;
  const Group *team = comm_team();
  const HaloPlan *halo = halo_plan(benchmark->system.op.halo);
  result->nonzeros = benchmark->system.nonzeros;
  result->messages = comm_sum_counts(team, halo->sends);
  result->message_bytes = comm_sum_counts(team, halo->send_count * (int64_t)sizeof(double));
  int64_t off_node = 0;
  for (int i = 0; i < halo->sends; i++)
    off_node += comm_shares_node(halo->to[i].rank) ? 0 : halo->to[i].count;
  result->off_node_bytes = comm_sum_counts(team, off_node * (int64_t)sizeof(double));
  result->max_rank_neighbours = (int64_t)comm_max(team, halo->receives);
  result->matrix_bytes = comm_sum(team, matrix_bytes(&benchmark->system.op));
  result->working_set_bytes = comm_sum(team, working_set_bytes(benchmark));
  result->cache_bytes = comm_sum(team, result->machine->cache_bytes);
  if (result->working_set_bytes < 2 * result->cache_bytes)
    note_add("the problem (%.3g MB) fits largely in cache (%.3g MB), so these figures do not "
             "measure memory; use a larger one",
             result->working_set_bytes / 1e6, result->cache_bytes / 1e6);
}

void benchmark_plan(Plan *plan) {
  plan_size(plan, system_demand(plan->options, plan->machine->backend));
  if (plan->options->dry_run) return;
  const RankCounts share = plan_counts(plan, comm_team()->rank);
  plan_admit(plan, &share);
}

void benchmark_set_up(Benchmark *benchmark, Plan *plan) {
  const Options *options = plan->options;
  const Machine *machine = plan->machine;
  Result *result = &benchmark->result;
  System *system = &benchmark->system;
  *result = (Result){options, machine, plan, .rows = plan->partition.rows};
  progress_phase("set-up");
  profilers_switch(machine->backend, false);
  EventLog log = {0};
  const double started = timer_start(machine->backend);
  events_start(&log);
  event_begin(EVENT_SET_UP);
  system_create(system, plan);
  if (!options->matmult)
    solver_create(
        &benchmark->solver, &system->op, options,
        (SolverVectors){
            .x = system->x, .b = system->b, .diagonal = system_jacobi(system), .spare = system->y});
  event_end(EVENT_SET_UP);
  events_stop();
  result->set_up_seconds = timer_stop(machine->backend, started);
  result->set_up_events = events_over_team(&log);
  result->layout_seconds = result->set_up_events.max.event[EVENT_MAT_CONVERT].seconds;
  describe_system(benchmark);
  verify_product(system, -2, &result->verdict);
}

// Nothing more is measured while another copy is being timed. One that is still sampling cannot be
// told from one that hangs, so it may be up to LATE times slower than this one.
static void await_copies(Result *result, void (*keep)(const Result *result)) {
  enum { LATE = 4, UNTIMED_SAMPLES = 2 };
  const Options *options = result->options;
  const Summary times = result_seconds(result);
  const double units = (double)(options->matmult ? options->its : 1);
  // A suspension fills -min_time only for the copies that it finds within a sample.
  const double paused = fmax(times.mean - times.median, 0) * units * (double)result->sample_count;
  result->sampled = true;
  if (keep) keep(result);
  stall_extend_limit((LATE - 1) * times.median * units *
                         (double)(options->repeat + UNTIMED_SAMPLES) +
                     fmin(paused, options->min_time));
  watch_wait_for("the other copies");
  MPI_Barrier(comm_job()->comm);
  watch_go_on();
  stall_extend_limit(0);
}

void benchmark_sample(Benchmark *benchmark, void (*keep)(const Result *result)) {
  const Options *options = benchmark->result.options;
  const Workload workload = {&benchmark->result, &benchmark->system,
                             options->matmult ? NULL : &benchmark->solver, keep};
  if (keep && options->per_node) keep(&benchmark->result);
  samples_warm_up(&workload);
  samples_take(&workload);
  if (options->log_view.on || options->roofline) samples_log(&workload);
  if (options->per_node) await_copies(&benchmark->result, keep);
}

void benchmark_take_down(Benchmark *benchmark) {
  if (!benchmark->result.options->matmult) solver_destroy(&benchmark->solver);
  system_destroy(&benchmark->system);
}

static Power power_over_job(Power own) {
  const Group *job = comm_job();
  const Power total = {comm_sum(job, own.joules), comm_sum(job, own.mean_watts),
                       comm_sum(job, own.peak_watts)};
  return total.joules > 0 ? total : (Power){NAN, NAN, NAN}; // no counter that moves
}

void benchmark_conclude(Benchmark *benchmark) {
  Result *result = &benchmark->result;
  const Machine *machine = result->machine;
  verify_product(&benchmark->system, 4, &result->verdict);
  // The ceiling's arrays take the place of the system, so they add nothing to the peak.
  const double swept = fmin(working_set_bytes(benchmark), fmax(1e9, 16 * machine->cache_bytes));
  benchmark_take_down(benchmark);
  memory_trim_heap();
  progress_phase("measuring bandwidth");
  if (result->options->roofline) result->ceiling = bandwidth_measure(machine->backend, swept);

  const double peak_bytes = host_peak_resident_bytes();
  result->max_rank_peak_bytes = comm_max(comm_team(), peak_bytes);
  result->total_peak_bytes = comm_sum(comm_team(), peak_bytes);
  result->node_power = power_over_job(result->node_power);
  result->device_power = power_over_job(result->device_power);
}

void benchmark_complete(Result *result) {
  result->cpu_time =
      cpu_time_judge(result->cpu_time, result->machine, result->options, result->waited_for_slow);
  if (comm_max(comm_job(), result->verdict.failure[0] != '\0') > 0)
    verdict_fail(&result->verdict, "another rank failed validation");
  interrupt_lock();
  result->complete = true;
  interrupt_unlock();
  progress_clear();
}

void benchmark_destroy(Benchmark *benchmark) {
  Result *result = &benchmark->result;
  RELEASE(result->history, result->samples, result->pc_samples, result->copies, result->own,
          result->trace.marks, result->suspects.list);
}
