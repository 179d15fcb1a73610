// Halts rank HANG_RANK at the place that HANG_IN names:
//   set-up       its main thread hangs while it prepares its halo's messages
//   conclusion   its main thread hangs after the samples, when it has taken its matrix down
//   probe        the whole process stops, amid a probe's messages
#include <mpi.h>

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_set_to(const char *name, const char *value) {
  const char *setting = getenv(name);
  return setting && value && strcmp(setting, value) == 0;
}

static bool halts_in(const char *place) {
  return is_set_to("HANG_IN", place) && is_set_to("HANG_RANK", getenv("OMPI_COMM_WORLD_RANK"));
}

static void hang(void) {
  while (true) pause();
}

int MPI_Send_init(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request *request) {
  if (halts_in("set-up")) hang();
  return PMPI_Send_init(buffer, count, type, to, tag, comm, request);
}

int MPI_Request_free(MPI_Request *request) {
  if (halts_in("conclusion")) hang();
  return PMPI_Request_free(request);
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  if (halts_in("probe")) raise(SIGSTOP);
  return PMPI_Send(buffer, count, type, to, tag, comm);
}
