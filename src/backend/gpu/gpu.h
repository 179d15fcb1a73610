// What the files of the CUDA and HIP back end share: how kernels are launched, and how their
// threads add up.
#pragma once

#include "backend/device/vendor.h"

#define KERNEL_FUNCTION static __device__ __forceinline__
#define READ_ONCE(pointer) GPU_READ_ONCE(pointer)
#include "backend/device/for_cxx.h"

// The tests' emulator defines its own.
#ifndef LAUNCH_KERNEL
#define LAUNCH_KERNEL(kernel, thread_blocks, threads, stream, ...)                                 \
  kernel<<<thread_blocks, threads, 0, stream>>>(__VA_ARGS__)
#endif

namespace GPU_NAMESPACE {

#include "backend/device/device_table.h"

// The threads of a thread block, in the product and the vector kernels.
enum { THREADS = THREAD_BLOCK_ROWS };

// No kernel depends on the width of a warp: threads exchange values within groups of 32, and a
// branch around an exchange is taken by whole multiples of 64.
enum { GROUP_THREADS = 32, WIDEST_WARP = 64 };

// A vector kernel with sums has no more thread blocks than this, so that one can add up their sums.
enum { MOST_SUMMING_THREAD_BLOCKS = 8192 };

inline GPU(Stream_t) streams[2]; // by Queue

// At least one, since an empty launch is an error.
inline int thread_blocks_for(int64_t threads) {
  const int64_t needed = ceil_div(threads, THREADS);
  return (int)max64(1, min64(needed, INT32_MAX));
}

template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, int thread_blocks, int threads, Queue queue, Arguments... arguments) {
  (void)GPU(GetLastError)(); // an MPI that asks the runtime about a host pointer may leave one
  LAUNCH_KERNEL(kernel, thread_blocks, threads, streams[queue], arguments...);
  GPU_CHECK(GPU(GetLastError)());
}

// The first of each `width` neighbouring threads gets the sum of their values.
template <typename Number> KERNEL_FUNCTION Number group_sum(Number value, int width) {
  for (int distance = width / 2; distance != 0; distance /= 2)
    value += GPU_SHUFFLE_DOWN(value, distance, width);
  return value;
}

// totals[s] = the sum of values[s] over the thread block, in a fixed order; with `add`, +=. The
// values go through shared memory, and group s then adds up sum s, so all share one barrier.
template <int SUMS, int THREAD_COUNT = THREADS>
KERNEL_FUNCTION void thread_block_sums(const double *values, double *totals, bool add = false) {
  __shared__ double shared[SUMS][THREAD_COUNT];
  FOR_BATCH(s, SUMS) shared[s][threadIdx.x] = values[s];
  __syncthreads();

  constexpr int BUSY_WARPS = (SUMS * GROUP_THREADS + WIDEST_WARP - 1) / WIDEST_WARP;
  if (threadIdx.x >= BUSY_WARPS * WIDEST_WARP) return;

  const int group = (int)threadIdx.x / GROUP_THREADS;
  const int lane = (int)threadIdx.x % GROUP_THREADS;
  double sum = 0;
  if (group < SUMS) {
    UNROLLED
    for (int i = 0; i < THREAD_COUNT; i += GROUP_THREADS) sum += shared[group][i + lane];
  }

  sum = group_sum(sum, GROUP_THREADS);
  if (group < SUMS && lane == 0) totals[group] = add ? totals[group] + sum : sum;
}

// event_hooks.cu
void attach_event_hooks();
void detach_event_hooks();

// runtime.cu
Graph *graph_create(void (*work)(void *context), void *context);
void graph_launch(Graph *graph);
void graph_destroy(Graph *graph);

// sums.cu
void sums_make_room(int64_t more_thread_blocks);
void sums_close();
// Where a kernel is to leave the `count` sums of each of its thread blocks. At the next sums_finish
// or sooner, their totals reach `totals`, or are added to it.
double *sums_begin(double *totals, int count, int thread_blocks, bool add, const Scalars *live);
void sums_finish();

// vector_loops.cu
bool kernels_fit_device(); // whether this build has code for the current device

// library_product.cu
extern const bool has_sliced_ell;

// nccl.cu
extern const Communicator nccl_communicator;

} // namespace GPU_NAMESPACE
