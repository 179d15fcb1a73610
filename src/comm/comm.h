// The job's ranks. The team is the ranks that share one problem: the whole job, except under
// -per_node. MPI's default error handler ends the job, so calls are not checked one by one.
#pragma once

#include "base/error.h"
#include "base/watch.h"

#include <mpi.h>

typedef struct {
  MPI_Comm comm;
  int rank, size;
} Group;

// Around a call of MPI that waits for other ranks, so that a stall is not laid to this one.
#define WAITING_FOR_RANKS(call)                                                                    \
  do {                                                                                             \
    watch_wait_for("other ranks");                                                                 \
    call;                                                                                          \
    watch_go_on();                                                                                 \
  } while (0)

void comm_start(int *argc, char ***argv);
// Makes a team of each node, or of each `ranks_per_team` of its ranks if that is not 0.
void comm_split_by_node(int ranks_per_team);
// Collective over the job, whose one team it renumbers. Rank 0 must stay first.
void comm_renumber_team(int new_rank);
// Collective over the job. This rank's place when they are counted node after node.
int comm_place_by_node(void);
bool comm_shares_node(int team_rank);
bool comm_allows_threads(void);
// How MPI describes itself, in one line or several. Any thread may ask.
const char *comm_library(void);

const Group *comm_job(void);
const Group *comm_team(void);
const Group *comm_node(void);

// Collective over the job. The ranks with this key, by `order` and then by rank.
Group comm_split_by_key(uint64_t key, int order);
// Collective over the group. Those of its ranks that give the same `part`.
Group comm_split(const Group *group, int part);
void comm_free(Group *group);

// Collective over the job. If any rank has raised an error, the lowest such rank prints it and all
// exit with its status.
void comm_exit_on_error(void);
void comm_exit(Status status) __attribute__((noreturn));

// Collective over the team: whether the rank before this one, on a ring, gets here within
// `seconds`. If only some ranks come, one of them finds out.
bool comm_neighbour_arrives(double seconds);

// For set-up and reports, outside the event log. Every rank gets the result.
void comm_barrier(const Group *group);
void comm_combine(const Group *group, MPI_Op op, double *values, int count);
double comm_sum(const Group *group, double value);
double comm_max(const Group *group, double value);
double comm_min(const Group *group, double value);
bool comm_any(const Group *group, bool holds);
// The lowest rank on which it `holds`, or else the size of the group.
int comm_first(const Group *group, bool holds);
int64_t comm_sum_counts(const Group *group, int64_t count);
// Returns the ranks' records in order on rank 0, to be released, and NULL elsewhere.
void *comm_gather(const Group *group, const void *record, size_t bytes);
