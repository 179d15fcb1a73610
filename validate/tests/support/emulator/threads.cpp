// Runs a kernel's threads as fibers, so that barriers and shuffles really execute. One warp runs as
// far as it can before the next begins, which exposes a missing barrier.
#undef _FORTIFY_SOURCE // it forbids jumps between stacks
#include "emulator.h"
#include "fiber.h"

EmulatedIndex threadIdx, blockIdx, gridDim;

namespace emulator {

// Stacks are an odd number of cache lines apart, so that their tops do not share cache sets.
enum { MOST_THREADS = 1024, STACK_BYTES = (16 << 10) + 320 };
enum Pause { AT_SHUFFLE, AT_BARRIER, AT_END };

static Fiber host, fibers[MOST_THREADS];
static const Task *body;
static unsigned block_threads, warp_threads, warps_paused;
static bool reversed;
static Pause warp_pause, block_pause;
// By turns, as a lane may be one shuffle ahead of another.
static unsigned long long offered[2][MOST_THREADS];
static unsigned turn;

static unsigned first_thread_of_next_warp() {
  return reversed ? block_threads - (warps_paused + 1) * warp_threads : warps_paused * warp_threads;
}

// Returns false when the block has ended.
[[gnu::always_inline]] static inline bool choose_next_thread(Pause pause) {
  const unsigned lane = threadIdx.x & (warp_threads - 1);
  if (lane == 0) warp_pause = pause;
  if (pause != warp_pause) require(false, "all of a warp must reach a shuffle or a barrier");
  if (lane + 1 < warp_threads) {
    threadIdx.x++;
  } else if (pause == AT_SHUFFLE) {
    threadIdx.x -= lane;
    turn++;
  } else {
    if (warps_paused == 0) block_pause = pause;
    require(pause == block_pause, "all of a block must reach a barrier");
    warps_paused = (warps_paused + 1) % (block_threads / warp_threads);
    threadIdx.x = first_thread_of_next_warp();
    return warps_paused || pause == AT_BARRIER;
  }
  return true;
}

[[gnu::always_inline]] static inline void pause_thread(Pause pause) {
  Fiber *own = &fibers[threadIdx.x];
  switch_fiber(own, choose_next_thread(pause) ? &fibers[threadIdx.x] : &host);
}

static void run_fiber() {
  for (;;) {
    (*body)();
    pause_thread(AT_END);
  }
}

static void run_block() {
  threadIdx.x = first_thread_of_next_warp();
  switch_fiber(&host, &fibers[threadIdx.x]);
}

static void run_grid(unsigned blocks, unsigned threads, const Task &thread) {
  static unsigned created;
  for (; created < threads; created++) create_fiber(&fibers[created], STACK_BYTES, run_fiber);

  warp_threads = (unsigned)setting("EMULATED_WARP", 32);
  require(threads % warp_threads == 0, "a block must be whole warps");
  body = &thread;
  block_threads = threads;
  gridDim.x = blocks;
  reversed = schedule_reverses_threads();
  for (unsigned block = 0; block < blocks; block++) {
    blockIdx.x = reversed ? blocks - 1 - block : block;
    run_block();
  }
}

void launch(const void *kernel, int blocks, int threads, cudaStream_t stream, Task thread) {
  require(blocks > 0 && threads > 0 && threads <= MOST_THREADS, "a launch must have a valid size");
  count("launches");
  note_cpus("a launch");
  enqueue(stream, [=] {
    run_grid((unsigned)blocks, (unsigned)threads, thread);
    spend_time(kernel, (double)blocks * threads);
  });
}

} // namespace emulator

using namespace emulator;

void __syncthreads() { pause_thread(AT_BARRIER); }

unsigned long long __shfl_down_sync(unsigned, unsigned long long value, int distance, int width) {
  unsigned long long *values = offered[turn % 2];
  values[threadIdx.x] = value;
  pause_thread(AT_SHUFFLE);
  return (int)(threadIdx.x & (width - 1)) + distance < width ? values[threadIdx.x + distance]
                                                             : value;
}

double __shfl_down_sync(unsigned mask, double value, int distance, int width) {
  const auto bits = __builtin_bit_cast(unsigned long long, value);
  return __builtin_bit_cast(double, __shfl_down_sync(mask, bits, distance, width));
}
