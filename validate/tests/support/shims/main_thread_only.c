// Says so if halocg calls MPI from another thread than the main one, which MPI_THREAD_FUNNELED
// forbids. These are the calls that a thread which saves a result or ends the job might want.
#include <mpi.h>

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void check_thread(const char *call) {
  if (syscall(SYS_gettid) != getpid()) fprintf(stderr, "%s from another thread\n", call);
}

int MPI_Abort(MPI_Comm comm, int status) {
  check_thread(__func__);
  return PMPI_Abort(comm, status);
}

int MPI_Get_library_version(char *version, int *length) {
  check_thread(__func__);
  return PMPI_Get_library_version(version, length);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank) {
  check_thread(__func__);
  return PMPI_Comm_rank(comm, rank);
}

double MPI_Wtime(void) {
  check_thread(__func__);
  return PMPI_Wtime();
}
