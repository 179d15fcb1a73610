#include "base/clock.h"
#include "probe/measure.h"

enum { READINGS = 2000, ROUNDS = 5 };
static const double PATIENCE_SECONDS = 0.1;

// A clock that reads the same twice running has shown its tick, whatever MPI_Wtick claims.
static double observed_tick(void) {
  const double deadline = clock_seconds() + PATIENCE_SECONDS;
  double last = MPI_Wtime(), least_step = PATIENCE_SECONDS;
  bool repeated = false;
  for (int steps = 0; steps < READINGS;) {
    const double now = MPI_Wtime();
    if (now != last) {
      least_step = fmin(least_step, fabs(now - last));
      steps++;
    } else {
      repeated = true;
      if (clock_seconds() > deadline) break;
    }
    last = now;
  }
  return repeated ? least_step : 0;
}

static double overhead(void) {
  double least = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    const double started = clock_seconds();
    for (int i = 0; i < READINGS; i++) MPI_Wtime();
    least = fmin(least, (clock_seconds() - started) / READINGS);
  }
  return least;
}

ClockQuality clock_examine(void) {
  double worst[] = {fmax(MPI_Wtick(), observed_tick()), overhead()};
  comm_combine(comm_job(), MPI_MAX, worst, COUNT_OF(worst));
  return (ClockQuality){worst[0], worst[1]};
}
