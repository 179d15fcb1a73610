// Finds the mesh nodes from where a matrix has entries.
#include "file/mesh_nodes.h"

#include "comm/comm.h"

// About so many mesh nodes are sampled for each block size, or all of a smaller matrix.
enum { SAMPLED_MESH_NODES = 4093 };

// Blocks must beat the 12 bytes per nonzero of CSR by a margin.
static const double MOST_BYTES_PER_NONZERO = 11;

static const GlobalIndex NO_COLUMN = INT64_MAX;

// Merges the rows, whose columns ascend.
int64_t mesh_nodes_neighbours(const StoredRows *rows, LocalIndex first, int count, int block_size,
                              LocalIndex *neighbours) {
  const int64_t *start = rows->start + first;
  int64_t next[LARGEST_BLOCK_SIZE]; // each row's first entry that is not yet passed
  for (int r = 0; r < count; r++) next[r] = start[r];

  int64_t found = 0;
  GlobalIndex passed = 0; // the columns before this one are done
  while (true) {
    GlobalIndex least = NO_COLUMN;
    for (int r = 0; r < count; r++) {
      while (next[r] < start[r + 1] && rows->column[next[r]] < passed) next[r]++;
      if (next[r] < start[r + 1]) least = min64(least, rows->column[next[r]]);
    }
    if (least == NO_COLUMN) return found;

    const GlobalIndex mesh_node = least / block_size;
    if (neighbours) neighbours[found] = (LocalIndex)mesh_node;
    found++;
    passed = (mesh_node + 1) * block_size;
  }
}

// Adds up the entries of this rank's sampled mesh nodes, and the blocks that would hold them.
static void sample(const StoredRows *rows, GlobalIndex all_rows, int block_size, double *entries,
                   double *blocks) {
  // An odd stride does not fall in step with a mesh whose sides are powers of two.
  const int64_t stride = (all_rows / block_size / SAMPLED_MESH_NODES) | 1;
  const int64_t rows_apart = block_size * stride;
  const GlobalIndex first_row = rows->source.first_row;
  const int64_t first_sampled = ceil_div(first_row, rows_apart) * rows_apart - first_row;

  for (int64_t i = first_sampled; i + block_size <= rows->source.rows; i += rows_apart) {
    *entries += (double)(rows->start[i + block_size] - rows->start[i]);
    *blocks += (double)mesh_nodes_neighbours(rows, (LocalIndex)i, block_size, block_size, NULL);
  }
}

int mesh_nodes_find_block_size(const StoredRows *rows, GlobalIndex all_rows) {
  double entries[LARGEST_BLOCK_SIZE + 1] = {0};
  double blocks[LARGEST_BLOCK_SIZE + 1] = {0};
  for (int size = 2; size <= LARGEST_BLOCK_SIZE; size++)
    if (all_rows % size == 0) sample(rows, all_rows, size, &entries[size], &blocks[size]);
  comm_combine(comm_team(), MPI_SUM, entries, COUNT_OF(entries));
  comm_combine(comm_team(), MPI_SUM, blocks, COUNT_OF(blocks));

  int best_size = 1;
  double least_bytes = MOST_BYTES_PER_NONZERO;
  for (int size = 2; size <= LARGEST_BLOCK_SIZE; size++) {
    const bool enough_for_all_ranks = all_rows / size >= comm_team()->size;
    if (entries[size] == 0 || !enough_for_all_ranks) continue;

    const double block_bytes = (double)(sizeof(double) * size * size + sizeof(LocalIndex));
    const double bytes_per_nonzero = block_bytes * blocks[size] / entries[size];
    if (bytes_per_nonzero < least_bytes) {
      least_bytes = bytes_per_nonzero;
      best_size = size;
    }
  }
  return best_size;
}
