// What is decided for a run, beyond what the options ask. All but the layout and a file's partition
// is settled before anything is allocated.
#pragma once

#include "matrix/balance.h"
#include "matrix/footprint.h"
#include "matrix/renumbering.h"
#include "problem/scaling.h"

typedef struct {
  const Options *options;
  const Machine *machine;
  MemoryModel memory_model;
  int ranks;       // that share the problem
  MemoryRoom room; // before any of the problem was allocated

  Overlap overlap;
  Format format;       // as asked for, until the matrix is assembled
  Partition partition; // has no rows until the plan is sized
  int64_t nonzeros;    // of a file, only as far as its header tells

  // Of a file.
  GlobalIndex first_number; // that it gives its first row: 0 or 1
  Balance balance;          // once its rows have their ranks
  Renumbering renumbering;  // if plan_reorders
  int block_size;           // as stated or found
  int regular_block_size;   // the -matload_block_size that describes the file, or 0 if none does
} Plan;

// Plans for the ranks that -ranks gives, or else for those of the team.
Plan plan_create(const Options *options, const Machine *machine);
// Collective over the job. Settles the problem's size and partition.
void plan_size(Plan *plan, Demand demand);
// Of a stencil, exact; of a file, an even share.
RankCounts plan_counts(const Plan *plan, int rank);

// Collective over the job. Exits unless every rank's share fits its indices, node and device.
void plan_admit(const Plan *plan, const RankCounts *share);
// The same for a file, once its rows have shown what the layout takes.
void plan_admit_layout(const Plan *plan, const Survey *survey, const SplitRows *split);

static inline bool plan_has_grid(const Plan *plan) {
  return plan->partition.rows > 0 && !plan->options->f[0];
}

// Whether a file's rows get new numbers.
static inline bool plan_reorders(const Plan *plan) {
  return plan->options->permute != PERMUTE_NONE || plan->options->partition == PARTITION_METIS;
}

static inline int64_t plan_seed(const Plan *plan) {
  const Options *options = plan->options;
  return options->given.coefficient_seed ? options->coefficient_seed : NO_SEED;
}

// The points per side, or 0 if the problem is no cube.
static inline int64_t plan_cube_side(const Plan *plan) {
  const int64_t *sides = plan->partition.grid.hi;
  const bool is_cube = plan_has_grid(plan) && sides[0] == sides[1] && sides[1] == sides[2];
  return is_cube ? sides[0] : 0;
}
