// HIP on the emulated device. emulator.mk writes hip_names.h, which has the names that differ from
// CUDA's only in their prefix.
#pragma once

#include <cuda_runtime.h>
#include <cusparse.h>

#include <hip_names.h>

#define hipDeviceProp_t cudaDeviceProp
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipHostMalloc(block, bytes, flags) cudaMallocHost(block, bytes)
#define hipHostFree cudaFreeHost
#define __builtin_nontemporal_load __ldcs
#define __shfl_down(...) __shfl_down_sync(~0U, __VA_ARGS__)
