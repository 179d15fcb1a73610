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
  Box grid;                            // 1 x 1 x rows for a matrix from a file
  int layers, strips;                  // of a box partition
  int block_size;                      // ranges of rows are cut only between nodes of so many
  const GlobalIndex *first_mesh_nodes; // of each rank, and then the end; NULL for an even split
  // Of a grid's machine: each has so many ranks, whose boxes form groups of this shape.
  int ranks_per_node, group[3];
} Partition;

Partition partition_grid(PartitionKind kind, const int64_t sides[3], int ranks);
Partition partition_rows(GlobalIndex rows, int ranks, int block_size);

// Chooses the shape of the groups. Boxes that form no regular grid stay single.
void partition_group(Partition *partition, int ranks_per_node);
// Counting the ranks node after node gives each its place. Returns the partition's rank for a
// place, or with `inverse` the place for a rank.
int partition_rank_at(const Partition *partition, int place, bool inverse);

// Takes rank == ranks too, for the end of the last range.
GlobalIndex partition_first_row(const Partition *partition, int rank);
int64_t partition_row_count(const Partition *partition, int rank);
int partition_owner(const Partition *partition, GlobalIndex row);
GlobalIndex partition_row_of_point(const Partition *partition, const int64_t point[3]);

// The owner of the middle of the grid, which has as many neighbours as any rank.
int partition_middle_rank(const Partition *partition);

typedef struct {
  int rank;
  GlobalIndex first_row;
  Box box;
} Cell;

// What a rank's rows are numbered within, in natural order: its box, or else the whole grid.
Cell partition_frame(const Partition *partition, int rank);
// Only for PARTITION_BOX.
Cell partition_cell_at(const Partition *partition, const int64_t point[3]);
