// Linked in by run/simulate, which has checked the settings that are read here. It gives a
// simulated node its name, its speed and its link. Each rank has its own copy of the variables.
#include "base/event_log.h"

#include <mpi.h>
#include <simgrid/host.h>
#include <simgrid/link.h>
#include <xbt/dynar.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// About what a network card takes to notice a lost packet and send it again.
enum { LATE_MICROSECONDS = 500 };

typedef struct {
  double from_seconds;
  double speed;
} SpeedChange;

static int node; // from 1
static double bytes_per_second;
static SpeedChange *changes; // in order of time
static int change_count;
static double late_share;

static const char *setting(const char *name) {
  const char *text = getenv(name);
  return text && text[0] ? text : NULL;
}

static void read_fleet(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) abort();

  char line[1024];
  while (fgets(line, sizeof line, file)) {
    char *rest = line;
    if (strtol(rest, &rest, 10) != node) continue;

    changes = realloc(changes, (size_t)(change_count + 1) * sizeof *changes);
    changes[change_count].from_seconds = strtod(rest, &rest);
    changes[change_count].speed = strtod(rest, &rest);
    change_count++;
  }
  fclose(file);
}

static double speed_now(void) {
  static double speed = 1;
  static int next;

  while (next < change_count && changes[next].from_seconds <= MPI_Wtime()) {
    speed = changes[next].speed;
    next++;
  }
  return speed;
}

// In any topology, a node's own cable starts each route from it and ends each route to it.
static void scale_own_link(double share) {
  sg_host_t *hosts = sg_host_list();
  sg_host_t self = sg_host_self();
  sg_host_t other = hosts[0] == self ? hosts[1] : hosts[0];

  xbt_dynar_t there_and_back = xbt_dynar_new(sizeof(sg_link_t), NULL);
  sg_host_get_route(self, other, there_and_back);
  sg_host_get_route(other, self, there_and_back);
  sg_link_t out = xbt_dynar_getfirst_as(there_and_back, sg_link_t);
  sg_link_t in = xbt_dynar_getlast_as(there_and_back, sg_link_t);
  xbt_dynar_free(&there_and_back);

  const double bandwidth = share * sg_link_get_bandwidth(out);
  sg_link_set_bandwidth(out, bandwidth);
  sg_link_set_bandwidth(in, bandwidth);
  xbt_free(hosts);
}

// The text is "NODE speed SHARE" or "NODE late SHARE".
static void spoil_link(const char *text) {
  if (strtol(text, NULL, 10) != node) return;

  const double share = strtod(strrchr(text, ' '), NULL);
  if (strstr(text, "late"))
    late_share = share;
  else
    scale_own_link(share);
}

// Seeded by the node, so that a run repeats.
static double random_share(void) {
  static uint64_t draws;
  draws++;
  return (double)mix64(mix64((uint64_t)node) + draws) / (double)UINT64_MAX;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-declaration)
void smpi_execute(double seconds);
void __real_work_add(WorkKind kind, double amount);

int __wrap_MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  const int status = PMPI_Init_thread(argc, argv, required, provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  node = rank + 1;

  const char *memory = setting("SIMULATED_MEMORY");
  const char *fleet = setting("SIMULATED_FLEET");
  const char *bad_link = setting("SIMULATED_BAD_LINK");
  if (memory) bytes_per_second = 1e9 * strtod(memory, NULL);
  if (fleet) read_fleet(fleet);
  if (bad_link) spoil_link(bad_link);
  return status;
}

// A kernel takes just the time of its bytes.
void __wrap_work_add(WorkKind kind, double amount) {
  static double owed; // a fused kernel takes back bytes that it has counted twice
  __real_work_add(kind, amount);
  if (kind != WORK_BYTES || bytes_per_second == 0) return;

  owed += amount;
  if (owed > 0) {
    smpi_execute(owed / (bytes_per_second * speed_now()));
    owed = 0;
  }
}

int __wrap_MPI_Isend(const void *out, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                     MPI_Request *request) {
  if (count > 0 && random_share() < late_share) usleep(LATE_MICROSECONDS);
  return PMPI_Isend(out, count, type, to, tag, comm, request);
}

int __wrap_gethostname(char *name, size_t size) {
  snprintf(name, size, "node%d", node);
  return 0;
}

// The simulator's one process is preempted, but its nodes are not.
int __wrap_getrusage(int who, struct rusage *usage) {
  (void)who;
  *usage = (struct rusage){0};
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier,readability-redundant-declaration)
