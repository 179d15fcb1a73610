// All that differs between Kokkos 3 and later releases. Kokkos 3 is what Debian 12 ships, and
// halocg runs it on the host only.
#pragma once

#include "backend/kokkos/shared.hpp"

namespace on_kokkos {

enum { ANY_DEVICE = -1 }; // Kokkos chooses

#if KOKKOS_VERSION >= 40000

using PinnedMemory = Kokkos::SharedHostPinnedSpace;

inline void initialize_kokkos(int threads, int device) {
  Kokkos::InitializationSettings settings;
  settings.set_num_threads(threads);
  settings.set_disable_warnings(true);
  if (device != ANY_DEVICE) settings.set_device_id(device);
  Kokkos::initialize(settings);
}

// An instance of the execution space whose work can run beside the default one's.
inline Space second_queue() {
  if (ON_HOST) return Space();

  std::vector<int> weights = {1, 1}; // Kokkos 4.0 takes neither a temporary nor a constant
  return Kokkos::Experimental::partition_space(Space(), weights)[0];
}

#else

static_assert(ON_HOST, "on a device, halocg needs Kokkos 4 or later");

using PinnedMemory = Kokkos::HostSpace;

inline void initialize_kokkos(int threads, int /*device*/) {
  Kokkos::InitArguments arguments;
  arguments.num_threads = threads;
  arguments.disable_warnings = true;
  Kokkos::initialize(arguments);
}

inline Space second_queue() { return Space(); }

// Kokkos 3 joins the threads' sums (see loops.hpp) through volatile references.
template <int COUNT> struct Sums;
template <int COUNT> void operator+=(volatile Sums<COUNT> &to, const volatile Sums<COUNT> &from) {
  for (int s = 0; s < COUNT; s++) to.sum[s] = to.sum[s] + from.sum[s];
}

#endif

} // namespace on_kokkos
