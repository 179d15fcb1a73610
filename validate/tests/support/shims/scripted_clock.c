// Gives halocg a clock that follows a script. Whatever is timed from a barrier takes a second on
// each rank, however long it really takes, and the solver's reductions wait for the slowest rank.
//   SCRIPT_SLOW   "RANK FACTOR FROM UNTIL": that rank takes FACTOR times as long in that span,
//                 which counts what has been timed. Rank -N stands for every Nth. Up to three such
//   SCRIPT_NOISE  "DEVIATION SEED": each rank's times scatter so
#include <mpi.h>

#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double now = 1, pending;
static int reads_since_barrier, barriers;

static double setting(const char *name, int word) {
  char *text = getenv(name);
  double value = 0;
  for (int i = 0; text && i <= word; i++) value = strtod(text, &text);
  return value;
}

static double gaussian(int rank) {
  static bool seeded;
  if (!seeded) srand48(1000 * (long)setting("SCRIPT_NOISE", 1) + rank);
  seeded = true;
  double sum = -6;
  for (int i = 0; i < 12; i++) sum += drand48();
  return sum;
}

int MPI_Barrier(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  pending = exp(setting("SCRIPT_NOISE", 0) * gaussian(rank));
  for (int at = 0; at < 12; at += 4) {
    const int slow = (int)setting("SCRIPT_SLOW", at);
    if ((slow == rank || (slow < 0 && rank % slow == 0)) &&
        barriers >= setting("SCRIPT_SLOW", at + 2) && barriers < setting("SCRIPT_SLOW", at + 3))
      pending *= setting("SCRIPT_SLOW", at + 1);
  }
  barriers++;
  reads_since_barrier = 0;
  return PMPI_Allreduce(MPI_IN_PLACE, &now, 1, MPI_DOUBLE, MPI_MAX, comm);
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  if (type == MPI_DOUBLE) PMPI_Allreduce(MPI_IN_PLACE, &now, 1, MPI_DOUBLE, MPI_MAX, comm);
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

static bool is_in_program(const void *address) {
  Dl_info caller, program;
  dladdr((const void *)getauxval(AT_ENTRY), &program); // NOLINT(performance-no-int-to-ptr)
  return dladdr(address, &caller) && caller.dli_fbase == program.dli_fbase;
}

// The first reading after a barrier starts a timer, and the work is done before the second.
int clock_gettime(clockid_t clock, struct timespec *time) {
  if (clock != CLOCK_MONOTONIC || !is_in_program(__builtin_return_address(0)))
    return (int)syscall(SYS_clock_gettime, clock, time);
  now += ++reads_since_barrier == 2 ? pending : 1e-9;
  *time = (struct timespec){(time_t)now, (long)(1e9 * fmod(now, 1))};
  return 0;
}
