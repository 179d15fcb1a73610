// How the event log (base/events.h) times a device's work, and names it to a profiler.
#include "backend/gpu/gpu.h"

#ifndef WITH_HIP
#include <nvtx3/nvToolsExt.h>
#endif

namespace GPU_NAMESPACE {

// Time stamps, which the device takes when its queue reaches them.
static GPU(Event_t) marks[DEVICE_MARKS];

static void mark(int index) {
  const Queue queue = index < FIRST_HALO_MARK ? QUEUE_COMPUTE : QUEUE_HALO;
  GPU_CHECK(GPU(EventRecord)(marks[index], streams[queue]));
}

static void wait_for_mark(int index) { GPU_CHECK(GPU(EventSynchronize)(marks[index])); }

// From this mark to the next.
static double seconds_after(int index) {
  float milliseconds = 0;
  GPU_CHECK(GPU(EventElapsedTime)(&milliseconds, marks[index], marks[index + 1]));
  return 1e-3 * milliseconds;
}

static void wait_for_both_queues() {
  wait_for(QUEUE_COMPUTE);
  wait_for(QUEUE_HALO);
}

static int (*push_range)(const char *name);
static int (*pop_range)();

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

void attach_event_hooks() {
  for (auto &event : marks) GPU_CHECK(GPU(EventCreate)(&event));

  EventHooks hooks = {};
  hooks.mark = mark;
  hooks.wait_for_mark = wait_for_mark;
  hooks.seconds_after = seconds_after;
  if (options->log_view_blocking) hooks.wait_for_device = wait_for_both_queues;

  find_profiler();
  if (push_range) {
    hooks.range_begin = [](const char *name) { push_range(name); };
    hooks.range_end = [] { pop_range(); };
  }

  events_attach(&hooks, options->log_view_gpu_time);
}

void detach_event_hooks() {
  const EventHooks none = {};
  events_attach(&none, false);

  for (auto event : marks) GPU_CHECK(GPU(EventDestroy)(event));
}

} // namespace GPU_NAMESPACE
