// The clock by which the host times everything.
#pragma once

#include <time.h>

// Seconds on a clock that never steps.
static inline double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
