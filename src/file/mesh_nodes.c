// Finds the nodes from the pattern.
#include "file/mesh_nodes.h"

#include "comm/comm.h"

int64_t pattern_neighbours(const StoredRows *rows, LocalIndex first, int count, int block_size,
                           LocalIndex *nodes) {
  const int64_t *start = rows->start + first;
  int64_t next[LARGEST_BLOCK_SIZE], found = 0;
  for (int r = 0; r < count; r++) next[r] = start[r];
  for (GlobalIndex passed = 0;; found++) {
    GlobalIndex least = INT64_MAX;
    for (int r = 0; r < count; r++) {
      while (next[r] < start[r + 1] && rows->column[next[r]] < passed) next[r]++;
      if (next[r] < start[r + 1]) least = min64(least, rows->column[next[r]]);
    }
    if (least == INT64_MAX) return found;
    if (nodes) nodes[found] = (LocalIndex)(least / block_size);
    passed = least - least % block_size + block_size;
  }
}

int pattern_node_rows(const StoredRows *rows, GlobalIndex all_rows) {
  enum { SAMPLED_NODES = 4093 };
  const RowSource *source = &rows->source;
  double counts[LARGEST_BLOCK_SIZE + 1][2] = {{0}}; // entries, and the blocks that hold them
  for (int size = 2; size <= LARGEST_BLOCK_SIZE; size++) {
    const int64_t step = size * (all_rows / size / SAMPLED_NODES | 1);
    for (int64_t i = ceil_div(source->first_row, step) * step - source->first_row;
         i + size <= source->rows && all_rows % size == 0; i += step) {
      counts[size][0] += (double)(rows->start[i + size] - rows->start[i]);
      counts[size][1] += (double)pattern_neighbours(rows, (LocalIndex)i, size, size, NULL);
    }
  }
  comm_combine(comm_team(), MPI_SUM, counts[0], 2 * COUNT_OF(counts));
  int best = 1;
  double least = 11; // bytes a nonzero without blocks
  for (int size = 2; size <= LARGEST_BLOCK_SIZE && all_rows / size >= comm_team()->size; size++) {
    const double bytes = (8.0 * size * size + 4) * counts[size][1] / counts[size][0];
    if (bytes < least) least = bytes, best = size;
  }
  return best;
}
