// Gives the probes a link whose speed is known. MPI_Wtime becomes a clock that only this rank's
// calls advance, so every figure can be worked out beforehand.
//
//   LINK_CURVE="8192:1418 16384:401"  MB/s from each size up; below the first, 1000
//   LINK_WAIT=10                      microseconds in each MPI_Waitall
//   LINK_SLOW_RANK=1                  this rank's calls take five times as long
//   LINK_TICK=10                      the clock's step in microseconds, which MPI_Wtick conceals
//
// Sends and MPI_Allreduce take bytes / bandwidth, and MPI_Barrier one microsecond.
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static double now; // microseconds

static double setting(const char *name, double otherwise) {
  const char *text = getenv(name);
  return text ? strtod(text, NULL) : otherwise;
}

static void spend(double microseconds) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == setting("LINK_SLOW_RANK", -1)) microseconds *= 5;
  now += microseconds;
}

static void transfer(int count, MPI_Datatype type) {
  if (type == MPI_CHAR) return; // the short reply
  int size = 0;
  PMPI_Type_size(type, &size);
  double bytes = fmax((double)count * size, 1), rate = 1000;
  for (char *at = getenv("LINK_CURVE"); at && *at && strtod(at, &at) <= bytes;)
    rate = strtod(at + 1, &at);
  spend(bytes / rate);
}

double MPI_Wtime(void) {
  const double tick = setting("LINK_TICK", 0);
  now += tick > 0 ? 0.03 : 1e-6;
  return 1e-6 * (tick > 0 ? tick * floor(now / tick) : now);
}

int MPI_Send(const void *out, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  transfer(count, type);
  return PMPI_Send(out, count, type, to, tag, comm);
}

int MPI_Isend(const void *out, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
  transfer(count, type);
  return PMPI_Isend(out, count, type, to, tag, comm, request);
}

int MPI_Sendrecv(const void *out, int count, MPI_Datatype type, int to, int tag, void *in,
                 int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                 MPI_Status *status) {
  transfer(count, type);
  return PMPI_Sendrecv(out, count, type, to, tag, in, in_count, in_type, from, in_tag, comm,
                       status);
}

int MPI_Allreduce(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  transfer(count, type);
  return PMPI_Allreduce(out, in, count, type, op, comm);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses) {
  spend(setting("LINK_WAIT", 0));
  return PMPI_Waitall(count, requests, statuses);
}

int MPI_Barrier(MPI_Comm comm) {
  spend(1);
  return PMPI_Barrier(comm);
}
