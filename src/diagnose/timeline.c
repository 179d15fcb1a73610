// The FOM in equal windows of a run's wall time, which shows when the run was slow.
#include "diagnose/diagnose.h"

static double sample_end(const Result *result, int64_t sample) {
  return result->samples.own[sample].ended;
}

// The share of a sample's wall time that lies between `from` and `to`.
static double share_within(const Result *result, int64_t sample, double from, double to) {
  const double start = sample_start(result, sample);
  const double end = sample_end(result, sample);
  if (end <= start) return 1;

  return (fmin(end, to) - fmax(start, from)) / (end - start);
}

// A sample counts in a window by the share of it that fell there. `first` is the earliest that did.
static double fom_within(const Result *result, int64_t first, double from, double to) {
  double samples_done = 0;
  double seconds = 0;

  for (int64_t i = first; i < result->samples.count; i++) {
    if (sample_start(result, i) >= to) break;

    const double share = share_within(result, i, from, to);
    samples_done += share;
    seconds += share * result->samples.seconds[i];
  }
  return result_work(result) * samples_done / seconds;
}

Timeline timeline_of(const Result *result) {
  const int64_t count = result->samples.count;
  if (count == 0) return (Timeline){0};

  const int64_t last = count - 1;
  Timeline timeline = {.windows = (int)min64(count, MOST_WINDOWS)};
  timeline.window_seconds = sample_end(result, last) / timeline.windows;

  int64_t first = 0;
  for (int window = 0; window < timeline.windows; window++) {
    const double from = window * timeline.window_seconds;
    const double to = from + timeline.window_seconds;

    while (first < last && sample_end(result, first) <= from) first++;
    timeline.fom[window] = (float)fom_within(result, first, from, to);
  }
  return timeline;
}
