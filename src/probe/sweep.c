// The usual probe: each of its patterns, on each route, over the sizes.
#include "base/memory.h"
#include "base/notes.h"
#include "probe/state.h"

#include <string.h>

// A collective's buffers grow with the job, so the default sizes stop before one would pass this.
enum { DEFAULT_BUFFER_MIB = 256, DEFAULT_BUFFER_LIMIT = DEFAULT_BUFFER_MIB << 20 };

static const Route HOST_ROUTE = {.transport = TRANSPORT_STAGED};

// Open MPI copies device buffers to the host for its other reductions, but before version 6 not
// for MPI_Reduce_scatter, which would fault.
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 6
static const bool REDUCE_SCATTER_TAKES_DEVICE_BUFFERS = false;
#else
static const bool REDUCE_SCATTER_TAKES_DEVICE_BUFFERS = true;
#endif

static bool mpi_can_run(const Probe *probe, Route route) {
  if (route.transport != TRANSPORT_GPU_MPI) return true;
  if (strcmp(probe->name, "reduce_scatter") == 0) return REDUCE_SCATTER_TAKES_DEVICE_BUFFERS;
  return true;
}

// A pattern's flow is the same on every route, so the host's will do.
static Flow flow_of(ProbeRun *run, const Pattern *pattern) {
  return trial_describe(&run->result, pattern, HOST_ROUTE).flow;
}

static SizeList sizes_for(ProbeRun *run, const Pattern *pattern) {
  const Flow flow = flow_of(run, pattern);
  const int64_t most_slots = (int64_t)comm_max(comm_job(), fmax(flow.sends, flow.receives));
  return probes_sizes(run, pattern, 0, DEFAULT_BUFFER_LIMIT / max64(most_slots, 1));
}

// Every buffer has a side on the host. The device must hold those of the route that needs most.
static Footprint footprint_of_buffers(const ProbeRun *run, const Flow *flow, int bytes) {
  const double sent = (double)flow->sends * bytes;
  const double received = (double)flow->receives * bytes;

  Footprint needed = {.host = sent + received};
  for (int i = 0; i < run->route_count; i++) {
    double on_device = 0;
    if (run->routes[i].send_on_device) on_device += sent;
    if (run->routes[i].receive_on_device) on_device += received;
    needed.device = fmax(needed.device, on_device);
  }
  return needed;
}

static void admit_pattern(ProbeRun *run, const Probe *probe, const Pattern *pattern, int bytes) {
  const Flow flow = flow_of(run, pattern);

  const int ranks = run->result.ranks;
  const int most_elements = INT32_MAX / ranks;
  if (pattern->has_offsets && flow_elements(&flow, bytes) > most_elements)
    error_raise(STATUS_BAD_INPUT,
                "-probe %s on %d ranks cannot send %d bytes a rank: MPI's 32-bit offsets allow %d "
                "elements; lower -probe_sizes",
                probe->name, ranks, bytes, most_elements);

  char what[64];
  snprintf(what, sizeof what, "%s at %d bytes", probe->name, bytes);
  probes_require_memory(run, footprint_of_buffers(run, &flow, bytes), what, "lower -probe_sizes");
}

void sweep_admit(ProbeRun *run, const Probe *probe) {
  for (int i = 0; i < run->route_count; i++)
    if (!mpi_can_run(probe, run->routes[i]))
      note_add("%s is measured staged only: this Open MPI does not take device buffers there",
               probe->name);

  for (const Pattern *pattern = probe->patterns; pattern->step; pattern++) {
    const SizeList sizes = sizes_for(run, pattern);
    const int largest = largest_size(&sizes);
    admit_pattern(run, probe, pattern, largest);
    if (pattern->streaming) admit_pattern(run, probe, pattern->streaming, largest);

    const bool follows_sizes = pattern->sizes == SIZES_BYTES || pattern->sizes == SIZES_DOUBLES;
    if (follows_sizes && largest < largest_size(&run->sizes))
      note_add(
          "%s stops at %d bytes, to keep each buffer within %d MiB; -probe_sizes overrides that",
          probe->name, largest, DEFAULT_BUFFER_MIB);
  }
}

static void create_buffers(Trial *trial, const Backend *backend, size_t largest) {
  const Route route = trial->route;
  const size_t sent = largest * trial->flow.sends;
  const size_t received = largest * trial->flow.receives;
  const bool on_page = !trial->pattern->unaligned;

  trial->send = buffer_create(backend, route.send_on_device, route.transport, sent, on_page);
  trial->receive =
      buffer_create(backend, route.receive_on_device, route.transport, received, on_page);

  // Clearing the buffer keeps page faults out of the times, and stale data from passing the check.
  memset(trial->receive.host, 0, received);
  buffer_copy(&trial->receive, COPY_TO_DEVICE, 0, received);

  const int64_t requests = 2 * max64(trial->options->probe_window, trial->peers);
  trial->requests = ALLOCATE(MPI_Request, requests);
  trial->statuses = ALLOCATE(MPI_Status, requests);
  trial->counts = ALLOCATE(int, trial->job.size);
  trial->offsets = ALLOCATE(int, trial->job.size);
}

static void destroy_buffers(const Trial *trial) {
  buffer_destroy(&trial->send);
  buffer_destroy(&trial->receive);
  RELEASE(trial->requests, trial->statuses, trial->counts, trial->offsets);
}

// Adds rows to `destination`. Like the next two, it returns false if a check failed.
static bool measure(ProbeRun *run, const Pattern *pattern, Route route, const SizeList *sizes,
                    ProbeResult *destination) {
  Trial trial = trial_describe(&run->result, pattern, route);

  create_buffers(&trial, run->result.machine->backend, (size_t)largest_size(sizes));
  const bool passed = trial_measure(&trial, sizes, destination);
  destroy_buffers(&trial);
  return passed;
}

// Measures a pattern and its streaming form. The streaming form gets no rows of its own: its
// message rates are copied into the pattern's rows.
static bool measure_beside_streaming(ProbeRun *run, const Pattern *pattern, Route route,
                                     const SizeList *sizes) {
  const int first_row = run->result.row_count;
  ProbeResult streamed = {0};

  bool passed = measure(run, pattern->streaming, route, sizes, &streamed);
  if (passed) passed = measure(run, pattern, route, sizes, &run->result);
  if (passed)
    for (int i = 0; i < streamed.row_count; i++)
      run->result.rows[first_row + i].streaming_messages_per_s = streamed.rows[i].messages_per_s;

  probe_rows_drop_from(&streamed, 0);
  memory_release(streamed.rows);
  return passed;
}

static bool sweep_route(ProbeRun *run, const Probe *probe, Route route) {
  for (const Pattern *pattern = probe->patterns; pattern->step; pattern++) {
    const SizeList sizes = sizes_for(run, pattern);

    bool passed;
    if (pattern->streaming)
      passed = measure_beside_streaming(run, pattern, route, &sizes);
    else
      passed = measure(run, pattern, route, &sizes, &run->result);
    if (!passed) return false;
  }
  return true;
}

void sweep_drive(ProbeRun *run, const Probe *probe) {
  if (probe->host_only) {
    sweep_route(run, probe, HOST_ROUTE);
    return;
  }

  for (int i = 0; i < run->route_count; i++) {
    if (!mpi_can_run(probe, run->routes[i])) continue;
    if (!sweep_route(run, probe, run->routes[i])) return;
  }
}
