// A plan in figures, from a visit to each of its ranks.
#pragma once

#include "matrix/plan.h"

typedef struct {
  bool exact; // false for a file, whose halo, duplicates and layout only loading it would tell
  Forecast forecast;
  Balance balance; // of a file that stays in its order

  // Over all ranks.
  int64_t nonzeros;
  int64_t empty_ranks;
  double total_bytes; // of host memory
  double bytes_per_iteration;

  // The halo of one product, over all ranks.
  int64_t messages;
  int64_t message_bytes;

  // The most of any rank.
  int64_t max_rank_rows;
  int64_t max_rank_nonzeros;
  int64_t max_rank_neighbours;
  Footprint max_rank;

  // Under -ranks_per_node: the halo that comes from other nodes, in all and to any one node.
  int64_t off_node_bytes;
  int64_t max_node_off_node_bytes;
} DryRun;

// Collective over the job, but only its rank 0 gets the figures. Exits if a file is refused.
DryRun dry_run_plan(const Plan *plan);
