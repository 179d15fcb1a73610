// The device's memory, queues, time stamps and graphs.
#include "backend/gpu/gpu.h"

#include "backend/device/allocate.h"
#include "backend/device/select_device.h"

#ifndef WITH_HIP
#include <nvtx3/nvToolsExt.h>
#endif

namespace GPU_NAMESPACE {

static GPU(Event_t) reached[2], marks[DEVICE_MARKS];

static void mark(int index) {
  const Queue queue = index < FIRST_HALO_MARK ? QUEUE_COMPUTE : QUEUE_HALO;
  GPU_CHECK(GPU(EventRecord)(marks[index], streams[queue]));
}

static void wait_for_mark(int index) { GPU_CHECK(GPU(EventSynchronize)(marks[index])); }

static double seconds_after(int index) {
  float milliseconds = 0;
  GPU_CHECK(GPU(EventElapsedTime)(&milliseconds, marks[index], marks[index + 1]));
  return 1e-3 * milliseconds;
}

static void wait_for_both_queues() {
  wait_for(QUEUE_COMPUTE);
  wait_for(QUEUE_HALO);
}

static int (*push_range)(const char *name), (*pop_range)();

// rocprofv3 --marker-trace preloads ROCTx, so halocg need not be built with it.
static void find_profiler() {
#ifdef WITH_HIP
  push_range = reinterpret_cast<decltype(push_range)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"));
  pop_range = reinterpret_cast<decltype(pop_range)>(dlsym(RTLD_DEFAULT, "roctxRangePop"));
#else
  push_range = nvtxRangePushA;
  pop_range = nvtxRangePop;
#endif
}

static void attach_event_hooks() {
  for (GPU(Event_t) & event : marks) GPU_CHECK(GPU(EventCreate)(&event));
  EventHooks hooks = {mark, wait_for_mark, seconds_after, nullptr, nullptr, nullptr};
  if (options->log_view_blocking) hooks.wait_for_device = wait_for_both_queues;
  find_profiler();
  if (push_range) {
    hooks.range_begin = [](const char *name) { push_range(name); };
    hooks.range_end = [] { pop_range(); };
  }
  events_attach(&hooks, options->log_view_gpu_time);
}

bool open_device(const Options *given, int node_rank, int node_ranks, DeviceInfo *info) {
  options = given;
  if (select_device(options, node_rank, node_ranks, info) < 0) return false;
  cache_bytes = info->cache_bytes;
  if (!kernels_fit_device())
    return error_raise(STATUS_REFUSED,
                       "this build has no code for the %s; rebuild with " GPU_PLATFORM
                       "_ARCH set to its architecture",
                       info->name);
  // The halo's small kernels must get ahead of the product's thousands of blocks.
  int priority[2] = {0, 0};
  GPU_CHECK(GPU(DeviceGetStreamPriorityRange)(&priority[QUEUE_COMPUTE], &priority[QUEUE_HALO]));
  for (int queue = 0; queue < COUNT_OF(streams); queue++) {
    GPU_CHECK(
        GPU(StreamCreateWithPriority)(&streams[queue], GPU(StreamNonBlocking), priority[queue]));
    GPU_CHECK(GPU(EventCreateWithFlags)(&reached[queue], GPU(EventDisableTiming)));
  }
  attach_event_hooks();
  sums_make_room(SUM_COUNT * MOST_VECTOR_BLOCKS);
  return true;
}

void close_device() {
  const EventHooks none = {};
  events_attach(&none, false);
  sums_close();
  for (GPU(Event_t) event : marks) GPU_CHECK(GPU(EventDestroy)(event));
  for (GPU(Event_t) event : reached) GPU_CHECK(GPU(EventDestroy)(event));
  for (GPU(Stream_t) stream : streams) GPU_CHECK(GPU(StreamDestroy)(stream));
}

void *allocate(MemorySpace space, size_t bytes) { return gpu_allocate(space, bytes); }

// Both calls wait for the work that is queued.
void release(MemorySpace space, void *block) {
  sums_finish();
  GPU_CHECK(space == MEMORY_DEVICE ? GPU(Free)(block) : GPU_RELEASE_PINNED(block));
}

void copy(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes) {
  if (queue == QUEUE_COMPUTE) sums_finish();
  const auto kind = direction == COPY_TO_DEVICE ? GPU(MemcpyHostToDevice) : GPU(MemcpyDeviceToHost);
  GPU_CHECK(GPU(MemcpyAsync)(to, from, bytes, kind, streams[queue]));
  backend_count_copy(direction, bytes);
}

void order(Queue later, Queue earlier) {
  if (earlier == QUEUE_COMPUTE) sums_finish();
  GPU_CHECK(GPU(EventRecord)(reached[earlier], streams[earlier]));
  GPU_CHECK(GPU(StreamWaitEvent)(streams[later], reached[earlier], 0));
}

void wait_for(Queue queue) {
  if (queue == QUEUE_COMPUTE) sums_finish();
  GPU_CHECK(GPU(StreamSynchronize)(streams[queue]));
}

Graph *graph_create(void (*work)(void *context), void *context) {
  const GPU(Stream_t) stream = streams[QUEUE_COMPUTE];
  GPU(Graph_t) graph = nullptr;
  GPU(GraphExec_t) executable = nullptr;
  sums_finish();
  // Thread-local, so that the threads of MPI and NCCL may go on calling the runtime.
  GPU_CHECK(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeThreadLocal)));
  work(context);
  sums_finish();
  GPU_CHECK(GPU(StreamEndCapture)(stream, &graph));
  GPU_CHECK(GPU(GraphInstantiateWithFlags)(&executable, graph, GPU_GRAPH_FLAGS));
  GPU_CHECK(GPU(GraphDestroy)(graph));
  return reinterpret_cast<Graph *>(executable);
}

void graph_launch(Graph *graph) {
  sums_finish();
  GPU_CHECK(GPU(GraphLaunch)(reinterpret_cast<GPU(GraphExec_t)>(graph), streams[QUEUE_COMPUTE]));
}

void graph_destroy(Graph *graph) {
  GPU_CHECK(GPU(GraphExecDestroy)(reinterpret_cast<GPU(GraphExec_t)>(graph)));
}

} // namespace GPU_NAMESPACE
