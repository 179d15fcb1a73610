// CUDA and HIP under one spelling: GPU(Malloc) is cudaMalloc or hipMalloc. Each has a namespace of
// its own, so that one executable can hold both.
#pragma once

#ifdef WITH_HIP
#include <hip/hip_runtime.h>

#define GPU(name) hip##name
#define GPU_NAMESPACE on_hip
#define GPU_PLATFORM "HIP"
#define GPU_VENDOR VENDOR_AMD
#define GPU_REMEDY "ask the scheduler for a GPU, check rocminfo and ROCR_VISIBLE_DEVICES"
#define GPU_PROPERTIES hipDeviceProp_t
#define GPU_ALLOCATE_PINNED(pointer, bytes) hipHostMalloc(pointer, bytes, hipHostMallocDefault)
#define GPU_RELEASE_PINNED hipHostFree
#define GPU_OUT_OF_MEMORY hipErrorOutOfMemory
#define GPU_GRAPH_FLAGS 0
#define GPU_READ_ONCE(pointer) __builtin_nontemporal_load(pointer)
#define GPU_SHUFFLE_DOWN(value, distance, width) __shfl_down(value, distance, width)
#else
#include <cuda_runtime.h>

#define GPU(name) cuda##name
#define GPU_NAMESPACE on_cuda
#define GPU_PLATFORM "CUDA"
#define GPU_VENDOR VENDOR_NVIDIA
#define GPU_REMEDY "ask the scheduler for a GPU, check nvidia-smi and CUDA_VISIBLE_DEVICES"
#define GPU_PROPERTIES cudaDeviceProp
#define GPU_ALLOCATE_PINNED(pointer, bytes) cudaMallocHost(pointer, bytes)
#define GPU_RELEASE_PINNED cudaFreeHost
#define GPU_OUT_OF_MEMORY cudaErrorMemoryAllocation
#define GPU_GRAPH_FLAGS cudaGraphInstantiateFlagUseNodePriority
#define GPU_READ_ONCE(pointer) __ldcs(pointer)
#define GPU_SHUFFLE_DOWN(value, distance, width) __shfl_down_sync(~0U, value, distance, width)
#endif

// Ends the job if a call of the runtime fails.
#define GPU_CHECK(call)                                                                            \
  do {                                                                                             \
    const GPU(Error_t) status = (call);                                                            \
    if (status != GPU(Success))                                                                    \
      error_abort(STATUS_REFUSED, GPU_PLATFORM " failed at %s:%d: %s", __FILE__, __LINE__,         \
                  GPU(GetErrorString)(status));                                                    \
  } while (0)
