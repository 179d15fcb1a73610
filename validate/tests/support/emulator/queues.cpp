// Streams, events and graphs. Queued work is held back, and runs in whatever legal order the
// schedule asks for.
#include "emulator.h"

#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <vector>

using namespace emulator;

// The point at which a stream has run its first `steps` steps.
struct Point {
  cudaStream_t stream;
  size_t steps;
};

struct Step {
  Task task;   // may be empty
  Point after; // may name no stream
};

struct EmulatedStream {
  bool is_urgent;
  size_t done = 0;
  std::deque<Step> waiting = {};

  Point end() { return {this, done + waiting.size()}; }
};

struct EmulatedEvent {
  Point point;
  bool is_captured, has_time;
  std::shared_ptr<double> time;
};

// Its points count from the start of the graph.
struct EmulatedGraph {
  cudaStream_t origin;
  std::vector<std::pair<cudaStream_t, Step>> steps = {};
  std::map<cudaStream_t, size_t> length = {}; // of every stream that has joined
  std::map<cudaStream_t, size_t> joined = {}; // how much of each the origin waits for
};

static std::vector<cudaStream_t> streams;
static cudaGraph_t capture;
static int graphs;
static Point end_of_last_graph; // until the host has waited for it
static const std::string schedule = getenv("EMULATED_SCHEDULE") ?: "late";
static const bool is_random = isdigit(schedule[0]);
static std::mt19937 dice((unsigned)setting("EMULATED_SCHEDULE", 0));

static void reach(Point point) {
  for (cudaStream_t stream = point.stream; stream && stream->done < point.steps; stream->done++) {
    reach(stream->waiting.front().after);
    if (stream->waiting.front().task) stream->waiting.front().task();
    stream->waiting.pop_front();
  }
}

static void run_to(Point point) {
  if (!point.stream || point.stream->done >= point.steps) return;
  set_device_accessible(true);
  reach(point);
  set_device_accessible(false);
}

static void follow_schedule(cudaStream_t stream) {
  if (schedule == "early" || schedule == (stream->is_urgent ? "early_halo" : "early_compute"))
    run_to(stream->end());
  while (is_random && dice() % 4 == 0) {
    cudaStream_t chosen = streams[dice() % streams.size()];
    run_to({chosen, chosen->done + dice() % (chosen->waiting.size() + 1)});
  }
}

static bool is_captured(cudaStream_t stream) { return capture && capture->length.count(stream); }

static void add_step(cudaStream_t stream, const Step &step) {
  require(stream, "work must go on one of halocg's streams");
  if (capture) {
    require(is_captured(stream), "a stream must join the capture before it takes work");
    capture->steps.emplace_back(stream, step);
    capture->length[stream]++;
  } else {
    stream->waiting.push_back(step);
    follow_schedule(stream);
  }
}

static void host_waits_for(Point point) {
  require(!capture, "the host must not wait during a capture");
  count("host waits");
  if (point.stream == end_of_last_graph.stream && point.steps >= end_of_last_graph.steps)
    end_of_last_graph = {};
  run_to(point);
}

void emulator::enqueue(cudaStream_t stream, Task task) { add_step(stream, {std::move(task), {}}); }
bool emulator::has_graphs() { return graphs > 0; }
bool emulator::is_running_a_graph() { return end_of_last_graph.stream; }
bool emulator::is_capturing() { return capture; }
bool emulator::schedule_reverses_threads() { return is_random ? dice() % 2 : schedule != "late"; }

bool emulator::has_queued_work() {
  for (cudaStream_t stream : streams)
    for (const Step &step : stream->waiting)
      if (step.task && !stream->is_urgent) return true;
  return false;
}

void emulator::synchronize_device() {
  require(!capture, "the host must not wait during a capture");
  for (cudaStream_t stream : streams) run_to(stream->end());
  end_of_last_graph = {};
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  *least = 0;
  *greatest = -1;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned, int priority) {
  streams.push_back(*stream = new EmulatedStream{priority < 0});
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  run_to(stream->end());
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (wait_is_dropped()) return cudaSuccess;
  const bool is_packing = stream->is_urgent && !stream->waiting.empty();
  if (!stream->is_urgent) count("waits for the compute queue");
  host_waits_for(stream->end());
  if (is_packing && has_queued_work()) count("halo waits with work queued");
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (wait_is_dropped()) return cudaSuccess;
  count("stream waits");
  require(event->is_captured == (capture != nullptr), "a wait must not cross a capture's edge");
  if (capture) capture->length.emplace(stream, 0);
  if (capture && stream == capture->origin)
    capture->joined[event->point.stream] = event->point.steps;
  add_step(stream, {nullptr, event->point});
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  *event = new EmulatedEvent{{}, false, true, nullptr};
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
  *event = new EmulatedEvent{};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->has_time) {
    count("time stamps");
    if (stream->is_urgent) count("time stamps beside the halo");
    event->time = std::make_shared<double>();
    enqueue(stream, [time = event->time] { *time = now(); });
  }
  event->is_captured = is_captured(stream);
  event->point = event->is_captured ? Point{stream, capture->length[stream]} : stream->end();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (!wait_is_dropped()) host_waits_for(event->point);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  for (cudaEvent_t event : {start, end})
    require(event->time && event->point.stream->done >= event->point.steps,
            "an event must be complete before its time is read");
  *milliseconds = (float)(1e3 * (*end->time - *start->time));
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  capture = new EmulatedGraph{stream};
  capture->length[stream] = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t origin, cudaGraph_t *graph) {
  for (const auto &[stream, length] : capture->length)
    require(stream == origin || capture->joined[stream] == length,
            "every stream must rejoin the one that began the capture");
  *graph = capture;
  graphs++;
  capture = nullptr;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long) {
  *executable = new EmulatedGraph(*graph);
  graphs++;
  return cudaSuccess;
}

// A branch runs on a stream of its own: it is not ordered with the stream it was captured from.
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t origin) {
  static cudaStream_t branch;
  if (!branch) cudaStreamCreateWithPriority(&branch, 0, -1);
  require(graph->length.size() <= 2, "a graph may have one branch");
  count("graph launches");
  const Point starts[] = {branch->end(), origin->end()};
  for (auto [stream, step] : graph->steps) {
    const Point start = starts[step.after.stream == graph->origin];
    if (step.after.stream) step.after = {start.stream, start.steps + step.after.steps};
    add_step(starts[stream == graph->origin].stream, step);
  }
  end_of_last_graph = origin->end();
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  graphs--;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return cudaGraphDestroy(graph); }
