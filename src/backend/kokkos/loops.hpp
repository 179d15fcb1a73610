// How a loop is run. A loop is a functor that adds each index's terms to a Sums. The totals land in
// the execution space's memory, so the host does not wait for them.
#pragma once

#include "backend/kokkos/shared.hpp"
#include "backend/kokkos/versions.hpp"

namespace on_kokkos {

using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<int64_t>>;

inline Range range(int64_t length, Queue queue = QUEUE_COMPUTE) {
  return Range(spaces[queue], 0, length);
}

template <int COUNT> struct Sums {
  double sum[COUNT] = {};

  KOKKOS_FUNCTION void operator+=(const Sums &other) {
    for (int s = 0; s < COUNT; s++) sum[s] += other.sum[s];
  }
};

// Lets parallel_for run a loop that was written for parallel_reduce.
template <typename Loop> struct WithoutSums {
  Loop loop;

  template <typename Index> KOKKOS_FUNCTION void operator()(const Index &index) const {
    typename Loop::value_type unused;
    loop(index, unused);
  }
};

template <typename Policy, typename Loop>
void run_without_sums(const char *name, const Policy &policy, const Loop &loop) {
  Kokkos::parallel_for(name, policy, WithoutSums<Loop>{loop});
}

// Overwrites `totals` with the loop's sums, unless it is NULL.
template <typename Policy, typename Loop>
void run(const char *name, const Policy &policy, const Loop &loop, double *totals) {
  if (!totals) {
    run_without_sums(name, policy, loop);
    return;
  }

  using LoopSums = typename Loop::value_type;
  const Kokkos::View<LoopSums, Memory, Unmanaged> result((LoopSums *)totals);
  Kokkos::parallel_reduce(name, policy, loop, result);
}

} // namespace on_kokkos
