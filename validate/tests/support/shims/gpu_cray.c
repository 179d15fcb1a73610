// Makes any MPI give Cray MPICH's name.
#include <mpi.h>
#include <stdio.h>

int MPI_Get_library_version(char *version, int *length) {
  *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "MPI VERSION : CRAY MPICH version 8");
  return MPI_SUCCESS;
}
