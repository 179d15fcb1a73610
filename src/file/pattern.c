#include "file/pattern.h"

#include "comm/comm.h"
#include "problem/blocks.h"

#include <math.h>

int64_t pattern_neighbours(const StoredRows *rows, LocalIndex first, int count, int node_rows,
                           LocalIndex *nodes) {
  const int64_t *start = rows->start + first;
  int64_t next[MOST_NODE_ROWS], found = 0;
  for (int r = 0; r < count; r++) next[r] = start[r];
  for (GlobalIndex passed = 0;; found++) {
    GlobalIndex least = INT64_MAX;
    for (int r = 0; r < count; r++) {
      while (next[r] < start[r + 1] && rows->column[next[r]] < passed) next[r]++;
      if (next[r] < start[r + 1]) least = min64(least, rows->column[next[r]]);
    }
    if (least == INT64_MAX) return found;
    if (nodes) nodes[found] = (LocalIndex)(least / node_rows);
    passed = least - least % node_rows + node_rows;
  }
}

int pattern_node_rows(const StoredRows *rows, GlobalIndex all_rows) {
  enum { SAMPLED_NODES = 4093 };
  const RowSource *source = &rows->source;
  double counts[MOST_NODE_ROWS + 1][2] = {{0}}; // entries, and the blocks that hold them
  for (int size = 2; size <= MOST_NODE_ROWS; size++) {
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
  for (int size = 2; size <= MOST_NODE_ROWS; size++) {
    const double bytes = (8.0 * size * size + 4) * counts[size][1] / counts[size][0];
    if (bytes < least) least = bytes, best = size;
  }
  return best;
}

// A symmetric matrix's terms cancel across the diagonal: the hashes exactly, and the values weighed
// at random to within rounding.
Pattern pattern_of(const RowSource *rows, GlobalIndex all_rows, const LocalIndex *file_node,
                   int node_rows) {
  uint64_t hashes[2] = {0};
  double sums[4] = {0};
  RowScratch scratch;
#pragma omp parallel for schedule(static) private(scratch) reduction(+ : hashes[:2], sums[:4])
  for (LocalIndex at = 0; at < rows->rows; at++) {
    const Row row = rows->row(rows, at, &scratch);
    const GlobalIndex i = renumbered(rows->first_row + at, file_node, node_rows);
    for (int64_t k = 0; k < row.length; k++) {
      const GlobalIndex j = renumbered(row.columns[k], file_node, node_rows);
      const GlobalIndex low = min64(i, j), high = max64(i, j), side = (j > i) - (j < i);
      const uint64_t hash = hash_entry(low, high + 1, row.values[k]);
      const double term =
          (double)side * row.values[k] * (double)(mix64(low * 1000003 + high) >> 40 | 1);
      hashes[0] += hash * (uint64_t)(3 + 2 * side) + 1;
      hashes[1] += hash * (uint64_t)side;
      sums[0] += term;
      sums[1] += term * term;
      sums[2] += high - low > all_rows / 8;
    }
    sums[3] += (double)row.length;
  }
  MPI_Allreduce(MPI_IN_PLACE, hashes, COUNT_OF(hashes), MPI_UINT64_T, MPI_SUM, comm_team()->comm);
  comm_combine(comm_team(), MPI_SUM, sums, COUNT_OF(sums));
  return (Pattern){hashes[0], hashes[1] == 0, fabs(sums[0]) < 1e-6 * sqrt(sums[1]),
                   sums[2] / sums[3]};
}
