// Damages what rank 0 sends while a probe is timing, that is, between two readings of MPI_Wtime.
//
//   DAMAGE_BYTES=1000  the size of the messages or blocks to damage
//   DAMAGE_STALE=1     send the first such message again and again, instead of flipping one bit
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool timing, has_timed_halo;
static unsigned char *persistent;

double MPI_Wtime(void) {
  timing = !timing; // the probes read the clock in pairs, once they have examined it
  return PMPI_Wtime();
}

int MPI_Barrier(MPI_Comm comm) {
  timing = false;
  return PMPI_Barrier(comm);
}

static bool is_target(int count, MPI_Datatype type) {
  int rank = 0, size = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Type_size(type, &size);
  const char *bytes = getenv("DAMAGE_BYTES");
  return rank == 0 && bytes && (long)count * size == strtol(bytes, NULL, 10);
}

static int ranks(void) {
  int size = 0;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

// The copies are never freed, since a nonblocking send may still be reading them.
static void *damaged(const void *out, int count, MPI_Datatype type, int blocks) {
  static unsigned char *copy;
  if (!timing || !is_target(count, type)) return (void *)out;
  const bool stale = getenv("DAMAGE_STALE");
  if (stale && copy) return copy;
  int size = 0;
  PMPI_Type_size(type, &size);
  const size_t bytes = (size_t)count * size * blocks;
  copy = memcpy(malloc(bytes), out, bytes);
  if (!stale) copy[bytes - 1] ^= 1;
  return copy;
}

int MPI_Send(const void *out, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return PMPI_Send(damaged(out, n, type, 1), n, type, to, tag, comm);
}

int MPI_Isend(const void *out, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
  return PMPI_Isend(damaged(out, n, type, 1), n, type, to, tag, comm, request);
}

int MPI_Sendrecv(const void *out, int n, MPI_Datatype type, int to, int tag, void *in, int in_n,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status) {
  return PMPI_Sendrecv(damaged(out, n, type, 1), n, type, to, tag, in, in_n, in_type, from, in_tag,
                       comm, status);
}

int MPI_Send_init(const void *out, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request *request) {
  if (is_target(n, type)) persistent = (unsigned char *)out;
  return PMPI_Send_init(out, n, type, to, tag, comm, request);
}

int MPI_Startall(int count, MPI_Request requests[]) {
  has_timed_halo |= timing;
  if (timing && persistent) persistent[6] ^= 1;
  return PMPI_Startall(count, requests);
}

int MPI_Bcast(void *data, int n, MPI_Datatype type, int root, MPI_Comm comm) {
  return PMPI_Bcast(damaged(data, n, type, 1), n, type, root, comm);
}

// The halo probe checks the solver's reduction, which is in place, with a call that it does not
// time.
int MPI_Allreduce(const void *out, void *in, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  if (out != MPI_IN_PLACE)
    out = damaged(out, n, type, 1);
  else if (type == MPI_DOUBLE && has_timed_halo && is_target(n, type))
    ((double *)in)[n - 1] += 1;
  return PMPI_Allreduce(out, in, n, type, op, comm);
}

int MPI_Reduce(const void *out, void *in, int n, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  return PMPI_Reduce(out == MPI_IN_PLACE ? out : damaged(out, n, type, 1), in, n, type, op, root,
                     comm);
}

int MPI_Reduce_scatter(const void *out, void *in, const int n[], MPI_Datatype type, MPI_Op op,
                       MPI_Comm comm) {
  return PMPI_Reduce_scatter(damaged(out, n[0], type, ranks()), in, n, type, op, comm);
}

int MPI_Allgather(const void *out, int n, MPI_Datatype type, void *in, int in_n,
                  MPI_Datatype in_type, MPI_Comm comm) {
  return PMPI_Allgather(damaged(out, n, type, 1), n, type, in, in_n, in_type, comm);
}

int MPI_Allgatherv(const void *out, int n, MPI_Datatype type, void *in, const int in_n[],
                   const int at[], MPI_Datatype in_type, MPI_Comm comm) {
  return PMPI_Allgatherv(damaged(out, n, type, 1), n, type, in, in_n, at, in_type, comm);
}

int MPI_Gather(const void *out, int n, MPI_Datatype type, void *in, int in_n, MPI_Datatype in_type,
               int root, MPI_Comm comm) {
  return PMPI_Gather(damaged(out, n, type, 1), n, type, in, in_n, in_type, root, comm);
}

int MPI_Gatherv(const void *out, int n, MPI_Datatype type, void *in, const int in_n[],
                const int at[], MPI_Datatype in_type, int root, MPI_Comm comm) {
  return PMPI_Gatherv(damaged(out, n, type, 1), n, type, in, in_n, at, in_type, root, comm);
}

int MPI_Scatter(const void *out, int n, MPI_Datatype type, void *in, int in_n, MPI_Datatype in_type,
                int root, MPI_Comm comm) {
  return PMPI_Scatter(damaged(out, n, type, ranks()), n, type, in, in_n, in_type, root, comm);
}

int MPI_Scatterv(const void *out, const int n[], const int at[], MPI_Datatype type, void *in,
                 int in_n, MPI_Datatype in_type, int root, MPI_Comm comm) {
  return PMPI_Scatterv(damaged(out, n[0], type, ranks()), n, at, type, in, in_n, in_type, root,
                       comm);
}

int MPI_Alltoall(const void *out, int n, MPI_Datatype type, void *in, int in_n,
                 MPI_Datatype in_type, MPI_Comm comm) {
  return PMPI_Alltoall(damaged(out, n, type, ranks()), n, type, in, in_n, in_type, comm);
}

int MPI_Alltoallv(const void *out, const int n[], const int at[], MPI_Datatype type, void *in,
                  const int in_n[], const int in_at[], MPI_Datatype in_type, MPI_Comm comm) {
  return PMPI_Alltoallv(damaged(out, n[0], type, ranks()), n, at, type, in, in_n, in_at, in_type,
                        comm);
}
