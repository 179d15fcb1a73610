#include "probe/measure.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/statistics.h"

#include <string.h>

Trial trial_describe(ProbeResult *result, const Pattern *pattern, Route route) {
  Trial trial = {result->options,         pattern,     route,
                 &result->verdict,        *comm_job(), result->plan,
                 .partner = MPI_PROC_NULL};
  for (int i = 0, pairs = trial.job.size / 2; i < pairs; i++) {
    const Pair pair = pair_at(result->options->probe_pairing, pairs, i);
    if (trial.job.rank == pair.leader) trial.partner = pair.follower;
    if (trial.job.rank == pair.follower) trial.partner = pair.leader;
  }
  trial.leads = trial.partner != MPI_PROC_NULL && trial.job.rank < trial.partner;
  const bool idle = pattern_is_paired(pattern) && trial.partner == MPI_PROC_NULL;
  if (pattern->flow && !idle) trial.flow = pattern->flow(&trial);
  return trial;
}

static void work(int64_t operations) {
  static volatile double kept = 1;
  double value = kept;
  for (int64_t i = 0; i < operations; i++) value = 0.5 * value + 1;
  kept = value;
}

// The same for all ranks, so that a slow or disturbed one arrives late.
static int64_t work_operations(const Options *options) {
  enum { OPERATIONS = 100000, ROUNDS = 5 };
  static double fastest = INFINITY;
  if (isinf(fastest)) {
    for (int round = 0; round < ROUNDS; round++) {
      const double started = clock_seconds();
      work(OPERATIONS);
      fastest = fmin(fastest, clock_seconds() - started);
    }
    fastest = comm_min(comm_job(), fastest);
  }
  return llround(options->probe_work / MICROSECONDS * OPERATIONS / fastest);
}

static Between between_steps(const Trial *trial) {
  const Between between = trial->pattern->between;
  return between == BETWEEN_BARRIER && !trial->options->probe_barrier ? BETWEEN_NOTHING : between;
}

static double time_together(Trial *trial, int64_t steps) {
  const Pattern *pattern = trial->pattern;
  const double started = MPI_Wtime();
  for (int64_t i = 0; i < steps; i++) pattern->step(trial);
  if (pattern->finish) pattern->finish(trial);
  return MPI_Wtime() - started;
}

static double time_one_by_one(Trial *trial, int64_t steps, int64_t operations) {
  const bool works = between_steps(trial) == BETWEEN_WORK;
  double seconds = 0;
  for (int64_t i = 0; i < steps; i++) {
    if (works) work(operations);
    const double started = MPI_Wtime();
    trial->pattern->step(trial);
    seconds += MPI_Wtime() - started;
    if (!works) MPI_Barrier(trial->job.comm);
  }
  return seconds;
}

typedef struct {
  double timed, elapsed; // this rank's seconds, without and with what lies between the steps
} Batch;

static Batch run_batch(Trial *trial, int64_t steps) {
  static uint64_t batches;
  const Pattern *pattern = trial->pattern;
  const Between between = between_steps(trial);
  const int64_t operations = between == BETWEEN_WORK ? work_operations(trial->options) : 0;
  trial->batch = ++batches;
  (pattern->prepare ? pattern->prepare : payload_prepare)(trial, steps);
  // Ranks leave a second barrier closer together than a first.
  MPI_Barrier(trial->job.comm);
  MPI_Barrier(trial->job.comm);
  Batch batch = {0};
  const double started = clock_seconds();
  if (between != BETWEEN_NOTHING)
    batch.timed = time_one_by_one(trial, steps, operations);
  else if (!pattern_is_paired(pattern) || trial->partner != MPI_PROC_NULL)
    batch.timed = time_together(trial, steps);
  batch.elapsed = clock_seconds() - started;
  // No rank starts checking, and so competing for memory, while another is still being timed.
  MPI_Barrier(trial->job.comm);
  (pattern->check ? pattern->check : payload_check)(trial);
  return batch;
}

// Returns the steps for a sample. Of two batches running the faster counts, so that neither opening
// a connection nor one interruption cuts the samples short.
static int64_t warm_up(Trial *trial) {
  const Options *options = trial->options;
  if (options->probe_its) {
    run_batch(trial, ceil_div(options->probe_its, 10));
    return options->probe_its;
  }
  double earlier = comm_max(&trial->job, run_batch(trial, 1).elapsed);
  for (int64_t steps = 1;; steps *= 4) {
    const double latest = comm_max(&trial->job, run_batch(trial, steps).elapsed) / (double)steps;
    const double fitting = ceil(options->probe_time / fmin(earlier, latest));
    if (8 * (double)steps >= fmin(fitting, INT32_MAX)) return (int64_t)fmin(fitting, INT32_MAX);
    earlier = latest;
  }
}

static void set_size(Trial *trial, int bytes) {
  trial->bytes = bytes;
  if (!trial->pattern->has_offsets) return;
  const int elements = trial->flow.summed ? bytes / (int)sizeof(double) : bytes;
  for (int rank = 0; rank < trial->job.size; rank++) {
    trial->counts[rank] = elements;
    trial->offsets[rank] = rank * elements;
  }
}

static double units_a_step(const Trial *trial) {
  switch (trial->pattern->per) {
  case PER_HALF_STEP: return 2;
  case PER_WINDOW_MESSAGE: return (double)trial->options->probe_window;
  case PER_PEER: return (double)trial->plan->probes.peers;
  default: return 1;
  }
}

// `seconds` holds every rank's samples, rank after rank.
static ProbeRow make_row(const Trial *trial, int64_t steps, const double *seconds, int64_t repeat) {
  const Pattern *pattern = trial->pattern;
  const bool paired = pattern_is_paired(pattern);
  const int clocks = paired ? trial->job.size / 2 : trial->job.size;
  const double scale = MICROSECONDS / ((double)steps * units_a_step(trial));
  ProbeRow row = {.pattern = pattern,
                  .route = trial->route,
                  .bytes = trial->bytes,
                  .iterations = steps,
                  .samples = ALLOCATE(double, repeat),
                  .sample_count = repeat,
                  .pair_times = paired && clocks > 1 ? ALLOCATE(double, clocks) : NULL,
                  .timed_intervals = between_steps(trial) == BETWEEN_NOTHING ? 1 : steps,
                  .streaming_messages_per_s = NAN};
  double *times = ALLOCATE(double, clocks), *mins = ALLOCATE(double, 3 * repeat);
  double *means = mins + repeat, *maxes = means + repeat;
  for (int64_t sample = 0; sample < repeat; sample++) {
    for (int i = 0; i < clocks; i++) {
      const int rank = paired ? pair_at(trial->options->probe_pairing, clocks, i).leader : i;
      times[i] = scale * seconds[rank * repeat + sample];
      if (row.pair_times) row.pair_times[i] = sample ? fmin(row.pair_times[i], times[i]) : times[i];
    }
    const Summary over_ranks = summarize(times, clocks);
    mins[sample] = over_ranks.min;
    means[sample] = fmin(fmax(over_ranks.mean, over_ranks.min), over_ranks.max); // rounding
    maxes[sample] = over_ranks.max;
  }
  const bool slowest = pattern->over == OVER_RANKS_SLOWEST || pattern->over == OVER_PAIRS_SUMMED;
  memcpy(row.samples, slowest ? maxes : means, sizeof(double) * (size_t)repeat);
  const Summary samples = summarize(row.samples, repeat);
  row.time = samples.median;
  row.best = samples.min;
  row.spread = samples.spread;
  row.rank_min = summarize(mins, repeat).median;
  row.rank_mean = summarize(means, repeat).median;
  row.rank_max = summarize(maxes, repeat).median;
  row.timed_seconds = row.time / scale;
  const double messages = pattern->messages * (pattern->over == OVER_PAIRS_SUMMED ? clocks : 1);
  row.messages_per_s = messages > 0 && row.time > 0 ? messages * MICROSECONDS / row.time : NAN;
  row.mb_per_s = row.messages_per_s * trial->bytes / 1e6;
  row.gups = trial->job.size / (1e3 * row.time);
  RELEASE(times, mins);
  return row;
}

// Gives every rank the verdict of the first that failed.
static bool all_passed(const Trial *trial) {
  const Group *job = &trial->job;
  const int first = comm_first(job, trial->verdict->failure[0]);
  if (first == job->size) return true;
  MPI_Bcast(trial->verdict->failure, sizeof trial->verdict->failure, MPI_CHAR, first, job->comm);
  return false;
}

bool trial_measure(Trial *trial, const SizeList *sizes, ProbeResult *result) {
  const int first_row = result->row_count;
  const int64_t repeat = trial->options->repeat;
  int64_t steps[MAX_SIZES];
  double *seconds = ALLOCATE(double, sizes->count *repeat);
  bool passed = true;
  // Each pass takes one sample of every size, so that a passing disturbance widens the spread
  // instead of denting the curve. The rows follow, never more than an eighth behind.
  for (int64_t pass = 1, due = 1; pass <= repeat && passed; pass++) {
    for (int i = 0; i < sizes->count; i++) {
      set_size(trial, sizes->bytes[i]);
      if (pass == 1) steps[i] = warm_up(trial);
      seconds[i * repeat + pass - 1] = run_batch(trial, steps[i]).timed;
      if (pass != due) continue;
      passed = all_passed(trial);
      if (!passed) break;
      double *all = comm_gather(&trial->job, &seconds[i * repeat], sizeof(double) * (size_t)pass);
      if (all) probe_rows_put(result, first_row + i, make_row(trial, steps[i], all, pass));
      memory_release(all);
    }
    if (pass == due) due = min64(pass + 1 + pass / 8, repeat);
  }
  memory_release(seconds);
  if (!passed) probe_rows_drop_from(result, first_row);
  return passed;
}

void probe_rows_put(ProbeResult *result, int index, ProbeRow row) {
  row.probe = result->running;
  interrupt_lock();
  if (index < result->row_count)
    RELEASE(result->rows[index].samples, result->rows[index].pair_times);
  else
    result->rows = memory_make_room(result->rows, result->row_count++, sizeof row);
  result->rows[index] = row;
  interrupt_unlock();
}

void probe_rows_drop_from(ProbeResult *result, int index) {
  interrupt_lock();
  for (int i = index; i < result->row_count; i++)
    RELEASE(result->rows[i].samples, result->rows[i].pair_times);
  result->row_count = index;
  interrupt_unlock();
}
