// Gives one rank a faulty link, on a clock that does not depend on how busy the cores are. Each
// reading advances that clock a little, and each MPI_Isend by the time of its bytes at 10 GB/s.
//
//   FAULTY_RANK=2              the rank whose link it is
//   FAULTY_SLOWDOWN=118        what it sends takes so many times as long
//   FAULTY_LATE_SENDS=0.2      this share of its messages leave a millisecond late
//   FAULTY_LATE_WAITS=1        this share of its calls of MPI_Waitall return a millisecond late
//   FAULTY_DAMAGED_BYTES=1000  a bit flips in each message of this size that it sends
#include <mpi.h>

#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const double READING_SECONDS = 1e-7;
static const double LATENCY_SECONDS = 1e-6;
static const double BYTES_PER_SECOND = 10e9;
static const double LATE_SECONDS = 1e-3;

static _Thread_local double now = 1;

// On all other ranks a setting is `otherwise`.
static double fault(const char *name, double otherwise) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *faulty_rank = getenv("FAULTY_RANK");
  const char *text = getenv(name);
  if (!faulty_rank || !text || strtol(faulty_rank, NULL, 10) != rank) return otherwise;
  return strtod(text, NULL);
}

static void be_late_by_chance(const char *name) {
  static unsigned short state[3] = {1, 2, 3};
  if (erand48(state) < fault(name, 0)) now += LATE_SECONDS;
}

// The copy is kept, since a send may still be reading it.
static const void *damaged_copy(const void *out, size_t bytes) {
  static unsigned char *copy;
  if (!copy) copy = malloc(bytes);
  memcpy(copy, out, bytes);
  copy[bytes / 2] ^= 1;
  return copy;
}

int MPI_Isend(const void *out, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
  int size = 0;
  PMPI_Type_size(type, &size);
  const double bytes = (double)count * size;

  now += fault("FAULTY_SLOWDOWN", 1) * (LATENCY_SECONDS + bytes / BYTES_PER_SECOND);
  be_late_by_chance("FAULTY_LATE_SENDS");
  if (bytes == fault("FAULTY_DAMAGED_BYTES", -1)) out = damaged_copy(out, (size_t)bytes);
  return PMPI_Isend(out, count, type, to, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses) {
  be_late_by_chance("FAULTY_LATE_WAITS");
  return PMPI_Waitall(count, requests, statuses);
}

// On this clock nobody is preempted.
int getrusage(__rusage_who_t who, struct rusage *usage) {
  const int status = (int)syscall(SYS_getrusage, who, usage);
  usage->ru_nivcsw = 0;
  return status;
}

static bool is_in_program(const void *address) {
  Dl_info caller;
  Dl_info program;
  dladdr((const void *)getauxval(AT_ENTRY), &program); // NOLINT(performance-no-int-to-ptr)
  return dladdr(address, &caller) && caller.dli_fbase == program.dli_fbase;
}

// MPI's own timers keep the real clock.
int clock_gettime(clockid_t clock, struct timespec *time) {
  if (clock != CLOCK_MONOTONIC || !is_in_program(__builtin_return_address(0)))
    return (int)syscall(SYS_clock_gettime, clock, time);

  now += READING_SECONDS;
  *time = (struct timespec){.tv_sec = (time_t)now, .tv_nsec = (long)(1e9 * fmod(now, 1))};
  return 0;
}
