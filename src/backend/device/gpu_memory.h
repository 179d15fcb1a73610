// Device and pinned memory straight from the runtime, which the Kokkos back end takes too.
#pragma once

#include "backend/device/for_cxx.h"
#include "backend/device/vendor.h"

static inline void *gpu_allocate(MemorySpace space, size_t bytes) {
  if (bytes == 0) bytes = 1; // so that every allocation has an address

  void *allocation = nullptr;
  const bool on_device = space == MEMORY_DEVICE;
  const GPU(Error_t) outcome =
      on_device ? GPU(Malloc)(&allocation, bytes) : GPU_ALLOCATE_PINNED(&allocation, bytes);

  if (outcome == GPU_OUT_OF_MEMORY) {
    error_abort(STATUS_REFUSED,
                "not enough %s memory for %.3g GB more; use a smaller size, -memory_fraction or "
                "more GPUs",
                on_device ? "device" : "pinned host", 1e-9 * (double)bytes);
  }
  GPU_CHECK(outcome);
  return allocation;
}

static inline void gpu_release(MemorySpace space, void *allocation) {
  if (space == MEMORY_DEVICE)
    GPU_CHECK(GPU(Free)(allocation));
  else
    GPU_CHECK(GPU_RELEASE_PINNED(allocation));
}
