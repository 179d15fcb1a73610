// The timed loops of the probes.
#include "probe/batch.h"

#include "base/clock.h"
#include "base/stall.h"
#include "base/watch.h"

// A chain of operations that the compiler can neither drop nor shorten.
static void work(int64_t operations) {
  static volatile double kept = 1;

  double value = kept;
  for (int64_t i = 0; i < operations; i++) value = 0.5 * value + 1;
  kept = value;
}

// The operations that fill -probe_work on the fastest rank. All ranks do as many, so that a slow or
// disturbed one arrives late.
static int64_t work_operations(const Options *options) {
  enum { OPERATIONS = 100000, ROUNDS = 5 };
  static double least_seconds = INFINITY; // measured once in a run

  if (isinf(least_seconds)) {
    for (int round = 0; round < ROUNDS; round++) {
      const double started = clock_seconds();
      work(OPERATIONS);
      least_seconds = fmin(least_seconds, clock_seconds() - started);
    }
    least_seconds = comm_min(comm_job(), least_seconds);
  }

  return llround(options->probe_work / MICROSECONDS * OPERATIONS / least_seconds);
}

Between between_steps(const Trial *trial) {
  const Between between = trial->pattern->between;
  if (between == BETWEEN_BARRIER && !trial->options->probe_barrier) return BETWEEN_NOTHING;
  return between;
}

static double time_back_to_back(Trial *trial, int64_t steps) {
  const Pattern *pattern = trial->pattern;
  const bool sits_out = pattern_is_paired(pattern) && trial->partner == MPI_PROC_NULL;
  if (sits_out) return 0;

  const double started = MPI_Wtime();
  for (int64_t i = 0; i < steps; i++) pattern->step(trial);
  if (pattern->finish) pattern->finish(trial);
  return MPI_Wtime() - started;
}

static double time_one_by_one(Trial *trial, int64_t steps, int64_t operations) {
  const Between between = between_steps(trial);

  double seconds = 0;
  for (int64_t i = 0; i < steps; i++) {
    if (between == BETWEEN_WORK) work(operations);

    const double started = MPI_Wtime();
    trial->pattern->step(trial);
    seconds += MPI_Wtime() - started;

    if (between == BETWEEN_BARRIER) MPI_Barrier(trial->job.comm);
  }
  return seconds;
}

static void prepare_data(Trial *trial, int64_t steps) {
  static uint64_t batches;
  batches++;
  trial->batch = batches;

  if (trial->pattern->prepare)
    trial->pattern->prepare(trial, steps);
  else
    payload_prepare(trial);
}

static void check_data(Trial *trial) {
  if (trial->pattern->check)
    trial->pattern->check(trial);
  else
    payload_check(trial);
}

// Progress is not marked among timed steps, so a batch may take this long beyond -stall_time.
static double allowance_for_a_batch(const Options *options) {
  static const double TIMES_PROBE_TIME = 10, SECONDS_PER_ASKED_STEP = 0.1;
  const double step = SECONDS_PER_ASKED_STEP + options->probe_work / MICROSECONDS;
  return TIMES_PROBE_TIME * options->probe_time + (double)options->probe_its * step;
}

BatchTimes batch_run(Trial *trial, int64_t steps) {
  const Between between = between_steps(trial);
  const int64_t operations = between == BETWEEN_WORK ? work_operations(trial->options) : 0;
  prepare_data(trial, steps);

  stall_extend_limit(allowance_for_a_batch(trial->options));
  watch_wait_for("a probe's messages");

  // Ranks leave a second barrier closer together than a first.
  MPI_Barrier(trial->job.comm);
  MPI_Barrier(trial->job.comm);

  BatchTimes times;
  const double started = clock_seconds();
  if (between == BETWEEN_NOTHING)
    times.timed = time_back_to_back(trial, steps);
  else
    times.timed = time_one_by_one(trial, steps, operations);
  times.elapsed = clock_seconds() - started;

  // No rank starts checking, and so competing for memory, while another is still being timed.
  MPI_Barrier(trial->job.comm);
  stall_extend_limit(0);

  check_data(trial);
  return times;
}
