// Stands in for an MPI profiler and for both GPU vendors', and prints what each is told.
#include <mpi.h>

#include <stdint.h>
#include <stdio.h>

static int is_on = 1, barriers;

// Every sample begins with one.
int MPI_Barrier(MPI_Comm comm) {
  barriers += is_on;
  return PMPI_Barrier(comm);
}

int MPI_Pcontrol(const int level, ...) {
  if (level) fputs("mpi on\n", stderr);
  if (!level) fprintf(stderr, "mpi off after %d\n", barriers);
  is_on = level;
  barriers = 0;
  return MPI_SUCCESS;
}

int cudaProfilerStart(void) { return fputs("cuda on\n", stderr) < 0; }
int cudaProfilerStop(void) { return fputs("cuda off\n", stderr) < 0; }
int roctxProfilerResume(uint64_t thread) { return thread || fputs("hip on\n", stderr) < 0; }
int roctxProfilerPause(uint64_t thread) { return thread || fputs("hip off\n", stderr) < 0; }
