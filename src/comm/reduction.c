// The three ways that sums travel: by MPI from the host, by NCCL on the device, or not at all.
#include "comm/reduction.h"

#include "base/events.h"
#include "base/trace.h"
#include "base/watch.h"
#include "comm/transport.h"

#include <string.h>

// NCCL connects on the first use of an algorithm, which it picks by size, and it cannot do that
// while a graph is being captured. The halo's peers connect in the set-up's test product.
static void connect_communicator(const Reduction *reduction) {
  for (int count = 1; count <= SUM_COUNT; count++)
    reduction->communicator->sum(QUEUE_COMPUTE, reduction->sums, reduction->live->sum, count);
}

void reduction_create(Reduction *reduction, const Backend *backend, const Options *options) {
  *reduction =
      (Reduction){.backend = backend, .log_sync = options->log_sync, .request = MPI_REQUEST_NULL};
  reduction->host = backend->allocate(MEMORY_PINNED, sizeof(Scalars));
  *reduction->host = (Scalars){0};

  // The scalars can stay on the device if no sum has to pass through MPI.
  const Communicator *communicator = transport_communicator(backend, options);
  const bool needs_mpi = comm_team()->size > 1 && !communicator;
  const bool stay_on_device = backend->advance && options->tier == TIER_TUNED && !needs_mpi;

  // Otherwise the tuned tier's kernels write straight to the host, and the baseline copies.
  if (backend->on_device && (stay_on_device || options->tier == TIER_BASELINE))
    reduction->device = backend->allocate(MEMORY_DEVICE, sizeof(Scalars));
  else
    reduction->device = reduction->host;
  reduction->sums = reduction->device->sum;

  if (stay_on_device) reduction->live = reduction->device;
  if (stay_on_device && communicator) {
    reduction->communicator = communicator;
    reduction->sums = reduction->device->own;
    connect_communicator(reduction);
  }
}

void reduction_destroy(Reduction *reduction) {
  if (reduction->device != reduction->host)
    reduction->backend->release(MEMORY_DEVICE, reduction->device);
  reduction->backend->release(MEMORY_PINNED, reduction->host);
}

// The copy needs no wait: the host next changes its scalars after a fetch on the same queue.
void reduction_reset(Reduction *reduction, const Scalars *initial) {
  const Backend *backend = reduction->backend;
  *reduction->host = *initial;
  reduction->traced = 0;

  if (reduction->device == reduction->host) return;
  backend->copy(QUEUE_COMPUTE, COPY_TO_DEVICE, reduction->device, reduction->host, sizeof(Scalars));
}

static void fetch(Reduction *reduction, void *to, const void *from, size_t bytes) {
  if (to != from) reduction->backend->copy(QUEUE_COMPUTE, COPY_TO_HOST, to, from, bytes);
  reduction->backend->wait(QUEUE_COMPUTE);
}

_Static_assert((int)TRACED_SUMS == (int)SUM_COUNT, "the trace must hold all the sums");

static void trace_advances(Reduction *reduction) {
  while (reduction->traced < reduction->host->advances) {
    const int64_t place = reduction->traced % RECENT_NORMS;
    trace_sums(reduction->host->recent_sums[place].own, reduction->host->recent_sums[place].sum);
    reduction->traced++;
  }
  watch_go_on();
}

void reduction_fetch(Reduction *reduction) {
  if (!reduction->live) return;
  fetch(reduction, reduction->host, reduction->live, sizeof(Scalars));
  trace_advances(reduction);
}

void log_sync_barrier(const Backend *backend, bool log_sync) {
  if (!log_sync || !events_logging()) return;
  backend->wait(QUEUE_COMPUTE);
  event_begin(EVENT_SYNC);
  comm_barrier(comm_team());
  event_end(EVENT_SYNC);
}

static void sum_on_host(Reduction *reduction, int first, int count, bool blocking) {
  const Group *team = comm_team();
  double *sums = reduction->host->sum + first;
  memcpy(reduction->host->own + first, sums, sizeof *sums * (size_t)count);
  if (team->size == 1) return;

  const double began = watch_begin_wait("a reduction");
  if (blocking)
    MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, team->comm);
  else
    MPI_Iallreduce(MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, team->comm, &reduction->request);
  watch_end_wait(began);
}

// Sums `count` slots from `first` on over the team. If not `blocking`, that only begins here.
static void begin(Reduction *reduction, int first, int count, bool blocking) {
  const Backend *backend = reduction->backend;
  double *sums = reduction->sums + first;
  log_sync_barrier(backend, reduction->log_sync);
  event_begin(EVENT_REDUCE);

  // A sum that is to travel beside other work goes by the halo's queue, once the kernels that
  // write it are done. With MPI, reduction_start then waits on that queue and sends it.
  reduction->is_queued = !blocking && backend->on_device && reduction->device == reduction->host;
  if (reduction->is_queued || (reduction->communicator && !blocking))
    backend->order(QUEUE_HALO, QUEUE_COMPUTE);

  if (reduction->communicator) {
    const Queue queue = blocking ? QUEUE_COMPUTE : QUEUE_HALO;
    reduction->communicator->sum(queue, sums, reduction->live->sum + first, count);
  } else if (!reduction->live && !reduction->is_queued) {
    fetch(reduction, reduction->host->sum + first, sums, sizeof(double) * (size_t)count);
    sum_on_host(reduction, first, count, blocking);
  }

  work_add(WORK_REDUCTIONS, 1);
  event_end(EVENT_REDUCE);
}

static void advance(Reduction *reduction, unsigned steps) {
  if (reduction->live) {
    reduction->backend->advance(reduction->live, steps);
  } else {
    scalars_advance(reduction->host, steps);
    trace_advances(reduction);
  }
}

void reduction_run(Reduction *reduction, int first, int count, unsigned steps) {
  begin(reduction, first, count, true);
  advance(reduction, steps);
}

void reduction_begin(Reduction *reduction) { begin(reduction, 0, SUMS_TO_CURVATURE, false); }

void reduction_start(Reduction *reduction) {
  if (!reduction->is_queued) return;
  reduction->is_queued = false;

  event_resume(EVENT_REDUCE);
  reduction->backend->wait(QUEUE_HALO);
  sum_on_host(reduction, 0, SUMS_TO_CURVATURE, false);
  event_end(EVENT_REDUCE);
}

bool reduction_poll(Reduction *reduction) {
  if (reduction->request == MPI_REQUEST_NULL) return false;

  int done = 0;
  const double began = watch_begin_wait("a reduction");
  MPI_Test(&reduction->request, &done, MPI_STATUS_IGNORE);
  watch_end_wait(began);
  return !done;
}

void reduction_end(Reduction *reduction, unsigned steps) {
  reduction_start(reduction);

  event_begin(EVENT_REDUCE_END);
  const double began = watch_begin_wait("a reduction");
  MPI_Wait(&reduction->request, MPI_STATUS_IGNORE);
  watch_end_wait(began);
  event_end(EVENT_REDUCE_END);

  if (reduction->communicator) reduction->backend->order(QUEUE_COMPUTE, QUEUE_HALO);
  advance(reduction, steps);
}
