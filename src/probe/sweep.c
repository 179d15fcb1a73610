// The usual probe: each of its patterns, on each route, over the sizes.
#include "base/memory.h"
#include "base/notes.h"
#include "probe/state.h"

#include <string.h>

// A collective's buffers grow with the job, so the default sizes stop before one would pass this.
enum { DEFAULT_BUFFER_LIMIT = 256 << 20 };

static const Route HOST_ROUTE = {false, false, TRANSPORT_STAGED};

// Open MPI copies device buffers to the host for its other reductions, but before version 6 not
// for MPI_Reduce_scatter, which would fault.
static bool mpi_cannot(const Probe *probe, Route route) {
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 6
  const bool lacking = true;
#else
  const bool lacking = false;
#endif
  return lacking && route.transport == TRANSPORT_GPU_MPI &&
         strcmp(probe->name, "reduce_scatter") == 0;
}

static SizeList sizes_for(ProbeRun *run, const Pattern *pattern) {
  const Flow flow = trial_describe(&run->result, pattern, HOST_ROUTE).flow;
  const int64_t most_slots = (int64_t)comm_max(comm_job(), fmax(flow.sends, flow.receives));
  return probes_sizes(run, pattern, 0, DEFAULT_BUFFER_LIMIT / max64(most_slots, 1));
}

static void admit_pattern(ProbeRun *run, const Probe *probe, const Pattern *pattern, int bytes) {
  const Flow flow = trial_describe(&run->result, pattern, HOST_ROUTE).flow;
  const double sent = (double)flow.sends * bytes, received = (double)flow.receives * bytes;
  Footprint needed = {.host = sent + received};
  for (int i = 0; i < run->route_count; i++) {
    const Route route = run->routes[i];
    needed.device =
        fmax(needed.device, sent * route.send_on_device + received * route.receive_on_device);
  }
  const int ranks = run->result.ranks, most = INT32_MAX / ranks;
  if (pattern->has_offsets && (flow.summed ? bytes / (int)sizeof(double) : bytes) > most)
    error_raise(STATUS_BAD_INPUT,
                "-probe %s on %d ranks cannot send %d bytes a rank: MPI's 32-bit offsets allow %d "
                "elements; lower -probe_sizes",
                probe->name, ranks, bytes, most);
  char what[64];
  snprintf(what, sizeof what, "%s at %d bytes", probe->name, bytes);
  probes_require_memory(run, needed, what, "lower -probe_sizes");
}

void sweep_admit(ProbeRun *run, const Probe *probe) {
  for (int i = 0; i < run->route_count; i++)
    if (mpi_cannot(probe, run->routes[i]))
      note_add("%s is measured staged only: this Open MPI does not take device buffers there",
               probe->name);
  for (const Pattern *pattern = probe->patterns; pattern->step; pattern++) {
    const SizeList sizes = sizes_for(run, pattern);
    admit_pattern(run, probe, pattern, largest_size(&sizes));
    if (pattern->streaming) admit_pattern(run, probe, pattern->streaming, largest_size(&sizes));
    if (pattern->sizes <= SIZES_DOUBLES && largest_size(&sizes) < largest_size(&run->sizes))
      note_add(
          "%s stops at %d bytes, to keep each buffer within %d MiB; -probe_sizes overrides that",
          probe->name, largest_size(&sizes), DEFAULT_BUFFER_LIMIT >> 20);
  }
}

static bool measure(ProbeRun *run, const Pattern *pattern, Route route, const SizeList *sizes,
                    ProbeResult *result) {
  const Backend *backend = run->result.machine->backend;
  const int64_t requests = 2 * max64(run->options->probe_window, run->plan.probes.peers);
  const size_t bytes = (size_t)largest_size(sizes);
  Trial trial = trial_describe(&run->result, pattern, route);
  trial.send = buffer_create(backend, route.send_on_device, route.transport,
                             bytes * trial.flow.sends, !pattern->unaligned);
  trial.receive = buffer_create(backend, route.receive_on_device, route.transport,
                                bytes * trial.flow.receives, !pattern->unaligned);
  // Nothing is timed on a page's first use, or can match a payload by chance of what it held.
  memset(trial.receive.host, 0, bytes * trial.flow.receives);
  buffer_copy(&trial.receive, COPY_TO_DEVICE, 0, bytes * trial.flow.receives);
  trial.requests = ALLOCATE(MPI_Request, requests);
  trial.statuses = ALLOCATE(MPI_Status, requests);
  trial.counts = ALLOCATE(int, trial.job.size);
  trial.offsets = ALLOCATE(int, trial.job.size);
  const bool passed = trial_measure(&trial, sizes, result);
  buffer_destroy(&trial.send);
  buffer_destroy(&trial.receive);
  RELEASE(trial.requests, trial.statuses, trial.counts, trial.offsets);
  return passed;
}

static bool sweep(ProbeRun *run, const Pattern *pattern, Route route) {
  const SizeList sizes = sizes_for(run, pattern);
  const int first_row = run->result.row_count;
  ProbeResult streamed = {0};
  const bool passed =
      (!pattern->streaming || measure(run, pattern->streaming, route, &sizes, &streamed)) &&
      measure(run, pattern, route, &sizes, &run->result);
  for (int i = 0; passed && i < streamed.row_count; i++)
    run->result.rows[first_row + i].streaming_messages_per_s = streamed.rows[i].messages_per_s;
  probe_rows_drop_from(&streamed, 0);
  memory_release(streamed.rows);
  return passed;
}

void sweep_drive(ProbeRun *run, const Probe *probe) {
  for (int r = 0; r < (probe->host_only ? 1 : run->route_count); r++) {
    const Route route = probe->host_only ? HOST_ROUTE : run->routes[r];
    if (mpi_cannot(probe, route)) continue;
    for (const Pattern *pattern = probe->patterns; pattern->step; pattern++)
      if (!sweep(run, pattern, route)) return;
  }
}
