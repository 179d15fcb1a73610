// Measures the bandwidth of memory with a read of four arrays, and with STREAM's triad.
#include "bench/bandwidth.h"

#include "backend/vector.h"
#include "bench/timer.h"

enum { ARRAYS = 4, PASSES = 7, MOST_SWEEPS = 16 };
// A pass sweeps the arrays until it has moved this much, to outlast the barrier's skew and a
// device's launch.
static const double HOST_PASS_BYTES = 2e7, DEVICE_PASS_BYTES = 1e10;

static double best_rate(const Backend *backend, const KernelCall *call, int sweeps) {
  double best = 0;
  for (int pass = 0; pass < PASSES; pass++) {
    const Work before = work_so_far();
    const double started = timer_start(backend);
    for (int i = 0; i < sweeps; i++) kernel_run(backend, call);
    const double seconds = timer_stop(backend, started);

    const double bytes = comm_sum(comm_team(), work_since(before).amount[WORK_BYTES]);
    best = fmax(best, bytes / seconds);
  }
  return best;
}

static int sweeps_of_a_pass(const Backend *backend, double rank_bytes) {
  const double pass_bytes = backend->on_device ? DEVICE_PASS_BYTES : HOST_PASS_BYTES;
  const double on_fullest_rank = comm_min(comm_team(), pass_bytes / (rank_bytes + 1));
  return (int)fmin(ceil(on_fullest_rank), MOST_SWEEPS);
}

Bandwidth bandwidth_measure(const Backend *backend, double rank_bytes) {
  const int64_t length = (int64_t)(rank_bytes / ARRAYS / sizeof(double));
  const int sweeps = sweeps_of_a_pass(backend, rank_bytes);

  double *sums = vector_create(backend, SUM_COUNT);
  double *array[ARRAYS];
  for (int i = 0; i < ARRAYS; i++) {
    array[i] = vector_create(backend, length);
    vector_set(backend, array[i], length, 1 + i);
  }

  const KernelCall read = {.id = KERNEL_READ,
                           .length = length,
                           .operands = {.x = array[0], .y = array[1], .u = array[2], .v = array[3]},
                           .sums = sums};
  const KernelCall triad = {.id = KERNEL_TRIAD,
                            .length = length,
                            .operands = {.y = array[0], .x = array[1], .u = array[2], .alpha = 3}};
  Bandwidth bandwidth;
  bandwidth.read = best_rate(backend, &read, sweeps);
  bandwidth.triad = best_rate(backend, &triad, sweeps);

  for (int i = 0; i < ARRAYS; i++) vector_destroy(backend, array[i]);
  vector_destroy(backend, sums);
  return bandwidth;
}
