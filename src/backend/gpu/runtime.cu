// The device's memory, queues and graphs. Whatever may look at the compute queue's results first
// calls sums_finish, because the last kernel of a sum is put off until then (see sums.cu).
#include "backend/gpu/gpu.h"

#include "backend/device/gpu_memory.h"
#include "backend/device/select_device.h"

namespace GPU_NAMESPACE {

// For each queue, the point in it that the other was last told to wait for.
static GPU(Event_t) reached[COUNT_OF(streams)];

static void create_queues() {
  // The halo's small kernels must get ahead of the product's thousands of thread blocks.
  int lowest = 0;
  int highest = 0;
  GPU_CHECK(GPU(DeviceGetStreamPriorityRange)(&lowest, &highest));

  for (int queue = 0; queue < COUNT_OF(streams); queue++) {
    const int priority = queue == QUEUE_HALO ? highest : lowest;
    GPU_CHECK(GPU(StreamCreateWithPriority)(&streams[queue], GPU(StreamNonBlocking), priority));
    GPU_CHECK(GPU(EventCreateWithFlags)(&reached[queue], GPU(EventDisableTiming)));
  }
}

bool open_device(const Options *given, int node_rank, int node_ranks, DeviceInfo *info) {
  options = given;
  if (select_device(options, node_rank, node_ranks, info) < 0) return false;
  cache_bytes = info->cache_bytes;

  if (!kernels_fit_device()) {
    return error_raise(STATUS_REFUSED,
                       "this build has no code for the %s; rebuild with %s_ARCH set to its "
                       "architecture",
                       info->name, GPU_PLATFORM);
  }

  create_queues();
  attach_event_hooks();
  sums_make_room(MOST_SUMMING_THREAD_BLOCKS);
  return true;
}

void close_device() {
  sums_close();
  detach_event_hooks();

  for (auto event : reached) GPU_CHECK(GPU(EventDestroy)(event));
  for (auto stream : streams) GPU_CHECK(GPU(StreamDestroy)(stream));
}

void *allocate(MemorySpace space, size_t bytes) { return gpu_allocate(space, bytes); }

// The runtime waits for the work that is queued before it frees anything.
void release(MemorySpace space, void *allocation) {
  sums_finish();
  gpu_release(space, allocation);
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
  sums_finish(); // what is pending now is no part of the graph

  // Thread-local, so that the threads of MPI and NCCL may go on calling the runtime.
  GPU_CHECK(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeThreadLocal)));
  work(context);
  sums_finish();
  GPU(Graph_t) graph = nullptr;
  GPU_CHECK(GPU(StreamEndCapture)(stream, &graph));

  GPU(GraphExec_t) executable = nullptr;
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
