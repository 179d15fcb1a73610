// Reduces any number of samples to a record of fixed size.
#include "diagnose/speed_evidence.h"

#include "base/memory.h"
#include "base/order.h"
#include "diagnose/quantiles.h"

#include <math.h>
#include <stdlib.h>

static double own_seconds_at(const TimedSample *samples, int64_t count, double quantile) {
  double *seconds = ALLOCATE(double, count);
  for (int64_t i = 0; i < count; i++) seconds[i] = samples[i].own_seconds;

  const double found = quantile_of(seconds, (int)count, quantile);
  memory_release(seconds);
  return found;
}

// The seconds that were lost in samples well above the median.
static double seconds_lost(const TimedSample *samples, int64_t count, double median) {
  static const double DISTURBED = 1.15;
  double lost = 0;
  for (int64_t i = 0; i < count; i++)
    if (samples[i].own_seconds > DISTURBED * median) lost += samples[i].own_seconds - median;
  return lost;
}

// The slowest sample is forgiven wholly if the subject lost little in all, and otherwise by a blip.
static void forgive_one_blip(TimedSample *samples, int64_t count, double run_seconds) {
  static const double LITTLE_SHARE = 0.035;
  TimedSample *slowest = samples;
  for (int64_t i = 1; i < count; i++)
    if (samples[i].own_seconds > slowest->own_seconds) slowest = &samples[i];

  // A blip stands alone, or nearly. One of several like samples, as in a slow start, stays as it
  // is.
  const double median = own_seconds_at(samples, count, 0.5);
  const double third_slowest = own_seconds_at(samples, count, fmax(1 - 2.0 / (double)count, 0));
  const double least = fmax(median, third_slowest);

  if (seconds_lost(samples, count, median) < LITTLE_SHARE * run_seconds)
    slowest->own_seconds = least;
  else
    slowest->own_seconds = fmax(slowest->own_seconds - BLIP_SECONDS, least);
}

// A sample counts in each window by the share of it that fell there.
static void find_windows(SpeedEvidence *evidence, const TimedSample *samples, int64_t count) {
  const double width = evidence->run_seconds / PACE_WINDOWS;
  double done[PACE_WINDOWS] = {0};
  double seconds[PACE_WINDOWS] = {0};

  double start = 0;
  for (int64_t i = 0; i < count; i++) {
    const double end = start + samples[i].wall_seconds;
    for (int w = (int)(start / width); w < PACE_WINDOWS && w * width < end; w++) {
      const double overlap = fmin(end, (w + 1) * width) - fmax(start, w * width);
      const double share = fmax(overlap, 0) / samples[i].wall_seconds;
      done[w] += share;
      seconds[w] += share * samples[i].own_seconds;
    }
    start = end;
  }

  for (int w = 0; w < PACE_WINDOWS; w++) evidence->window[w] = (float)(seconds[w] / done[w]);
}

static int slowest_first(const void *left, const void *right) {
  const double a = ((const TimedSample *)left)->own_seconds;
  const double b = ((const TimedSample *)right)->own_seconds;
  return order_of(b, a);
}

// Spells that are short but many hardly show in a window. They do here.
static double tail_of(TimedSample *samples, int64_t count, double run_seconds) {
  enum { LEAST_SAMPLES_IN_TAIL = 4 };
  qsort(samples, (size_t)count, sizeof *samples, slowest_first);

  int64_t last = 0;
  double filled = samples[0].wall_seconds;
  while (filled < SPELL_SHARE * run_seconds) {
    last++;
    filled += samples[last].wall_seconds;
  }

  // A few long samples show in the windows, and must not count twice over.
  last = max64(last, min64(LEAST_SAMPLES_IN_TAIL, count) - 1);
  return samples[last].own_seconds;
}

void speed_evidence_add_times(SpeedEvidence *evidence, TimedSample *samples, int64_t count) {
  // A coarse clock may not have moved.
  static const double SHORTEST_SECONDS = 1e-12;

  evidence->samples = count;
  evidence->run_seconds = 0;
  evidence->own_seconds = 0;
  if (count == 0) return;

  for (int64_t i = 0; i < count; i++) {
    samples[i].wall_seconds = fmax(samples[i].wall_seconds, SHORTEST_SECONDS);
    samples[i].own_seconds = fmax(samples[i].own_seconds, SHORTEST_SECONDS);
    evidence->run_seconds += samples[i].wall_seconds;
    evidence->own_seconds += samples[i].own_seconds;
  }

  forgive_one_blip(samples, count, evidence->run_seconds);
  double forgiven_seconds = 0;
  for (int64_t i = 0; i < count; i++) forgiven_seconds += samples[i].own_seconds;
  evidence->mean = (float)(forgiven_seconds / (double)count);

  find_windows(evidence, samples, count);
  evidence->tail = (float)tail_of(samples, count, evidence->run_seconds);
}
