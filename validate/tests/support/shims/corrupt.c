// Stands between halocg and MPI and spoils one thing, as faulty hardware would. CORRUPT names it:
//   halo          one value of the CORRUPT_AT-th message that rank 1 sends
//   nan_halo      that value becomes NaN
//   stale_halo    that message and the next keep their earlier contents
//   reduction     the first sum of the CORRUPT_AT-th reduction
//   one_rank      that reduction's result, on rank 1 alone; clocks run fast, to spare the wait
//   reductions    every sum of every reduction, alike
//   coefficient   on rank 1 at the CORRUPT_AT-th barrier, every copy of CORRUPT_VALUE in memory
//   bit           bit CORRUPT_VALUE of a value in that message, on the wire; every_bit, in all
//   total_bit     the last bit of that reduction's result, on rank 1 alone
//   all_totals    bit CORRUPT_VALUE of all that result's sums, on every rank
//   sender        every message of rank 1's CORRUPT_AT-th exchange, on the wire
//   order         reductions add in a random order; order_apart, in another on each rank
//   delay, hang   rank 1 loses 5 ms before each message, or stops for good before that one
//   numbering     rank 1 is told an order of the nodes with two of them swapped
// CORRUPT_RANK names another rank than 1.
#include <mpi.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const double SLIGHTLY_WRONG = 1.001;
static bool hurried;
static double *outgoing, saved;
enum { MOST_NEIGHBOURS = 26 };
static double *to_each[MOST_NEIGHBOURS];
static int neighbours;
static MPI_Request sending = MPI_REQUEST_NULL;

static double setting(const char *name) {
  const char *text = getenv(name);
  return text ? strtod(text, NULL) : 0;
}

static bool wanted(const char *kind) {
  const char *text = getenv("CORRUPT");
  return text && strcmp(text, kind) == 0;
}

static bool is_rank_1(void) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == (getenv("CORRUPT_RANK") ? setting("CORRUPT_RANK") : 1);
}

int MPI_Send_init(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request *request) {
  const int status = PMPI_Send_init(buffer, count, type, to, tag, comm, request);
  outgoing = (double *)buffer + count / 2;
  sending = *request;
  if (neighbours < MOST_NEIGHBOURS) to_each[neighbours++] = outgoing;
  return status;
}

static void flip(double *value, int bit) { ((unsigned char *)value)[bit / 8] ^= 1 << bit % 8; }

// The buffers are restored once the messages have left.
static int damage_all(int count, MPI_Request requests[]) {
  for (int i = 0; i < neighbours; i++) flip(to_each[i], 0);
  const int status = PMPI_Startall(count, requests);
  for (int i = 0; i < count; i++)
    for (int sent = 0; !sent;) PMPI_Request_get_status(requests[i], &sent, MPI_STATUS_IGNORE);

  for (int i = 0; i < neighbours; i++) flip(to_each[i], 0);
  return status;
}

int MPI_Startall(int count, MPI_Request requests[]) {
  static int messages;
  if (requests[count - 1] == sending && is_rank_1()) {
    const double past = ++messages - setting("CORRUPT_AT");
    if (wanted("halo") && past == 0) *outgoing = *outgoing * SLIGHTLY_WRONG + 1e-3;
    if (wanted("nan_halo") && past == 0) *outgoing = NAN;
    if (wanted("stale_halo") && past >= 0 && past < 2) *outgoing = saved;
    if (wanted("hang") && past == 0)
      while (true) pause();
    if (wanted("sender") && past == 0) return damage_all(count, requests);
    if (wanted("delay")) usleep(5000);
    saved = *outgoing;
    if (wanted("every_bit") || (wanted("bit") && past == 0)) {
      flip(outgoing, (int)setting("CORRUPT_VALUE"));
      const int status = PMPI_Startall(count, requests);
      for (int sent = 0; !sent;) PMPI_Request_get_status(sending, &sent, MPI_STATUS_IGNORE);
      *outgoing = saved;
      return status;
    }
  }
  return PMPI_Startall(count, requests);
}

static void spoil(double *sums, int count) {
  static int reductions;
  if (wanted("reduction") && ++reductions == setting("CORRUPT_AT")) sums[0] *= SLIGHTLY_WRONG;
  for (int i = 0; wanted("reductions") && i < count; i++) sums[i] *= SLIGHTLY_WRONG;
}

static int add_in_any_order(double *sums, int count, MPI_Comm comm) {
  int rank = 0, ranks = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &ranks);
  double all[64];
  const int status = PMPI_Allgather(sums, count, MPI_DOUBLE, all, count, MPI_DOUBLE, comm);
  const long first = lrand48() + (wanted("order_apart") ? rank : 0);
  memset(sums, 0, sizeof *sums * count);
  for (int i = 0; i < count * ranks; i++)
    sums[i % count] += all[(first * count + i) % ((long)count * ranks)];
  return status;
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  if (type == MPI_DOUBLE && (wanted("order") || wanted("order_apart")))
    return add_in_any_order(to, count, comm);
  if (type == MPI_DOUBLE && from == MPI_IN_PLACE) spoil(to, count);
  const int status = PMPI_Allreduce(from, to, count, type, op, comm);
  static int results;
  if (wanted("total_bit") && type == MPI_DOUBLE && ++results == setting("CORRUPT_AT") &&
      is_rank_1())
    flip(to, 0);
  if (wanted("all_totals") && type == MPI_DOUBLE && ++results == setting("CORRUPT_AT"))
    for (int i = 0; i < count; i++) flip((double *)to + i, (int)setting("CORRUPT_VALUE"));
  if (wanted("one_rank") && type == MPI_DOUBLE && ++results == setting("CORRUPT_AT") &&
      is_rank_1()) {
    *(double *)to = NAN;
    hurried = true;
  }
  return status;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  static time_t skipped;
  const int status = (int)syscall(SYS_clock_gettime, clock, now);
  now->tv_sec += skipped += hurried;
  return status;
}

int MPI_Iallreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
  if (type == MPI_DOUBLE && from == MPI_IN_PLACE) spoil(to, count);
  return PMPI_Iallreduce(from, to, count, type, op, comm, request);
}

// Changes one copy in each anonymous mapping of more than a megabyte: the matrix's values.
static void spoil_coefficient(double value) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (maps && fgets(line, sizeof line, maps)) {
    double *first = NULL, *end = NULL;
    if (!strstr(line, "rw-p") || strpbrk(line, "/[") ||
        sscanf(line, "%p-%p", (void **)&first, (void **)&end) != 2 || end - first < 1 << 17)
      continue;
    while (first < end && *first != value) first++;
    if (first < end) *first *= SLIGHTLY_WRONG;
  }
  if (maps) fclose(maps);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const int status = PMPI_Bcast(buffer, count, type, root, comm);
  int *nodes = buffer;
  if (!wanted("numbering") || type != MPI_INT32_T || !is_rank_1()) return status;
  const int first = nodes[0];
  nodes[0] = nodes[1];
  nodes[1] = first;
  return status;
}

int MPI_Barrier(MPI_Comm comm) {
  static int barriers;
  if (wanted("coefficient") && ++barriers == setting("CORRUPT_AT") && is_rank_1())
    spoil_coefficient(setting("CORRUPT_VALUE"));
  return PMPI_Barrier(comm);
}
