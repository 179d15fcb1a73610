// The loops around the vector kernels of backend/kernels.h, and the packing of the halo.
#include "backend/gpu/gpu.h"

namespace GPU_NAMESPACE {

KERNEL_LIST(KERNEL_BODY_TYPE)

// The elements a thread loads at once. Loads cannot pass stores, so a body that writes takes one.
constexpr int batch_of(KernelId id) {
  const bool only_reads = id == KERNEL_DOT || id == KERNEL_NORM || id == KERNEL_READ;
  return only_reads ? 4 : 1;
}

// Runs the body on every element, and leaves each thread block's sums. A thread's elements are a
// whole grid apart, so that neighbouring threads read neighbouring elements.
template <typename Body, int BATCH>
static __global__ void __launch_bounds__(THREADS)
    vector_loop(Operands given, int64_t length, const Scalars *live, double *partial_sums) {
  if (has_stopped(live)) return;

  const Operands operands = with_scalars(given, live);
  double sums[SUM_COUNT] = {};
  const int64_t stride = (int64_t)gridDim.x * THREADS;
  int64_t i = (int64_t)blockIdx.x * THREADS + threadIdx.x;

  // Whole batches. The compiler's own unrolling would cost a division.
  NOT_UNROLLED
  for (; i + (BATCH - 1) * stride < length; i += BATCH * stride) {
    FOR_BATCH(j, BATCH) { add_terms(sums, Body::SUMS, Body::at(&operands, i + j * stride)); }
  }

  // The elements that fill no batch.
  if constexpr (BATCH > 1) {
    NOT_UNROLLED
    for (; i < length; i += stride) add_terms(sums, Body::SUMS, Body::at(&operands, i));
  }

  if constexpr (Body::SUMS > 0)
    thread_block_sums<Body::SUMS>(sums, partial_sums + blockIdx.x * Body::SUMS);
}

template <typename Body, int BATCH> static void launch_vector_loop(const KernelCall *call) {
  int thread_blocks = thread_blocks_for(ceil_div(call->length, BATCH));

  double *partial_sums = nullptr;
  if constexpr (Body::SUMS > 0) {
    thread_blocks = (int)min64(thread_blocks, MOST_SUMMING_THREAD_BLOCKS);
    partial_sums = sums_begin(call->sums, Body::SUMS, thread_blocks, /*add=*/false, call->live);
  }

  launch(vector_loop<Body, BATCH>, thread_blocks, THREADS, QUEUE_COMPUTE, call->operands,
         call->length, call->live, partial_sums);
}

#define VECTOR_LOOP_LAUNCHER(id, ...) launch_vector_loop<Body_##id, batch_of(KERNEL_##id)>,
void run_kernel(const KernelCall *call) {
  using Launcher = void (*)(const KernelCall *);
  static const Launcher launchers[] = {KERNEL_LIST(VECTOR_LOOP_LAUNCHER)};
  launchers[call->id](call);
}

// Copies the values that neighbours need into the buffer that is sent.
static __global__ void __launch_bounds__(THREADS) pack_loop(PackCall call) {
  const int64_t k = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  if (k < call.count) call.buffer[k] = call.x[call.index[k]];
}

void pack(Queue queue, const PackCall *call) {
  launch(pack_loop, thread_blocks_for(call->count), THREADS, queue, *call);
}

// All kernels are built for the same architectures, so one can answer for them.
bool kernels_fit_device() {
  GPU(FuncAttributes) attributes;
  return GPU(FuncGetAttributes)(&attributes, (const void *)pack_loop) == GPU(Success);
}

} // namespace GPU_NAMESPACE
