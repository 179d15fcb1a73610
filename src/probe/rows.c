// Turns the ranks' samples into a row of times and rates.
#include "probe/rows.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "probe/batch.h"

// How many of the reported times one step takes.
static double units_per_step(const Trial *trial) {
  switch (trial->pattern->per) {
  case PER_HALF_STEP: return 2;
  case PER_WINDOW_MESSAGE: return (double)trial->options->probe_window;
  case PER_PEER: return trial->peers;
  default: return 1;
  }
}

// The clocks that count are those of the pairs' leaders, or of all ranks.
static int clock_count(const Trial *trial) {
  return pattern_is_paired(trial->pattern) ? trial->job.size / 2 : trial->job.size;
}

static int rank_of_clock(const Trial *trial, int clock) {
  if (!pattern_is_paired(trial->pattern)) return clock;
  return pair_at(trial->options->probe_pairing, clock_count(trial), clock).leader;
}

// Sets the row's samples, and its times over the ranks. `scale` turns seconds into its times.
static void combine_clocks(ProbeRow *row, const Trial *trial, const double *seconds, double scale) {
  const Over over = trial->pattern->over;
  const bool slowest_counts = over == OVER_RANKS_SLOWEST || over == OVER_PAIRS_SUMMED;
  const int clocks = clock_count(trial);
  const int64_t count = row->sample_count;

  double *times = ALLOCATE(double, clocks);
  double *mins = ALLOCATE(double, count);
  double *means = ALLOCATE(double, count);
  double *maxes = ALLOCATE(double, count);
  row->samples = ALLOCATE(double, count);

  for (int64_t sample = 0; sample < count; sample++) {
    for (int i = 0; i < clocks; i++)
      times[i] = scale * seconds[rank_of_clock(trial, i) * count + sample];

    // Rounding could put the mean of equal times just outside them.
    const Summary over_clocks = summarize(times, clocks);
    mins[sample] = over_clocks.min;
    means[sample] = fmin(fmax(over_clocks.mean, over_clocks.min), over_clocks.max);
    maxes[sample] = over_clocks.max;
    row->samples[sample] = slowest_counts ? maxes[sample] : means[sample];
  }

  row->rank_min = summarize(mins, count).median;
  row->rank_mean = summarize(means, count).median;
  row->rank_max = summarize(maxes, count).median;
  RELEASE(times, mins, means, maxes);
}

static double *best_time_of_each_pair(const Trial *trial, const double *seconds,
                                      int64_t sample_count, double scale) {
  const int pairs = clock_count(trial);

  double *best = ALLOCATE(double, pairs);
  for (int i = 0; i < pairs; i++) {
    const double *of_leader = &seconds[rank_of_clock(trial, i) * sample_count];
    best[i] = scale * summarize(of_leader, sample_count).min;
  }
  return best;
}

static void set_rates(ProbeRow *row, const Trial *trial) {
  double messages = trial->pattern->messages;
  if (trial->pattern->over == OVER_PAIRS_SUMMED) messages *= clock_count(trial);

  row->messages_per_s = NAN;
  if (messages > 0 && row->time > 0) row->messages_per_s = messages * MICROSECONDS / row->time;
  row->mb_per_s = row->messages_per_s * trial->bytes / 1e6;
  row->streaming_messages_per_s = NAN;

  const double nanoseconds = 1e3 * row->time;
  row->gups = trial->job.size / nanoseconds;
}

ProbeRow probe_row_of(const Trial *trial, int64_t steps, const double *seconds,
                      int64_t sample_count) {
  const double scale = MICROSECONDS / ((double)steps * units_per_step(trial));
  ProbeRow row = {
      .pattern = trial->pattern,
      .route = trial->route,
      .bytes = trial->bytes,
      .iterations = steps,
      .sample_count = sample_count,
  };

  combine_clocks(&row, trial, seconds, scale);
  if (pattern_is_paired(trial->pattern) && clock_count(trial) > 1)
    row.pair_times = best_time_of_each_pair(trial, seconds, sample_count, scale);

  const Summary samples = summarize(row.samples, sample_count);
  row.time = samples.median;
  row.best = samples.min;
  row.spread = samples.spread;
  set_rates(&row, trial);

  row.timed_seconds = row.time / scale;
  row.timed_intervals = between_steps(trial) == BETWEEN_NOTHING ? 1 : steps;
  return row;
}

static void release_row(const ProbeRow *row) { RELEASE(row->samples, row->pair_times); }

void probe_rows_put(ProbeResult *result, int index, ProbeRow row) {
  row.probe = result->running;

  interrupt_lock();
  if (index < result->row_count) {
    release_row(&result->rows[index]);
  } else {
    result->rows = memory_make_room(result->rows, result->row_count, sizeof row);
    result->row_count++;
  }
  result->rows[index] = row;
  interrupt_unlock();
}

void probe_rows_drop_from(ProbeResult *result, int index) {
  interrupt_lock();
  for (int i = index; i < result->row_count; i++) release_row(&result->rows[i]);
  result->row_count = index;
  interrupt_unlock();
}
