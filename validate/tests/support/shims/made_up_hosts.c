// Tells halocg that its ranks lie on the nodes that MADE_UP_HOSTS lists, a number for each rank.
#include <mpi.h>

#include <stdlib.h>

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part) {
  (void)type, (void)info;
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  char *hosts = getenv("MADE_UP_HOSTS");
  long host = 0;
  for (int i = 0; hosts && i <= rank; i++) host = strtol(hosts, &hosts, 10);
  return PMPI_Comm_split(comm, (int)host, key, part);
}
