// The parts of the Kokkos back end, which runs in the installation's default execution space.
#pragma once

#include <Kokkos_Core.hpp>

#define KERNEL_FUNCTION static KOKKOS_INLINE_FUNCTION
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#endif
#include "backend/device/for_cxx.h"

namespace on_kokkos {

#include "backend/device/device_table.h"

using Space = Kokkos::DefaultExecutionSpace;
using Memory = Space::memory_space;
using Device = Kokkos::Device<Space, Memory>;
using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
constexpr bool ON_HOST = std::is_same_v<Memory, Kokkos::HostSpace>;

// kokkos.cpp
extern double *spare_sums; // in `Memory`
const Space &space_of(Queue queue);

} // namespace on_kokkos
