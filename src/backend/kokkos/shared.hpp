// What the files of the Kokkos back end share. It runs in the installation's default execution
// space.
#pragma once

#include <Kokkos_Core.hpp>
#include <vector>

#define KERNEL_FUNCTION static KOKKOS_INLINE_FUNCTION
#include "backend/device/for_cxx.h"

namespace on_kokkos {

#include "backend/device/device_table.h"

using Space = Kokkos::DefaultExecutionSpace;
using Memory = Space::memory_space;
using Device = Kokkos::Device<Space, Memory>;
using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
constexpr bool ON_HOST = std::is_same_v<Memory, Kokkos::HostSpace>;

inline std::vector<Space> spaces; // by Queue
inline double *spare_sums;        // room for SUM_COUNT sums, in `Memory`

} // namespace on_kokkos
