// Measures how much of the halo's time a product hides, from its compute and its halo timed alone
// and together.
#include "base/progress.h"
#include "bench/timer.h"
#include "diagnose/diagnose.h"

// The hidden share is a small difference of noisy times, so it takes the median of many.
enum { ROUNDS = 41 };

// A timing should be long against the skew with which ranks leave a barrier, but need not take more
// products than this to get there.
static const double SHORTEST_TIMING = 1e-3;
enum { MOST_PRODUCTS = 100 };

// A product, or one half of it.
typedef void Operation(const Operator *op, const Product *product);

// Every timing follows some compute, as a solve's product does. So all find the same caches and an
// equally rested network.
static double seconds_per_call(Operation *operation, const System *system, int calls) {
  const Operator *op = &system->op;
  const Product product = {.x = system->x, .y = system->y};
  operator_compute_only(op, &product);

  const double started = timer_start(op->backend);
  for (int i = 0; i < calls; i++) operation(op, &product);
  return timer_stop(op->backend, started) / calls;
}

OverlapTimes overlap_measure(System *system) {
  progress_phase("measuring overlap");

  // Products are timed singly where they are long enough. In a series, ranks drift apart and one's
  // messages travel while another computes, which a solve's reductions would not allow.
  const double one_product = seconds_per_call(operator_multiply, system, 1);
  const int calls = (int)fmin(ceil(SHORTEST_TIMING / one_product), MOST_PRODUCTS);

  // The three take turns, so that a change in the machine's speed falls on all alike.
  double compute[ROUNDS];
  double halo[ROUNDS];
  double both[ROUNDS];
  double hidden[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    compute[round] = seconds_per_call(operator_compute_only, system, calls);
    halo[round] = seconds_per_call(operator_exchange_only, system, calls);
    both[round] = seconds_per_call(operator_multiply, system, calls);

    const double exposed = both[round] - compute[round];
    hidden[round] = 1 - exposed / halo[round];
  }

  const int64_t messages = comm_sum_counts(comm_team(), halo_plan(system->op.halo)->sends);
  return (OverlapTimes){
      .compute = summarize(compute, ROUNDS).median,
      .halo = summarize(halo, ROUNDS).median,
      .both = summarize(both, ROUNDS).median,
      .hidden = messages > 0 ? summarize(hidden, ROUNDS).median : NAN,
  };
}
