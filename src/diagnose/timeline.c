#include "diagnose/diagnose.h"

// A sample counts in each window by the share of it that fell there.
Timeline timeline_of(const Result *result) {
  const int64_t samples = result->samples.count;
  Timeline line = {.windows = (int)min64(samples, MOST_WINDOWS)};
  if (!samples) return line;
  line.window_seconds = sample_start(result, samples) / line.windows;
  for (int64_t window = 0, first = 0; window < line.windows; window++) {
    const double from = (double)window * line.window_seconds, to = from + line.window_seconds;
    while (first + 1 < samples && sample_start(result, first + 1) <= from) first++;
    double done = 0, seconds = 0;
    for (int64_t i = first; i < samples && sample_start(result, i) < to; i++) {
      const double start = sample_start(result, i), end = sample_start(result, i + 1);
      const double share = end > start ? (fmin(end, to) - fmax(start, from)) / (end - start) : 1;
      done += share;
      seconds += share * result->samples.seconds[i];
    }
    line.fom[window] = (float)(result_work(result) * done / seconds);
  }
  return line;
}
