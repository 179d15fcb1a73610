// Delays each of rank 5's reductions, as a sick node would.
#include <mpi.h>

#include <unistd.h>

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 5) usleep(20000);
  return PMPI_Allreduce(from, to, count, type, op, comm);
}
