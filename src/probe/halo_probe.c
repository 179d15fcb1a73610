// The chosen problem's own communication: its halo exchange and CG's reductions, each timed alone
// through the solver's code, beside a validated solve and the kernels' share of it.
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/order.h"
#include "bench/benchmark.h"
#include "bench/timer.h"
#include "probe/state.h"

#include <stdlib.h>

static System *system_of(const Trial *t) { return &((Benchmark *)t->context)->system; }
static Reduction *reduction_of(const Trial *t) {
  return &((Benchmark *)t->context)->solver.reduction;
}
static Product product_of(const System *system) {
  return (Product){.x = system->x, .y = system->y};
}

static void drain(Trial *t) { timer_lap(system_of(t)->op.backend, 0); }

// Successive batches differ, so that ghosts left from the last one show.
static double factor_of(const Trial *t) { return t->batch % 2 ? 2 : -1; }

static void prepare_exchange(Trial *t, int64_t steps) {
  (void)steps;
  verify_prepare_product(system_of(t), factor_of(t));
}

static void exchange(Trial *t) {
  const Product product = product_of(system_of(t));
  operator_exchange_only(&system_of(t)->op, &product);
}

static void check_exchange(Trial *t) {
  const Product product = product_of(system_of(t));
  operator_compute_only(&system_of(t)->op, &product);
  verify_product_result(system_of(t), factor_of(t), t->verdict);
}

// The sums are reduced in place, so only zeros can be reduced again and again.
static void prepare_reduction(Trial *t, int64_t steps) {
  (void)steps;
  reduction_reset(reduction_of(t), &(Scalars){0});
}

static int sums_of(const Trial *t) { return t->bytes / (int)sizeof(double); }

static void reduce(Trial *t) {
  if (t->options->ksp_type == KSP_PIPECG) {
    reduction_begin(reduction_of(t));
    reduction_end(reduction_of(t), 0);
  } else {
    reduction_run(reduction_of(t), 0, sums_of(t), 0);
  }
}

static void check_reduction(Trial *t) {
  Reduction *reduction = reduction_of(t);
  const double ranks = t->job.size;
  Scalars terms = {0};
  for (int i = 0; i < SUM_COUNT; i++) terms.sum[i] = terms.own[i] = (i + 1.0) * (t->job.rank + 1);
  reduction_reset(reduction, &terms);
  reduce(t);
  reduction_fetch(reduction);
  for (int i = 0; i < sums_of(t); i++)
    if (reduction->host->sum[i] != (i + 1) * ranks * (ranks + 1) / 2)
      verdict_fail(t->verdict, "corrupted payload: a reduction of %d bytes is wrong on rank %d",
                   t->bytes, t->job.rank);
}

static int sums_a_reduction(const Options *options) {
  if (options->ksp_type == KSP_PIPECG || options->ksp_cg_single_reduction) return SUMS_TO_CURVATURE;
  return options->tier == TIER_BASELINE ? 1 : SUM_COUNT;
}

static void list_message_sizes(HaloProfile *profile, const HaloPlan *plan) {
  const Group *job = comm_job();
  const int most = (int)comm_max(job, plan->sends);
  int *own = ALLOCATE(int, most);
  for (int i = 0; i < plan->sends; i++) own[i] = plan->to[i].count;
  int *all = comm_gather(job, own, sizeof(int) * (size_t)most);
  if (all) {
    const size_t length = (size_t)most * (size_t)job->size;
    qsort(all, length, sizeof(int), ascending_int32);
    profile->sizes = ALLOCATE(MessageSize, profile->messages);
    for (size_t i = 0; i < length; i++) {
      if (all[i] == 0) continue;
      if (i == 0 || all[i] != all[i - 1])
        profile->sizes[profile->size_count++].bytes = all[i] * (int64_t)sizeof(double);
      profile->sizes[profile->size_count - 1].count++;
    }
  }
  RELEASE(own, all);
}

// Adds a row, and returns its time on rank 0. Returns NaN on all ranks if a check failed.
static double measure(ProbeRun *run, const Pattern *pattern, Benchmark *benchmark, int bytes) {
  const bool on_device = run->result.machine->backend->on_device;
  Route route = {on_device, on_device, on_device ? run->options->transport : TRANSPORT_STAGED};
  Trial trial = trial_describe(&run->result, pattern, route);
  trial.context = benchmark;
  if (!trial_measure(&trial, &(SizeList){1, {bytes}}, &run->result)) return NAN;
  if (trial.job.rank != 0) return 0;
  ProbeRow *row = &run->result.rows[run->result.row_count - 1];
  if (pattern->step == exchange && benchmark->result.set_up.messages)
    row->mb_per_s = (double)benchmark->result.set_up.message_bytes / row->time;
  return row->time;
}

static double kernel_seconds(const EventTotals *events, int ranks) {
  double seconds = 0;
  for (EventId id = 0; id < EVENT_COUNT; id++)
    if (event_is_kernel(id)) seconds += events->sum.event[id].seconds / ranks;
  // A baseline dot product's event includes its reduction.
  const EventRecord *sum = events->sum.event;
  const double nested = sum[EVENT_VEC_TDOT].work.amount[WORK_REDUCTIONS] +
                        sum[EVENT_VEC_NORM].work.amount[WORK_REDUCTIONS];
  return nested > 0 ? seconds - sum[EVENT_REDUCE].seconds / ranks : seconds;
}

static const char *largest_part(const HaloProfile *profile) {
  const double messages = fmax(profile->halo, profile->reductions);
  if (profile->waiting > fmax(profile->memory, messages)) return "waiting";
  if (profile->memory >= messages) return "memory";
  return profile->halo >= profile->reductions ? "halo" : "reductions";
}

static void profile_iteration(ProbeRun *run, const Probe *probe, Benchmark *benchmark) {
  const Options *options = run->options;
  const Result *solved = &benchmark->result;
  HaloProfile profile = {true,
                         solved->set_up.rows,
                         solved->set_up.nonzeros,
                         solved->set_up.messages,
                         solved->set_up.message_bytes,
                         .max_rank_neighbours = solved->set_up.max_rank_neighbours};
  const int mean_message =
      (int)min64(solved->set_up.message_bytes / max64(solved->set_up.messages, 1), INT32_MAX);
  const double exchange_time = measure(run, &probe->patterns[0], benchmark, mean_message);
  double reduction_time = 0;
  if (!options->matmult && !isnan(exchange_time))
    reduction_time = measure(run, &probe->patterns[1], benchmark,
                             sums_a_reduction(options) * (int)sizeof(double));
  if (isnan(exchange_time + reduction_time)) return;

  // The start of a solve is spread over its iterations.
  const EventLog *logged = &solved->log.events.max;
  const double steps =
      (double)(options->matmult ? options->its : max64(solved->solve.scalars.iterations, 1));
  profile.iteration = MICROSECONDS * result_seconds(solved).median / (options->matmult ? 1 : steps);
  profile.memory = MICROSECONDS * kernel_seconds(&solved->log.events, run->result.ranks) / steps;
  profile.halo = exchange_time * logged->event[EVENT_MAT_MULT].count / steps;
  profile.reductions = reduction_time * logged->whole.work.amount[WORK_REDUCTIONS] / steps;
  profile.waiting = profile.iteration - profile.memory - profile.halo - profile.reductions;
  profile.bound = largest_part(&profile);
  list_message_sizes(&profile, halo_plan(benchmark->system.op.halo));
  interrupt_lock();
  run->result.halo = profile;
  interrupt_unlock();
}

// Only a whole set-up shows whether a file is good, and no other probe may have run by then.
static void admit(ProbeRun *run, const Probe *probe) {
  const Machine *machine = run->result.machine;
  const Plan unsized = run->plan;
  run->plan = benchmark_plan(run->options, machine);
  run->plan.probes = unsized.probes;
  if (!run->options->f[0] || run->probes[0] == probe) return;
  static Benchmark rehearsal;
  Plan plan = run->plan;
  benchmark_set_up(&rehearsal, run->options, machine, &plan);
  benchmark_take_down(&rehearsal);
}

// The probe asks for a run of its own, which logs a whole solve and measures nothing else.
static void drive(ProbeRun *run, const Probe *probe) {
  static Benchmark benchmark;
  static Options options;
  static Plan plan;
  options = *run->options;
  options.log_view.on = true;
  options.log_sync = options.measure_overlap = options.roofline = false;
  plan = run->plan;
  benchmark_set_up(&benchmark, &options, run->result.machine, &plan);
  run->plan.format = plan.format;
  benchmark_sample(&benchmark, NULL);
  run->result.verdict = benchmark.result.verdict;
  profile_iteration(run, probe, &benchmark);
  benchmark_conclude(&benchmark);
  benchmark_complete(&benchmark.result);
  if (!result_is_valid(&benchmark.result))
    verdict_fail(&run->result.verdict, "%s", benchmark.result.verdict.failure);
  benchmark_destroy(&benchmark);
}

const Probe halo_probes[] = {
    {"halo",
     "the solver's own exchange (packing included) and reductions, each alone; t is per call, on "
     "the slowest rank; for the exchange S is the mean message, and bandwidth is all ranks' "
     "bytes/t",
     .patterns = {{"exchange", exchange, .over = OVER_RANKS_SLOWEST, .finish = drain,
                   .prepare = prepare_exchange, .check = check_exchange},
                  {"reduction", reduce, .over = OVER_RANKS_SLOWEST, .finish = drain,
                   .prepare = prepare_reduction, .check = check_reduction}},
     .shows = SHOWS_RANKS, .runs_alone = true, .admit = admit, .drive = drive},
    {0}};
