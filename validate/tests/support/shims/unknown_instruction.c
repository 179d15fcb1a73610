// Meets an instruction that the processor lacks, after MPI has taken SIGILL for itself as UCX does.
#include <mpi.h>

#include <signal.h>
#include <stdlib.h>

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  if (getenv("BEFORE_MPI")) raise(SIGILL);
  signal(SIGILL, SIG_DFL);
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Barrier(MPI_Comm comm) {
  raise(SIGILL);
  return PMPI_Barrier(comm);
}
