// Finds out how fine MPI_Wtime is, and what it costs to read.
#include "base/clock.h"
#include "probe/measure.h"

enum { READINGS = 2000, ROUNDS = 5 };
// A coarse clock would take too long to advance READINGS times.
static const double PATIENCE_SECONDS = 0.1;

// A clock that reads the same twice running has shown its tick, whatever MPI_Wtick claims. Returns
// 0 for one that never does.
static double observed_tick(void) {
  const double deadline = clock_seconds() + PATIENCE_SECONDS;
  double least_advance = PATIENCE_SECONDS;
  bool repeated = false;

  int advances = 0;
  double last = MPI_Wtime();
  while (advances < READINGS) {
    const double now = MPI_Wtime();
    if (now != last) {
      least_advance = fmin(least_advance, fabs(now - last));
      advances++;
    } else {
      repeated = true;
      if (clock_seconds() > deadline) break;
    }
    last = now;
  }

  return repeated ? least_advance : 0;
}

static double seconds_per_reading(void) {
  double least = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    const double started = clock_seconds();
    for (int i = 0; i < READINGS; i++) MPI_Wtime();
    least = fmin(least, (clock_seconds() - started) / READINGS);
  }
  return least;
}

ClockQuality clock_examine(void) {
  enum { TICK, OVERHEAD, FIGURES };
  double worst[FIGURES];
  worst[TICK] = fmax(MPI_Wtick(), observed_tick());
  worst[OVERHEAD] = seconds_per_reading();

  comm_combine(comm_job(), MPI_MAX, worst, FIGURES);
  return (ClockQuality){.tick = worst[TICK], .overhead = worst[OVERHEAD]};
}
