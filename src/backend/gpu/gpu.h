// The parts of the CUDA and HIP back end.
#pragma once

#include "backend/device/vendor.h"

#define KERNEL_FUNCTION static __device__ __forceinline__
#define READ_ONCE(pointer) GPU_READ_ONCE(pointer)
#include "backend/device/for_cxx.h"

#ifndef LAUNCH_KERNEL
#define LAUNCH_KERNEL(kernel, blocks, threads, stream, ...)                                        \
  kernel<<<blocks, threads, 0, stream>>>(__VA_ARGS__)
#endif

namespace GPU_NAMESPACE {

#include "backend/device/device_table.h"

// No kernel depends on the width of a warp: threads exchange values within groups of 32, and a
// branch around an exchange is taken by whole multiples of 64.
enum { BLOCK = BLOCK_ROWS, GROUP = 32, WIDEST_WARP = 64 };
enum { MOST_VECTOR_BLOCKS = 8192 };

inline GPU(Stream_t) streams[2];

inline int blocks_for(int64_t threads, int64_t most = INT32_MAX) {
  return (int)max64(1, min64(ceil_div(threads, BLOCK), most));
}

template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, int blocks, int threads, Queue queue, Arguments... arguments) {
  (void)GPU(GetLastError)(); // an MPI that asks the runtime about a host pointer may leave one
  LAUNCH_KERNEL(kernel, blocks, threads, streams[queue], arguments...);
  GPU_CHECK(GPU(GetLastError)());
}

// The first thread of each `width` gets their sum.
template <typename Number> KERNEL_FUNCTION Number group_sum(Number value, int width) {
  for (int distance = width / 2; distance; distance /= 2)
    value += GPU_SHUFFLE_DOWN(value, distance, width);
  return value;
}

// Adds each of SUMS values over the block, in a fixed order, into totals[0 .. SUMS).
template <int SUMS, int THREADS = BLOCK>
KERNEL_FUNCTION void block_sums(const double *values, double *totals, bool add = false) {
  __shared__ double shared[SUMS][THREADS];
  UNROLLED for (int s = 0; s < SUMS; s++) shared[s][threadIdx.x] = values[s];
  __syncthreads();
  if (threadIdx.x >= (SUMS * GROUP + WIDEST_WARP - 1) / WIDEST_WARP * WIDEST_WARP) return;
  const int s = (int)threadIdx.x / GROUP, lane = (int)threadIdx.x % GROUP;
  double sum = 0;
  if (s < SUMS) UNROLLED for (int i = 0; i < THREADS; i += GROUP) sum += shared[s][i + lane];
  sum = group_sum(sum, GROUP);
  if (s < SUMS && lane == 0) totals[s] = add ? totals[s] + sum : sum;
}

// runtime.cu
Graph *graph_create(void (*work)(void *context), void *context);
void graph_launch(Graph *graph);
void graph_destroy(Graph *graph);

// sums.cu
void sums_make_room(int64_t more_blocks);
void sums_close();
// Where a kernel of so many blocks is to leave each block's `count` sums. Their totals reach
// `totals`, or are added to it, before anything else can look.
double *sums_begin(double *totals, int count, int blocks, bool add, const Scalars *live);
void sums_finish();

// vector_loops.cu
bool kernels_fit_device();

// library_product.cu
extern const bool has_sliced_ell;

// nccl.cu
extern const Communicator nccl_communicator;

} // namespace GPU_NAMESPACE
