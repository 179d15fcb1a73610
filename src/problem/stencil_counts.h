// Exact sizes of a rank's share of a stencil, from geometry alone and in time that does not depend
// on the number of rows.
#pragma once

#include "problem/partition.h"

typedef struct {
  int64_t rows;
  int64_t nonzeros;
  int64_t off_diagonal_nonzeros; // those of them in other ranks' columns
  int64_t ghosts;                // values received in one product
  int64_t neighbours;            // ranks that send them
  int64_t off_node_ghosts;       // those from other nodes, if the partition knows its nodes
} RankCounts;

int64_t stencil_nonzeros(StencilKind kind, const Box *grid);
RankCounts stencil_counts(StencilKind kind, const Partition *partition, int rank);
