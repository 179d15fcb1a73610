// Which values a rank sends and receives in one product, derived from its ghost columns.
#pragma once

#include "problem/ghosts.h"
#include "problem/partition.h"

typedef struct {
  int rank;
  int count;     // values in the message
  int64_t first; // its place in the send buffer, or among the ghosts
} Neighbour;

typedef struct {
  int receives;
  Neighbour *from; // by ascending rank
  int64_t ghost_count;

  int sends;
  Neighbour *to; // by ascending rank
  int64_t send_count;
  LocalIndex *send_rows; // what to pack, message after message
  int64_t stretches;     // of consecutive rows among those. On a strided face each row is one.
} HaloPlan;

// Collective over the team. A rank's cost depends on its neighbours, not on the size of the job.
HaloPlan halo_plan_create(const Ghosts *ghosts, const Partition *partition);
