// How much of a matrix file falls to each rank, from a pass over its indices that stores none.
#pragma once

#include "file/matrix_market.h"
#include "problem/partition.h"
#include "problem/stencil_counts.h"

typedef struct {
  GlobalIndex first_row;
  GlobalIndex end_row;
  int64_t entries;

  // The entries in other ranks' columns, and how far those columns lie outside the rank's own.
  int64_t off_diagonal_entries;
  int64_t reach_below;
  int64_t reach_above;
} Share;

Share share_empty(const Partition *partition, int rank);

// Duplicates count as separate nonzeros, and the ghosts are an upper bound.
RankCounts share_counts(const Share *share);

// Adds entries of the share's rows to it.
void share_tally(Share *share, const Entry *entries, int count);

// The rest return false if the file is refused.

// Completes a share of a PETSc file, whose entries have been counted.
bool share_tally_petsc(const InputFile *file, int64_t first_entry, Share *share);

// Finds all ranks' shares, in this one process.
bool shares_survey(const InputFile *file, const Partition *partition, Share *shares);

// The same for one triangle and its mirror image, of a file that has passed that survey.
bool shares_survey_mirrored(const InputFile *file, const Partition *partition, Share *shares);
