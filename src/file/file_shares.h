// How much of a matrix file falls to each rank, from a pass over its indices that stores none.
#pragma once

#include "file/matrix_market.h"
#include "problem/partition.h"
#include "problem/stencil_counts.h"

typedef struct {
  GlobalIndex first, end;           // the rank's rows
  int64_t entries, foreign;         // `foreign` are those in other ranks' columns
  int64_t reach_below, reach_above; // how far those columns lie outside the rank's own
} Share;

Share share_empty(const Partition *partition, int rank);
// Duplicates count as separate nonzeros, and the ghosts are an upper bound.
RankCounts share_counts(const Share *share);

// Remembers the last owner's rows, since files mostly run in order.
typedef struct {
  const Partition *partition;
  GlobalIndex first, end;
  int rank;
} OwnerCache;

static inline int cached_owner(OwnerCache *cache, GlobalIndex row) {
  if (row < cache->first || row >= cache->end) {
    cache->rank = partition_owner(cache->partition, row);
    cache->first = partition_first_row(cache->partition, cache->rank);
    cache->end = partition_first_row(cache->partition, cache->rank + 1);
  }
  return cache->rank;
}

// Adds entries of the share's rows to it.
void share_tally(Share *share, const Entry *entries, int count);
// Completes a share whose entries are counted. Returns false if the file is refused.
bool share_tally_petsc(const InputFile *file, int64_t first_entry, Share *share);
// All ranks' shares, in this one process. Returns false if the file is refused.
bool shares_survey(const InputFile *file, const Partition *partition, Share *shares);
// The same for one triangle and its mirror image, of a file that has passed that survey.
bool shares_survey_mirrored(const InputFile *file, const Partition *partition, Share *shares);
