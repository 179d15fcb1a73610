// Halos and sums by NCCL or, under HIP, by RCCL, which has the same calls. One communicator, used
// in the same order on every rank.
#include "backend/gpu/gpu.h"

#ifdef WITH_HIP
#include <rccl/rccl.h>
#else
#include <nccl.h>
#endif

// hipcc would copy the constant table to the device, and then miss its functions there.
#ifndef __HIP_DEVICE_COMPILE__
namespace GPU_NAMESPACE {

static_assert(sizeof(ncclUniqueId) == COMMUNICATOR_ID_BYTES, "NCCL's identifier has a new size");

static ncclComm_t team; // of the ranks that share the problem

static void check(ncclResult_t result, const char *call) {
  if (result == ncclSuccess) return;
  error_abort(STATUS_REFUSED, "%s failed: %s; NCCL_DEBUG=WARN tells more", call,
              ncclGetErrorString(result));
}

// An earlier RCCL does not notice that its stream is being captured, and reuses what a graph needs.
static void refuse_graphs_of_old_rccl() {
  enum { RCCL_OF_ROCM_6_1 = 21806 }; // 2.18.6
  int version = 0;
  check(ncclGetVersion(&version), "ncclGetVersion");

  const bool may_use_graphs = options->tier == TIER_TUNED && options->graph_rows > 0;
  if (version < RCCL_OF_ROCM_6_1 && may_use_graphs)
    error_abort(STATUS_REFUSED, "RCCL works in graphs only from ROCm 6.1 on; add -graph_rows 0");
}

static void make_id(char *bytes) {
  if (GPU_VENDOR == VENDOR_AMD) refuse_graphs_of_old_rccl();

  ncclUniqueId id;
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  memcpy(bytes, &id, sizeof id);
}

static void open_team(const char *bytes, int rank, int ranks) {
  ncclUniqueId id;
  memcpy(&id, bytes, sizeof id);
  check(ncclCommInitRank(&team, ranks, id, rank), "ncclCommInitRank");
}

static void close_team() { check(ncclCommDestroy(team), "ncclCommDestroy"); }
static void begin_group() { check(ncclGroupStart(), "ncclGroupStart"); }
static void end_group() { check(ncclGroupEnd(), "ncclGroupEnd"); }

static void send_to(const double *values, int count, int to) {
  check(ncclSend(values, (size_t)count, ncclDouble, to, team, streams[QUEUE_HALO]), "ncclSend");
}

static void receive_from(double *values, int count, int from) {
  check(ncclRecv(values, (size_t)count, ncclDouble, from, team, streams[QUEUE_HALO]), "ncclRecv");
}

static void sum(Queue queue, const double *own, double *totals, int count) {
  if (queue == QUEUE_COMPUTE) sums_finish();
  check(ncclAllReduce(own, totals, (size_t)count, ncclDouble, ncclSum, team, streams[queue]),
        "ncclAllReduce");
}

static constexpr Communicator describe_communicator() {
  Communicator table = {};
  table.make_id = make_id;
  table.open = open_team;
  table.close = close_team;
  table.begin_group = begin_group;
  table.end_group = end_group;
  table.send = send_to;
  table.receive = receive_from;
  table.sum = sum;
  return table;
}

const Communicator nccl_communicator = describe_communicator();

} // namespace GPU_NAMESPACE
#endif
