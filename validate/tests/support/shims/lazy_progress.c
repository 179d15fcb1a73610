// An MPI on which nothing finishes before it is waited for. It counts the polls of each halo
// exchange and nonblocking reduction, and at the end prints the fewest.
#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>

typedef struct {
  bool in_flight;
  int polls, waits, fewest;
} Operation;
static Operation halo, reduction;

static void finish(Operation *operation) {
  if (!operation->in_flight) return;
  if (operation->waits++ == 0 || operation->polls < operation->fewest)
    operation->fewest = operation->polls;
  operation->in_flight = false;
  operation->polls = 0;
}

int MPI_Startall(int count, MPI_Request requests[]) {
  halo.in_flight = true;
  return PMPI_Startall(count, requests);
}

int MPI_Testall(int count, MPI_Request requests[], int *done, MPI_Status statuses[]) {
  if (!halo.in_flight) return PMPI_Testall(count, requests, done, statuses);
  halo.polls++;
  *done = 0;
  return MPI_SUCCESS;
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[]) {
  finish(&halo);
  return PMPI_Waitall(count, requests, statuses);
}

int MPI_Iallreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
  reduction.in_flight = true;
  return PMPI_Iallreduce(from, to, count, type, op, comm, request);
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  if (!reduction.in_flight) return PMPI_Test(request, done, status);
  reduction.polls++;
  *done = 0;
  return MPI_SUCCESS;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
  finish(&reduction);
  return PMPI_Wait(request, status);
}

int MPI_Finalize(void) {
  fprintf(stderr, "polls: halo %d, reduction %d\n", halo.fewest, reduction.fewest);
  return PMPI_Finalize();
}
