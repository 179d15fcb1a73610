#include "file/pattern.h"

#include "comm/comm.h"
#include "problem/split_rows.h"

#include <math.h>

// A symmetric matrix's terms cancel across the diagonal: the hashes exactly, and the values weighed
// at random to within rounding.
Pattern pattern_of(const RowSource *rows, GlobalIndex all_rows, const LocalIndex *file_node,
                   int block_size) {
  uint64_t hashes[2] = {0};
  double sums[4] = {0};
  RowScratch scratch;
#pragma omp parallel for schedule(static) private(scratch) reduction(+ : hashes[:2], sums[:4])
  for (LocalIndex at = 0; at < rows->rows; at++) {
    const Row row = rows->row(rows, at, &scratch);
    const GlobalIndex i = renumbered(rows->first_row + at, file_node, block_size);
    for (int64_t k = 0; k < row.length; k++) {
      const GlobalIndex j = renumbered(row.columns[k], file_node, block_size);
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
