// The halo exchange: each rank packs the values of x that others need, and receives its ghosts.
// On a device, all of an exchange goes on the halo queue, beside the diagonal product:
//
//              post                 start                  finish
//   staged     pack, copy to host   wait, MPI_Startall     MPI_Waitall, copy to device
//   gpu_mpi    pack                 wait, MPI_Startall     MPI_Waitall
//   nccl       pack                 queue the messages
#include "comm/halo.h"

#include "base/events.h"
#include "base/memory.h"
#include "base/trace.h"
#include "base/watch.h"
#include "comm/comm.h"
#include "comm/transport.h"

enum { TAG_HALO = 2 };
static const size_t STEP_BYTES = HALO_SIDES * sizeof(uint64_t); // in the log of hashes

typedef struct {
  double *device; // in the back end's memory
  double *wire;   // what the messages use: the same, or a pinned copy when staged
  size_t bytes;
} Buffer;

struct Halo {
  const Backend *backend;
  const Communicator *communicator; // NULL if MPI carries the messages
  HaloPlan plan;
  Buffer ghosts, outgoing;
  LocalIndex *send_rows; // in the back end's memory
  uint64_t *hash_log;    // there too, if the back end hashes the halo; see halo_hashes.h
  int request_count;
  MPI_Request *requests; // persistent: the receives, then the sends
  MPI_Status *statuses;
};

static Buffer buffer_create(const Backend *backend, int64_t count, bool staged) {
  Buffer buffer = {.bytes = sizeof(double) * (size_t)count};
  buffer.device = backend->allocate(MEMORY_DEVICE, buffer.bytes);
  buffer.wire = staged ? backend->allocate(MEMORY_PINNED, buffer.bytes) : buffer.device;
  return buffer;
}

static void buffer_destroy(const Backend *backend, const Buffer *buffer) {
  if (buffer->wire != buffer->device) backend->release(MEMORY_PINNED, buffer->wire);
  backend->release(MEMORY_DEVICE, buffer->device);
}

static bool needs_copy(const Buffer *buffer) {
  return buffer->wire != buffer->device && buffer->bytes > 0;
}

static void stage_to_host(const Backend *backend, const Buffer *buffer) {
  event_begin(EVENT_COPY_FROM_DEVICE);
  backend->copy(QUEUE_HALO, COPY_TO_HOST, buffer->wire, buffer->device, buffer->bytes);
  event_end(EVENT_COPY_FROM_DEVICE);
}

static void stage_to_device(const Backend *backend, const Buffer *buffer) {
  event_begin(EVENT_COPY_TO_DEVICE);
  backend->copy(QUEUE_HALO, COPY_TO_DEVICE, buffer->device, buffer->wire, buffer->bytes);
  event_end(EVENT_COPY_TO_DEVICE);
}

static void create_requests(Halo *halo) {
  const HaloPlan *plan = &halo->plan;
  halo->request_count = plan->receives + plan->sends;
  halo->requests = ALLOCATE(MPI_Request, halo->request_count);
  halo->statuses = ALLOCATE(MPI_Status, halo->request_count);

  for (int i = 0; i < plan->receives; i++) {
    const Neighbour from = plan->from[i];
    MPI_Recv_init(halo->ghosts.wire + from.first, from.count, MPI_DOUBLE, from.rank, TAG_HALO,
                  comm_team()->comm, &halo->requests[i]);
  }
  for (int i = 0; i < plan->sends; i++) {
    const Neighbour to = plan->to[i];
    MPI_Send_init(halo->outgoing.wire + to.first, to.count, MPI_DOUBLE, to.rank, TAG_HALO,
                  comm_team()->comm, &halo->requests[plan->receives + i]);
  }
}

// Fills the log's first steps with zeros.
static void clear_hash_log(const Halo *halo, int64_t steps) {
  uint64_t *zeros = ALLOCATE(uint64_t, steps * HALO_SIDES);
  backend_copy_now(halo->backend, COPY_TO_DEVICE, halo->hash_log, zeros, steps * STEP_BYTES);
  memory_release(zeros);
}

Halo *halo_create(const Backend *backend, const Options *options, HaloPlan *plan) {
  const bool staged = backend->on_device && options->transport == TRANSPORT_STAGED;
  Halo *halo = ALLOCATE(Halo, 1);
  *halo = (Halo){.backend = backend,
                 .communicator = transport_communicator(backend, options),
                 .plan = *plan,
                 .send_rows = plan->send_rows};
  halo->ghosts = buffer_create(backend, plan->ghost_count, staged);
  halo->outgoing = buffer_create(backend, plan->send_count, staged);

  if (backend->hashes_halo && comm_team()->size > 1) {
    halo->hash_log = backend->allocate(MEMORY_DEVICE, HALO_LOG_STEPS * STEP_BYTES);
    clear_hash_log(halo, HALO_LOG_STEPS);
  }

  if (backend->on_device) {
    const size_t bytes = sizeof(LocalIndex) * (size_t)plan->send_count;
    halo->send_rows = backend->allocate(MEMORY_DEVICE, bytes);
    if (bytes) backend->copy(QUEUE_HALO, COPY_TO_DEVICE, halo->send_rows, plan->send_rows, bytes);
  }

  if (halo->communicator)
    transport_open_communicator(halo->communicator);
  else
    create_requests(halo);

  *plan = (HaloPlan){0};
  return halo;
}

void halo_destroy(Halo *halo) {
  if (halo->communicator) halo->communicator->close();
  for (int i = 0; i < halo->request_count; i++) MPI_Request_free(&halo->requests[i]);

  buffer_destroy(halo->backend, &halo->ghosts);
  buffer_destroy(halo->backend, &halo->outgoing);
  if (halo->backend->on_device) halo->backend->release(MEMORY_DEVICE, halo->send_rows);
  if (halo->hash_log) halo->backend->release(MEMORY_DEVICE, halo->hash_log);
  RELEASE(halo->plan.from, halo->plan.to, halo->plan.send_rows, halo->requests, halo->statuses);
  memory_release(halo);
}

const HaloPlan *halo_plan(const Halo *halo) { return &halo->plan; }
const double *halo_ghosts(const Halo *halo) { return halo->ghosts.device; }

static bool is_idle(const Halo *halo) { return halo->plan.receives + halo->plan.sends == 0; }

static void start_receives(Halo *halo) {
  if (halo->plan.receives) MPI_Startall(halo->plan.receives, halo->requests);
}

void halo_post(Halo *halo, const double *x, const KernelCall *direction) {
  const Backend *backend = halo->backend;
  if (is_idle(halo)) return;

  // A host is done with the last ghosts, so it can be ready for the next before it packs.
  if (!backend->on_device) start_receives(halo);
  // x must be complete, and the last multiply-add done with the ghosts.
  backend->order(QUEUE_HALO, QUEUE_COMPUTE);

  const PackCall pack = {.buffer = halo->outgoing.device,
                         .x = x,
                         .index = halo->send_rows,
                         .count = halo->plan.send_count,
                         .direction = direction};
  if (halo->plan.sends) backend->pack(QUEUE_HALO, &pack);
  if (needs_copy(&halo->outgoing)) stage_to_host(backend, &halo->outgoing);
}

static void queue_messages(const Halo *halo) {
  const HaloPlan *plan = &halo->plan;
  const Communicator *communicator = halo->communicator;

  communicator->begin_group();
  for (const Neighbour *from = plan->from; from < plan->from + plan->receives; from++)
    communicator->receive(halo->ghosts.device + from->first, from->count, from->rank);
  for (const Neighbour *to = plan->to; to < plan->to + plan->sends; to++)
    communicator->send(halo->outgoing.device + to->first, to->count, to->rank);
  communicator->end_group();
}

static void start_messages(Halo *halo) {
  const HaloPlan *plan = &halo->plan;

  // MPI knows nothing of queues. Receives too must wait, until the last ghosts have been used.
  halo->backend->wait(QUEUE_HALO);
  if (halo->backend->on_device) start_receives(halo);
  if (plan->sends) MPI_Startall(plan->sends, halo->requests + plan->receives);
}

static bool host_hashes(const Halo *halo) {
  return comm_team()->size > 1 && !halo->backend->on_device && !halo->hash_log;
}

void halo_start(Halo *halo) {
  const HaloPlan *plan = &halo->plan;
  if (!is_idle(halo)) {
    if (halo->communicator)
      queue_messages(halo);
    else
      start_messages(halo);
  }

  // An idle rank marks too, so that all ranks' traces keep in step.
  if (host_hashes(halo)) trace_values(MARK_SENT, halo->outgoing.device, plan->send_count);
  work_add(WORK_MESSAGES, plan->sends);
  work_add(WORK_MESSAGE_BYTES, (double)plan->send_count * sizeof(double));
}

bool halo_poll(Halo *halo) {
  if (halo->request_count == 0) return false;

  int done = 0;
  const double began = watch_begin_wait("a halo exchange");
  MPI_Testall(halo->request_count, halo->requests, &done, halo->statuses);
  watch_end_wait(began);
  return !done;
}

void halo_finish(Halo *halo) {
  const Buffer *ghosts = &halo->ghosts;
  if (halo->request_count) {
    const double began = watch_begin_wait("a halo exchange");
    MPI_Waitall(halo->request_count, halo->requests, halo->statuses);
    watch_end_wait(began);
  }
  watch_go_on();

  if (host_hashes(halo)) trace_values(MARK_RECEIVED, ghosts->device, halo->plan.ghost_count);
  if (is_idle(halo)) return;

  // What still has to happen on the halo queue must come before the off-diagonal pass.
  if (needs_copy(ghosts)) stage_to_device(halo->backend, ghosts);
  if (needs_copy(ghosts) || halo->communicator) halo->backend->order(QUEUE_COMPUTE, QUEUE_HALO);
}

HaloHashCall halo_hash_call(const Halo *halo, const Scalars *live) {
  const Trace *trace = trace_followed();
  if (!halo->hash_log || !trace) return (HaloHashCall){.log = NULL};

  return (HaloHashCall){.sent = halo->outgoing.device,
                        .received = halo->ghosts.device,
                        .sent_count = halo->plan.send_count,
                        .received_count = halo->plan.ghost_count,
                        .sign = trace->sign,
                        .log = halo->hash_log,
                        .step = live ? 0 : trace_reserve(MARK_RECEIVED)};
}

void halo_trace_hashes(const Halo *halo) {
  const Trace *trace = trace_followed();
  if (!halo->hash_log || !trace) return;

  const int64_t steps = min64(ceil_div(trace->next, MARK_KINDS), HALO_LOG_STEPS);
  uint64_t *hashes = ALLOCATE(uint64_t, steps * HALO_SIDES);
  backend_copy_now(halo->backend, COPY_TO_HOST, hashes, halo->hash_log, steps * STEP_BYTES);
  clear_hash_log(halo, steps);

  for (int64_t step = 0; step < steps; step++) {
    trace_mark_step(step, MARK_SENT, hashes[step * HALO_SIDES + HALO_SENT]);
    trace_mark_step(step, MARK_RECEIVED, hashes[step * HALO_SIDES + HALO_RECEIVED]);
  }
  memory_release(hashes);
}
