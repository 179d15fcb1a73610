// Tests for symmetry without looking up any mirror image. Each entry adds a term above the diagonal
// and subtracts it below, so a symmetric matrix's terms cancel: hashes of the entries exactly, and
// the values, weighted at random, to within rounding.
#include "file/traits.h"

#include "comm/comm.h"
#include "problem/split_rows.h"

#include <math.h>

// The weighted values have cancelled if their sum is below this share of their 2-norm. Unrelated
// values leave a share near 1.
static const double CANCELLED = 1e-6;

// An entry is far from the diagonal beyond this part of the matrix.
enum { FAR_DIVISOR = 8 };

// An odd number of 24 bits, the same for an entry and its mirror image.
static inline double random_weight(GlobalIndex low, GlobalIndex high) {
  enum { SCATTERING_PRIME = 1000003, WEIGHT_BITS = 24 };
  const uint64_t bits = mix64(low * SCATTERING_PRIME + high);
  return (double)((bits >> (64 - WEIGHT_BITS)) | 1);
}

// 1 above the diagonal, -1 below it, and 0 on it.
static inline int64_t side_of(GlobalIndex row, GlobalIndex column) {
  if (column == row) return 0;
  return column > row ? 1 : -1;
}

Traits traits_of(const RowSource *rows, GlobalIndex all_rows, const LocalIndex *file_row) {
  enum { DIGEST, SIGNED_HASHES, HASHES };
  enum { TERMS, SQUARED_TERMS, FAR_ENTRIES, ENTRIES, SUMS };
  uint64_t hashes[HASHES] = {0};
  double sums[SUMS] = {0};
  const GlobalIndex far = all_rows / FAR_DIVISOR;

  RowScratch scratch;
#pragma omp parallel for schedule(static) private(scratch) reduction(+ : hashes, sums)
  for (LocalIndex at = 0; at < rows->rows; at++) {
    const Row row = rows->row(rows, at, &scratch);
    const GlobalIndex i = renumbered(rows->first_row + at, file_row);
    int64_t far_entries = 0;

    for (int64_t k = 0; k < row.length; k++) {
      const GlobalIndex j = renumbered(row.columns[k], file_row);
      const GlobalIndex low = min64(i, j);
      const GlobalIndex high = max64(i, j);
      const int64_t side = side_of(i, j);

      // The digest tells the sides apart by an odd factor, and counts even a hash of zero.
      const uint64_t hash = hash_entry(low, high + 1, row.values[k]);
      hashes[DIGEST] += hash * (uint64_t)(3 + 2 * side) + 1;
      hashes[SIGNED_HASHES] += hash * (uint64_t)side;

      const double term = (double)side * row.values[k] * random_weight(low, high);
      sums[TERMS] += term;
      sums[SQUARED_TERMS] += term * term;
      if (high - low > far) far_entries++;
    }
    sums[FAR_ENTRIES] += (double)far_entries;
    sums[ENTRIES] += (double)row.length;
  }

  WAITING_FOR_RANKS(
      MPI_Allreduce(MPI_IN_PLACE, hashes, HASHES, MPI_UINT64_T, MPI_SUM, comm_team()->comm));
  comm_combine(comm_team(), MPI_SUM, sums, SUMS);
  return (Traits){.digest = hashes[DIGEST],
                  .symmetric = hashes[SIGNED_HASHES] == 0,
                  .nearly_symmetric = fabs(sums[TERMS]) < CANCELLED * sqrt(sums[SQUARED_TERMS]),
                  .far_share = sums[FAR_ENTRIES] / sums[ENTRIES]};
}
