// NCCL and RCCL over MPI. An operation takes its turn in its stream, and holds the stream until it
// is done.
#include "emulator.h"

#include <mpi.h>
#include <nccl.h>

#include <cstring>
#include <set>
#include <unistd.h>
#include <vector>

using namespace emulator;

struct EmulatedCommunicator {
  MPI_Comm comm;
  cudaStream_t stream;     // of the latest call
  long issued[2], done[2]; // operations outside a graph, and inside
  std::set<std::string> connected;
};

using Start = std::function<void(MPI_Request *)>;
static std::vector<Start> group;
static ncclComm_t group_owner;
static bool in_group;
static double *end_of_halo; // the last value that the running group receives

static void run(const std::vector<Start> &starts) {
  enum { PATIENCE_SECONDS = 60 };
  std::vector<MPI_Request> requests(starts.size());
  for (size_t i = 0; i < starts.size(); i++) starts[i](&requests[i]);
  const double deadline = PMPI_Wtime() + PATIENCE_SECONDS;
  for (int done = 0; !done;) {
    PMPI_Testall((int)requests.size(), requests.data(), &done, MPI_STATUSES_IGNORE);
    require(done || PMPI_Wtime() < deadline, "every rank must run the same NCCL operations");
  }

  if (end_of_halo) maybe_flip(end_of_halo);
  end_of_halo = nullptr;
}

// Whatever their streams, events must order a communicator's operations.
static void enqueue_in_turn(ncclComm_t comm, bool in_graph) {
  enqueue(comm->stream, [comm, in_graph, starts = group, turn = comm->issued[in_graph]++] {
    require(comm->done[in_graph]++ % comm->issued[in_graph] == turn,
            "NCCL's operations must run in the order of their calls");
    run(starts);
  });
}

// NCCL connects on the first use of a peer, or of a collective at a size.
static void connect(ncclComm_t comm, const std::string &what) {
  const bool is_first = comm->connected.insert(what).second;
  require(!is_first || !is_capturing(), "NCCL cannot connect during a capture");
}

static ncclResult_t submit(ncclComm_t comm, cudaStream_t stream, const void *values, size_t length,
                           Start start) {
  require(on_device(values, 8 * length), "NCCL's buffers must be on the device");
  require(group.empty() || comm->stream == stream, "a group must use one stream");
  require(is_capturing() || !is_running_a_graph(),
          "RCCL, by default, must not be called while a graph is running");
  comm->stream = stream;
  group_owner = comm;
  group.push_back(std::move(start));
  return in_group ? ncclSuccess : ncclGroupEnd();
}

ncclResult_t ncclGroupStart() {
  in_group = true;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  count("NCCL calls");
  if (!group.empty()) enqueue_in_turn(group_owner, is_capturing());
  group.clear();
  in_group = false;
  return ncclSuccess;
}

ncclResult_t ncclGetVersion(int *version) {
  *version = (int)setting("EMULATED_NCCL", 22105);
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  const int process = getpid();
  memset(id, 0, sizeof *id);
  memcpy(id, &process, sizeof process);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank) {
  int colour = 0, size = 0, device = current_device();
  memcpy(&colour, &id, sizeof colour);
  note_cpus("opening NCCL");
  *comm = new EmulatedCommunicator();
  PMPI_Comm_split(MPI_COMM_WORLD, colour, rank, &(*comm)->comm);
  PMPI_Comm_size((*comm)->comm, &size);
  require(size == ranks, "every rank must have the same identifier");
  std::vector<int> devices((size_t)ranks);
  PMPI_Allgather(&device, 1, MPI_INT, devices.data(), 1, MPI_INT, (*comm)->comm);
  require(std::set<int>(devices.begin(), devices.end()).size() == devices.size(),
          "NCCL's ranks must not share a device");
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  require(!has_graphs(), "NCCL waits for ever for a graph that outlives its communicator");
  synchronize_device();
  PMPI_Comm_free(&comm->comm);
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void *values, size_t length, ncclDataType_t, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  connect(comm, "to " + std::to_string(peer));
  return submit(comm, stream, values, length, [=](MPI_Request *request) {
    PMPI_Issend(through_the_bus(values), (int)length, MPI_DOUBLE, peer, 0, comm->comm, request);
  });
}

ncclResult_t ncclRecv(void *values, size_t length, ncclDataType_t, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  connect(comm, "from " + std::to_string(peer));
  return submit(comm, stream, values, length, [=](MPI_Request *request) {
    end_of_halo = static_cast<double *>(through_the_bus(values)) + length - 1;
    PMPI_Irecv(through_the_bus(values), (int)length, MPI_DOUBLE, peer, 0, comm->comm, request);
  });
}

ncclResult_t ncclAllReduce(const void *values, void *totals, size_t length, ncclDataType_t,
                           ncclRedOp_t, ncclComm_t comm, cudaStream_t stream) {
  count("NCCL sums");
  connect(comm, "sum of " + std::to_string(length));
  return submit(comm, stream, totals, length, [=](MPI_Request *request) {
    PMPI_Iallreduce(values == totals ? MPI_IN_PLACE : through_the_bus(values),
                    through_the_bus(totals), (int)length, MPI_DOUBLE, MPI_SUM, comm->comm, request);
  });
}
