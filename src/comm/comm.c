// The groups of ranks, how they start and end together, and small collectives.
#include "comm/comm.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/watch.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static Group job, team, node;
static int thread_level;
static pthread_t main_thread;
static char library[MPI_MAX_LIBRARY_VERSION_STRING];

static Group describe(MPI_Comm comm) {
  Group group = {.comm = comm};
  MPI_Comm_rank(comm, &group.rank);
  MPI_Comm_size(comm, &group.size);
  return group;
}

// Only the main thread may call MPI. Any other just ends its rank, and leaves the rest to the
// launcher.
static void abort_job(Status status) {
  if (pthread_equal(pthread_self(), main_thread)) MPI_Abort(MPI_COMM_WORLD, (int)status);
  _exit((int)status);
}

void comm_start(int *argc, char ***argv) {
  MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &thread_level);
  main_thread = pthread_self();
  error_set_abort_handler(abort_job);
  MPI_Get_library_version(library, &(int){0});

  job = describe(MPI_COMM_WORLD);
  team = job;

  MPI_Comm shared = MPI_COMM_NULL;
  MPI_Comm_split_type(job.comm, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &shared);
  node = describe(shared);
}

Group comm_split(const Group *group, int part) {
  MPI_Comm comm = MPI_COMM_NULL;
  WAITING_FOR_RANKS(MPI_Comm_split(group->comm, part, group->rank, &comm));
  return describe(comm);
}

void comm_split_by_node(int ranks_per_team) {
  team = comm_split(&node, ranks_per_team ? node.rank / ranks_per_team : 0);
}

void comm_renumber_team(int new_rank) {
  if (team.comm != job.comm) comm_free(&team);
  team = comm_split_by_key(0, new_rank);
}

int comm_place_by_node(void) {
  Group by_node = comm_split_by_key(0, (int)comm_min(&node, job.rank));
  comm_free(&by_node);
  return by_node.rank;
}

bool comm_shares_node(int team_rank) {
  MPI_Group of_team = MPI_GROUP_NULL, of_node = MPI_GROUP_NULL;
  MPI_Comm_group(team.comm, &of_team);
  MPI_Comm_group(node.comm, &of_node);

  int node_rank = 0;
  MPI_Group_translate_ranks(of_team, 1, &team_rank, of_node, &node_rank);

  MPI_Group_free(&of_team);
  MPI_Group_free(&of_node);
  return node_rank != MPI_UNDEFINED;
}

Group comm_split_by_key(uint64_t key, int order) {
  MPI_Comm part = MPI_COMM_NULL;
  const int colour = (int)(mix64(key) & INT32_MAX);

  WAITING_FOR_RANKS(MPI_Comm_split(job.comm, colour, order, &part));
  return describe(part);
}

void comm_free(Group *group) { MPI_Comm_free(&group->comm); }

bool comm_allows_threads(void) { return thread_level >= MPI_THREAD_FUNNELED; }
const char *comm_library(void) { return library; }
const Group *comm_job(void) { return &job; }
const Group *comm_team(void) { return &team; }
const Group *comm_node(void) { return &node; }

void comm_exit(Status status) {
  fflush(NULL);
  // A launcher may end the job at the first nonzero exit, so no rank leaves before all have
  // printed.
  MPI_Barrier(job.comm);
  if (team.comm != job.comm) MPI_Comm_free(&team.comm);
  MPI_Comm_free(&node.comm);
  MPI_Finalize();
  exit((int)status);
}

void comm_exit_on_error(void) {
  // As MPI_2INT has it: the value to minimise, and what goes with it.
  struct {
    int rank, status;
  } own, first;
  const int nobody = job.size;
  own.rank = error_status() == STATUS_VALID ? nobody : job.rank;
  own.status = (int)error_status();
  WAITING_FOR_RANKS(MPI_Allreduce(&own, &first, 1, MPI_2INT, MPI_MINLOC, job.comm));
  if (first.rank == nobody) return;

  if (first.rank == job.rank) {
    fflush(stdout);
    fprintf(stderr, "halocg: %s\n", error_message());
  }
  comm_exit((Status)first.status);
}

bool comm_neighbour_arrives(double seconds) {
  enum { TAG_ROLL_CALL = 3 };
  // Counting polls beyond the deadline, and not only seconds, forgives a job that was suspended.
  enum { LATE_POLLS = 100000 };
  if (team.size == 1) return true;

  const int before = (team.rank + team.size - 1) % team.size;
  const int after = (team.rank + 1) % team.size;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(NULL, 0, MPI_BYTE, before, TAG_ROLL_CALL, team.comm, &requests[0]);
  MPI_Isend(NULL, 0, MPI_BYTE, after, TAG_ROLL_CALL, team.comm, &requests[1]);

  const double deadline = clock_seconds() + seconds;
  int done = 0;
  int late_polls = 0;
  watch_wait_for("the end of a solve");
  while (!done && late_polls < LATE_POLLS) {
    MPI_Testall(2, requests, &done, statuses);
    if (clock_seconds() > deadline) late_polls++;
  }
  watch_go_on();
  return done;
}

void comm_barrier(const Group *group) {
  watch_wait_for("a barrier");
  MPI_Barrier(group->comm);
  watch_go_on();
}

// Not MPI_Allreduce, which the solver uses: validation must not share a fault with what it checks.
void comm_combine(const Group *group, MPI_Op op, double *values, int count) {
  watch_wait_for("other ranks");
  if (group->rank == 0)
    MPI_Reduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, op, 0, group->comm);
  else
    MPI_Reduce(values, NULL, count, MPI_DOUBLE, op, 0, group->comm);
  MPI_Bcast(values, count, MPI_DOUBLE, 0, group->comm);
  watch_go_on();
}

static double combined(const Group *group, MPI_Op op, double value) {
  comm_combine(group, op, &value, 1);
  return value;
}

double comm_sum(const Group *group, double value) { return combined(group, MPI_SUM, value); }
double comm_max(const Group *group, double value) { return combined(group, MPI_MAX, value); }
double comm_min(const Group *group, double value) { return combined(group, MPI_MIN, value); }

bool comm_any(const Group *group, bool holds) { return comm_max(group, holds ? 1 : 0) > 0; }

int comm_first(const Group *group, bool holds) {
  return (int)comm_min(group, holds ? group->rank : group->size);
}

int64_t comm_sum_counts(const Group *group, int64_t count) {
  int64_t total = 0;
  WAITING_FOR_RANKS(MPI_Allreduce(&count, &total, 1, MPI_INT64_T, MPI_SUM, group->comm));
  return total;
}

void *comm_gather(const Group *group, const void *record, size_t bytes) {
  void *all = group->rank == 0 ? memory_allocate(bytes * (size_t)group->size) : NULL;
  WAITING_FOR_RANKS(
      MPI_Gather(record, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, 0, group->comm));
  return all;
}
