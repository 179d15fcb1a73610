// A plan in figures, from a visit to each of its ranks.
#pragma once

#include "matrix/plan.h"

typedef struct {
  bool exact; // false for a file, whose halo, duplicates and layout only loading it would tell
  Forecast forecast;
  int64_t nonzeros;
  int64_t messages, message_bytes; // of one product, over all ranks
  int64_t max_rank_rows, max_rank_nonzeros, max_rank_neighbours, empty_ranks;
  Balance balance; // of a file that stays in its order
  Footprint max_rank;
  double total_bytes, bytes_per_iteration;
  int64_t off_node_bytes, max_node_off_node_bytes; // under -ranks_per_node
} DryRun;

// Collective over the job, but only its rank 0 gets the figures. Exits if a file is refused.
DryRun dry_run_plan(const Plan *plan);
