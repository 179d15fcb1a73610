// Who owns which rows. Every answer is computed: only METIS's are stored for each rank.
//
// A box partition cuts the grid along z into layers, each layer along y into strips, and each strip
// along x into boxes. When the rank count has no good factors, layers and strips differ by one in
// their number of ranks and are as thick as their share, so boxes stay near-cubic even for a prime.
#pragma once

#include "options/choices.h"
#include "problem/box.h"

typedef struct {
  PartitionKind kind;
  int ranks;
  GlobalIndex rows;
  Box grid; // 1 x 1 x rows for a matrix from a file

  // An even split cuts only at multiples of this. It is 1 unless most mesh nodes start there.
  int block_size;
  const GlobalIndex *first_rows; // of each rank, and then the end; NULL for an even split

  // Of a box partition.
  int layers;
  int strips; // in each layer

  // A node's ranks get whole clusters of neighbouring boxes, so that less of the halo leaves it.
  int ranks_per_node;   // 0 if that is not known
  int cluster_shape[3]; // boxes along each axis; zeros if there are no clusters
} Partition;

Partition partition_grid(PartitionKind kind, const int64_t sides[3], int ranks);
Partition partition_rows(GlobalIndex rows, int ranks, int block_size);

// Takes rank == ranks too, for the end of the last range.
GlobalIndex partition_first_row(const Partition *partition, int rank);
int64_t partition_row_count(const Partition *partition, int rank);
int partition_owner(const Partition *partition, GlobalIndex row);
GlobalIndex partition_row_of_point(const Partition *partition, const int64_t point[3]);

// The owner of the middle of the grid, which has as many neighbours as any rank.
int partition_middle_rank(const Partition *partition);

// A box whose points have consecutive rows, in natural order.
typedef struct {
  int rank;
  GlobalIndex first_row;
  Box box;
} Frame;

// What a rank's rows are numbered within: its box, or else the whole grid.
Frame partition_frame(const Partition *partition, int rank);
// Only for PARTITION_BOX.
Frame partition_frame_at(const Partition *partition, const int64_t point[3]);

// Chooses the shape of the clusters. Boxes that form no regular grid stay single.
void partition_cluster(Partition *partition, int ranks_per_node);
// A process's place is its number when they are counted node after node. These two convert between
// that and its rank in the partition.
int partition_rank_at_place(const Partition *partition, int place);
int partition_place_of_rank(const Partition *partition, int rank);

// Remembers the last owner's rows, for a walk through rows that mostly run in order.
typedef struct {
  const Partition *partition;
  int rank;
  GlobalIndex first_row;
  GlobalIndex end_row;
} OwnerCache;

static inline int cached_owner(OwnerCache *cache, GlobalIndex row) {
  if (row < cache->first_row || row >= cache->end_row) {
    cache->rank = partition_owner(cache->partition, row);
    cache->first_row = partition_first_row(cache->partition, cache->rank);
    cache->end_row = partition_first_row(cache->partition, cache->rank + 1);
  }
  return cache->rank;
}
