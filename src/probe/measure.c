// Times a trial at each of its sizes: a warm-up that settles the length of a sample, then samples.
#include "probe/measure.h"

#include "base/memory.h"
#include "probe/batch.h"
#include "probe/rows.h"

static int partner_of(const Group *job, int pairing) {
  const int pairs = job->size / 2;
  for (int i = 0; i < pairs; i++) {
    const Pair pair = pair_at(pairing, pairs, i);
    if (job->rank == pair.leader) return pair.follower;
    if (job->rank == pair.follower) return pair.leader;
  }
  return MPI_PROC_NULL;
}

Trial trial_describe(ProbeResult *result, const Pattern *pattern, Route route) {
  const Group *job = comm_job();
  const int partner = partner_of(job, result->options->probe_pairing);
  const bool has_partner = partner != MPI_PROC_NULL;

  Trial trial = {
      .options = result->options,
      .pattern = pattern,
      .route = route,
      .verdict = &result->verdict,
      .job = *job,
      .peers = (int)result->settings.peers,
      .partner = partner,
      .leads = has_partner && job->rank < partner,
  };

  const bool sits_out = pattern_is_paired(pattern) && !has_partner;
  if (pattern->flow && !sits_out) trial.flow = pattern->flow(&trial);
  return trial;
}

static void set_size(Trial *trial, int bytes) {
  trial->bytes = bytes;
  if (!trial->pattern->has_offsets) return;

  const int elements = flow_elements(&trial->flow, bytes);
  for (int rank = 0; rank < trial->job.size; rank++) {
    trial->counts[rank] = elements;
    trial->offsets[rank] = rank * elements;
  }
}

static double seconds_per_step(Trial *trial, int64_t steps) {
  return comm_max(&trial->job, batch_run(trial, steps).elapsed) / (double)steps;
}

// Runs ever longer batches, until one is long enough to tell how many steps fill -probe_time.
static int64_t steps_that_fill_a_sample(Trial *trial) {
  enum { GROWTH = 4, MOST_EXTRAPOLATION = 8 };

  double earlier = seconds_per_step(trial, 1);
  for (int64_t steps = 1;; steps *= GROWTH) {
    const double latest = seconds_per_step(trial, steps);

    // Of two batches running the faster counts, so that neither opening a connection nor one
    // interruption cuts the samples short.
    const double fitting = ceil(trial->options->probe_time / fmin(earlier, latest));
    const int64_t wanted = (int64_t)fmin(fitting, INT32_MAX);
    if (wanted <= MOST_EXTRAPOLATION * steps) return wanted;

    earlier = latest;
  }
}

// Returns the steps for a sample.
static int64_t warm_up(Trial *trial) {
  const int64_t asked = trial->options->probe_its;
  if (asked == 0) return steps_that_fill_a_sample(trial);

  batch_run(trial, ceil_div(asked, 10));
  return asked;
}

// Gives every rank the verdict of the first that failed.
static bool all_passed(const Trial *trial) {
  const Group *job = &trial->job;
  Verdict *verdict = trial->verdict;

  const int first = comm_first(job, verdict_has_failed(verdict));
  if (first == job->size) return true;

  MPI_Bcast(verdict->failure, sizeof verdict->failure, MPI_CHAR, first, job->comm);
  return false;
}

// Makes the row at `index` from each rank's samples so far.
static void update_row(const Trial *trial, int64_t steps, const double *own_seconds, int64_t count,
                       ProbeResult *result, int index) {
  double *all_seconds = comm_gather(&trial->job, own_seconds, sizeof(double) * (size_t)count);
  if (all_seconds) probe_rows_put(result, index, probe_row_of(trial, steps, all_seconds, count));
  memory_release(all_seconds);
}

// The rows are kept up for a signal to save. That takes a gather, so it is done after ever fewer of
// the passes, but the rows are never more than an eighth behind.
static int64_t next_pass_to_update(int64_t pass, int64_t passes) {
  return min64(pass + 1 + pass / 8, passes);
}

// Each pass takes one sample of every size, so that a passing disturbance widens the spread instead
// of denting the curve. `seconds` has room for this rank's samples, size after size.
static bool run_passes(Trial *trial, const SizeList *sizes, double *seconds, ProbeResult *result) {
  const int first_row = result->row_count;
  const int64_t passes = trial->options->repeat;
  int64_t steps[MAX_SIZES];
  int64_t pass_to_update = 1;

  for (int64_t pass = 1; pass <= passes; pass++) {
    for (int i = 0; i < sizes->count; i++) {
      set_size(trial, sizes->bytes[i]);
      if (pass == 1) steps[i] = warm_up(trial);

      double *samples = &seconds[i * passes];
      samples[pass - 1] = batch_run(trial, steps[i]).timed;

      if (pass == pass_to_update) {
        if (!all_passed(trial)) return false;
        update_row(trial, steps[i], samples, pass, result, first_row + i);
      }
    }
    if (pass == pass_to_update) pass_to_update = next_pass_to_update(pass, passes);
  }
  return true;
}

bool trial_measure(Trial *trial, const SizeList *sizes, ProbeResult *result) {
  const int first_row = result->row_count;
  const int64_t sample_count = sizes->count * trial->options->repeat;

  double *seconds = ALLOCATE(double, sample_count);
  const bool passed = run_passes(trial, sizes, seconds, result);
  memory_release(seconds);

  if (!passed) probe_rows_drop_from(result, first_row);
  return passed;
}
