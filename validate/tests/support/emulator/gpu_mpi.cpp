// Makes MPI GPU-aware under EMULATED_GPU_MPI. Like the real thing it waits for no stream. Otherwise
// a device buffer reaches MPI as it is, and faults.
#include "emulator.h"

#include <mpi.h>

#include <cstdio>
#include <cstdlib>

using namespace emulator;

static void *reachable(const void *buffer) {
  static const bool is_aware = setting("EMULATED_GPU_MPI", 0);
  if (!is_aware || !on_device(buffer)) return const_cast<void *>(buffer);
  count("device buffers given to MPI");
  return through_the_bus(buffer);
}

void emulator::maybe_flip(double *last_value) {
  static int halos;
  int rank = 0, victim = -1, turn = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  sscanf(getenv("EMULATED_FLIP") ?: "", "%d %d", &victim, &turn);
  if (++halos == turn && rank == victim) *reinterpret_cast<unsigned char *>(last_value) ^= 1;
}

// Only the halo has persistent requests. These are its first, and its last receive's last value.
static MPI_Request first_halo_request = MPI_REQUEST_NULL;
static double *end_of_halo;

#define POINT_TO_POINT(name, Buffer, Last)                                                         \
  int name(Buffer *buffer, int length, MPI_Datatype type, int peer, int tag, MPI_Comm comm,        \
           Last *last) {                                                                           \
    return P##name(reachable(buffer), length, type, peer, tag, comm, last);                        \
  }

extern "C" {

int MPIX_Query_cuda_support() { return setting("EMULATED_GPU_MPI", 0) == 1; }
int MPIX_Query_rocm_support() { return MPIX_Query_cuda_support(); }

POINT_TO_POINT(MPI_Recv, void, MPI_Status)
POINT_TO_POINT(MPI_Irecv, void, MPI_Request)
POINT_TO_POINT(MPI_Isend, const void, MPI_Request)
POINT_TO_POINT(MPI_Send_init, const void, MPI_Request)

int MPI_Recv_init(void *buffer, int length, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                  MPI_Request *request) {
  void *reached = reachable(buffer);
  const int status = PMPI_Recv_init(reached, length, type, peer, tag, comm, request);
  if (!end_of_halo) first_halo_request = *request;
  end_of_halo = static_cast<double *>(reached) + length - 1;
  return status;
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[]) {
  const bool is_halo = end_of_halo && count > 0 && requests[0] == first_halo_request;
  const int status = PMPI_Waitall(count, requests, statuses);
  if (is_halo) maybe_flip(end_of_halo);
  return status;
}

int MPI_Send(const void *buffer, int length, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  return PMPI_Send(reachable(buffer), length, type, peer, tag, comm);
}

int MPI_Sendrecv(const void *out, int out_length, MPI_Datatype out_type, int to, int out_tag,
                 void *in, int in_length, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                 MPI_Status *status) {
  return PMPI_Sendrecv(reachable(out), out_length, out_type, to, out_tag, reachable(in), in_length,
                       in_type, from, in_tag, comm, status);
}

// A barrier is there to time something, so it should find the device idle.
int MPI_Barrier(MPI_Comm comm) {
  if (has_queued_work()) count("barriers with work queued");
  return PMPI_Barrier(comm);
}

int MPI_Bcast(void *buffer, int length, MPI_Datatype type, int root, MPI_Comm comm) {
  return PMPI_Bcast(reachable(buffer), length, type, root, comm);
}

int MPI_Allreduce(const void *values, void *totals, int length, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
  return PMPI_Allreduce(reachable(values), reachable(totals), length, type, operation, comm);
}

int MPI_Reduce(const void *values, void *totals, int length, MPI_Datatype type, MPI_Op operation,
               int root, MPI_Comm comm) {
  return PMPI_Reduce(reachable(values), reachable(totals), length, type, operation, root, comm);
}

// As in Open MPI before version 6, MPI_Reduce_scatter is not GPU-aware.

// Each side has a buffer and one length or, in the v forms, lengths and offsets.
#define ONE(side) int side##_length
#define ONE_PASSED(side) side##_length
#define MANY(side) const int side##_lengths[], const int side##_offsets[]
#define MANY_PASSED(side) side##_lengths, side##_offsets
#define ALL MPI_Comm comm
#define ALL_PASSED comm
#define ROOTED int root, MPI_Comm comm
#define ROOTED_PASSED root, comm
#define COLLECTIVE(name, Out, In, Ranks)                                                           \
  int name(const void *out, Out(out), MPI_Datatype out_type, void *in, In(in),                     \
           MPI_Datatype in_type, Ranks) {                                                          \
    return P##name(reachable(out), Out##_PASSED(out), out_type, reachable(in), In##_PASSED(in),    \
                   in_type, Ranks##_PASSED);                                                       \
  }

COLLECTIVE(MPI_Allgather, ONE, ONE, ALL)
COLLECTIVE(MPI_Allgatherv, ONE, MANY, ALL)
COLLECTIVE(MPI_Alltoall, ONE, ONE, ALL)
COLLECTIVE(MPI_Alltoallv, MANY, MANY, ALL)
COLLECTIVE(MPI_Gather, ONE, ONE, ROOTED)
COLLECTIVE(MPI_Gatherv, ONE, MANY, ROOTED)
COLLECTIVE(MPI_Scatter, ONE, ONE, ROOTED)
COLLECTIVE(MPI_Scatterv, MANY, ONE, ROOTED)
}
