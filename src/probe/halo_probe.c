// The chosen problem's own communication: its halo exchange and CG's reductions, each timed alone
// through the solver's code, beside a validated solve and the kernels' share of it.
#include "base/interrupt.h"
#include "bench/benchmark.h"
#include "probe/halo_profile.h"
#include "probe/state.h"

enum { EXCHANGE, REDUCTION }; // the probe's patterns

static System *system_of(const Trial *trial) {
  Benchmark *benchmark = trial->context;
  return &benchmark->system;
}

static void wait_for_device(Trial *trial) { system_of(trial)->backend->wait(QUEUE_COMPUTE); }

// The exchange.

// Successive batches send different multiples of the test vector, so that stale ghosts show.
static double factor_of(const Trial *trial) { return trial->batch % 2 ? 2 : -1; }

static void prepare_exchange(Trial *trial, int64_t steps) {
  (void)steps;
  verify_prepare_product(system_of(trial), factor_of(trial));
}

static void exchange(Trial *trial) {
  System *system = system_of(trial);
  const Product product = {.x = system->x, .y = system->y};
  operator_exchange_only(&system->op, &product);
}

// Completes the product with the ghosts that arrived.
static void check_exchange(Trial *trial) {
  System *system = system_of(trial);
  const Product product = {.x = system->x, .y = system->y};
  operator_compute_only(&system->op, &product);
  verify_product_result(system, factor_of(trial), trial->verdict);
}

// The reduction.

static Reduction *reduction_of(const Trial *trial) {
  Benchmark *benchmark = trial->context;
  return &benchmark->solver.reduction;
}

static int sums_of(const Trial *trial) { return trial->bytes / (int)sizeof(double); }

// The sums are reduced in place, so only zeros can be reduced again and again.
static void prepare_reduction(Trial *trial, int64_t steps) {
  (void)steps;
  const Scalars zeros = {0};
  reduction_reset(reduction_of(trial), &zeros);
}

static void reduce(Trial *trial) {
  Reduction *reduction = reduction_of(trial);
  if (trial->options->ksp_type == KSP_PIPECG) {
    reduction_begin(reduction);
    reduction_end(reduction, 0);
  } else {
    reduction_run(reduction, 0, sums_of(trial), 0);
  }
}

// Zeros show nothing, so one more reduction has (i + 1) (rank + 1) as a rank's term of sum i.
static void check_reduction(Trial *trial) {
  Scalars terms = {0};
  for (int i = 0; i < SUM_COUNT; i++) {
    terms.own[i] = (i + 1.0) * (trial->job.rank + 1);
    terms.sum[i] = terms.own[i];
  }

  Reduction *reduction = reduction_of(trial);
  reduction_reset(reduction, &terms);
  reduce(trial);
  reduction_fetch(reduction);

  const double ranks = trial->job.size;
  for (int i = 0; i < sums_of(trial); i++) {
    const double expected = (i + 1) * ranks * (ranks + 1) / 2;
    if (reduction->host->sum[i] != expected)
      verdict_fail(trial->verdict, "corrupted payload: a reduction of %d bytes is wrong on rank %d",
                   trial->bytes, trial->job.rank);
  }
}

static int sums_per_reduction(const Options *options) {
  if (options->ksp_type == KSP_PIPECG || options->ksp_cg_single_reduction) return SUMS_TO_CURVATURE;
  if (options->tier == TIER_BASELINE) return 1;
  return SUM_COUNT;
}

// The probe.

static Route route_of_solver(const ProbeRun *run) {
  if (!run->result.machine->backend->on_device) return (Route){.transport = TRANSPORT_STAGED};
  return (Route){
      .send_on_device = true, .receive_on_device = true, .transport = run->options->transport};
}

// Adds a row on rank 0. Returns false on all ranks if a check failed.
static bool measure(ProbeRun *run, const Pattern *pattern, Benchmark *benchmark, int bytes) {
  Trial trial = trial_describe(&run->result, pattern, route_of_solver(run));
  trial.context = benchmark;

  const SizeList sizes = one_size(bytes);
  return trial_measure(&trial, &sizes, &run->result);
}

static ProbeRow *latest_row(const ProbeRun *run) {
  return &run->result.rows[run->result.row_count - 1];
}

static void profile_iteration(ProbeRun *run, const Probe *probe, Benchmark *benchmark) {
  const SetUp *set_up = &benchmark->result.set_up;
  const bool has_rows = comm_job()->rank == 0;

  const int64_t mean_message = set_up->message_bytes / max64(set_up->messages, 1);
  const int exchange_bytes = (int)min64(mean_message, INT32_MAX);
  if (!measure(run, &probe->patterns[EXCHANGE], benchmark, exchange_bytes)) return;

  double exchange_time = 0;
  if (has_rows) {
    ProbeRow *row = latest_row(run);
    if (set_up->messages > 0) row->mb_per_s = (double)set_up->message_bytes / row->time;
    exchange_time = row->time;
  }

  double reduction_time = 0;
  if (!run->options->matmult) {
    const int reduction_bytes = sums_per_reduction(run->options) * (int)sizeof(double);
    if (!measure(run, &probe->patterns[REDUCTION], benchmark, reduction_bytes)) return;
    if (has_rows) reduction_time = latest_row(run)->time;
  }

  const HaloPlan *halo = halo_plan(benchmark->system.op.halo);
  const HaloProfile profile =
      halo_profile_of(&benchmark->result, halo, exchange_time, reduction_time);

  interrupt_lock();
  run->result.halo = profile;
  interrupt_unlock();
}

// Only a whole set-up shows whether a matrix file is good.
static void rehearse_set_up(const Options *options, const Machine *machine) {
  static Benchmark rehearsal; // too large for a stack
  Plan plan = benchmark_plan(options, machine);

  benchmark_set_up(&rehearsal, options, machine, &plan);
  benchmark_take_down(&rehearsal);
}

static void admit(ProbeRun *run, const Probe *probe) {
  const Machine *machine = run->result.machine;
  run->plan = benchmark_plan(run->options, machine);

  // A bad file must be refused before any other probe has run.
  const bool runs_first = run->probes[0] == probe;
  if (run->options->f[0] && !runs_first) rehearse_set_up(run->options, machine);
}

// The probe's solve is logged whole, and measures nothing else.
static Options options_of_solve(const Options *asked) {
  Options options = *asked;
  options.log_view.on = true;
  options.log_sync = false;
  options.roofline = false;
  return options;
}

static void drive(ProbeRun *run, const Probe *probe) {
  static Benchmark benchmark; // too large for a stack
  const Options options = options_of_solve(run->options);
  Result *solved = &benchmark.result;

  benchmark_set_up(&benchmark, &options, run->result.machine, &run->plan);
  benchmark_sample(&benchmark, NULL);
  run->result.verdict = solved->verdict;

  profile_iteration(run, probe, &benchmark);

  benchmark_conclude(&benchmark);
  benchmark_complete(solved);
  if (!result_is_valid(solved)) verdict_fail(&run->result.verdict, "%s", solved->verdict.failure);
  benchmark_destroy(&benchmark);
}

const Probe halo_probes[] = {
    {
        .name = "halo",
        .method = "the solver's own exchange (packing included) and reductions, each alone; t is "
                  "per call, on the slowest rank; for the exchange S is the mean message, and "
                  "bandwidth is all ranks' bytes/t",
        .patterns = {[EXCHANGE] = {.variant = "exchange",
                                   .step = exchange,
                                   .finish = wait_for_device,
                                   .over = OVER_RANKS_SLOWEST,
                                   .prepare = prepare_exchange,
                                   .check = check_exchange},
                     [REDUCTION] = {.variant = "reduction",
                                    .step = reduce,
                                    .finish = wait_for_device,
                                    .over = OVER_RANKS_SLOWEST,
                                    .prepare = prepare_reduction,
                                    .check = check_reduction}},
        .shows = SHOWS_RANKS | SHOWS_HALO_PROFILE,
        .runs_alone = true,
        .admit = admit,
        .drive = drive,
    },
    {0},
};
