// Tests for symmetry without looking up any mirror image. A symmetric matrix has the digest of its
// transpose. In one that is nearly so, the values above the diagonal and below it cancel when they
// are weighted at random.
#include "file/traits.h"

#include "comm/comm.h"

#include <math.h>
#include <string.h>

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

// Odd, and unrelated to the golden ratio: the fraction of the square root of 3.
static const uint64_t ROW_FACTOR = 0xbb67ae8584caa73bU;

// All stored zeros are alike, so one needs no mirror image. Unlike hash_entry, this vectorises.
static inline uint64_t digest_entry(GlobalIndex row, GlobalIndex column, double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);

  const uint64_t hash =
      mix64(bits + ROW_FACTOR * (uint64_t)row + GOLDEN_RATIO_64 * (uint64_t)column);
  return value == 0 ? 1 : hash;
}

static uint64_t sum_digests(uint64_t own) {
  WAITING_FOR_RANKS(MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, comm_team()->comm));
  return own;
}

uint64_t traits_digest(const RowSource *rows, const LocalIndex *file_row) {
  uint64_t digest = 0;

  RowScratch scratch;
#pragma omp parallel for schedule(static) private(scratch) reduction(+ : digest)
  for (LocalIndex at = 0; at < rows->rows; at++) {
    const Row row = rows->row(rows, at, &scratch);
    const GlobalIndex i = renumbered(rows->first_row + at, file_row);
    for (int64_t k = 0; k < row.length; k++)
      digest += digest_entry(i, renumbered(row.columns[k], file_row), row.values[k]);
  }
  return sum_digests(digest);
}

static bool triangles_cancel(const RowSource *rows) {
  double terms = 0;
  double squared_terms = 0;

  RowScratch scratch;
#pragma omp parallel for schedule(static) private(scratch) reduction(+ : terms, squared_terms)
  for (LocalIndex at = 0; at < rows->rows; at++) {
    const Row row = rows->row(rows, at, &scratch);
    const GlobalIndex i = rows->first_row + at;
    for (int64_t k = 0; k < row.length; k++) {
      const GlobalIndex j = row.columns[k];
      if (j == i) continue;

      const double term = row.values[k] * random_weight(min64(i, j), max64(i, j));
      terms += j > i ? term : -term;
      squared_terms += term * term;
    }
  }

  const double norm = sqrt(comm_sum(comm_team(), squared_terms));
  return fabs(comm_sum(comm_team(), terms)) < CANCELLED * norm;
}

// Each of these loops vectorises, as one that did the work of all would not.

static inline uint64_t digest_row(Row row, GlobalIndex i, bool transposed) {
  uint64_t digest = 0;
  for (int64_t k = 0; k < row.length; k++) {
    const GlobalIndex j = row.columns[k];
    digest += transposed ? digest_entry(j, i, row.values[k]) : digest_entry(i, j, row.values[k]);
  }
  return digest;
}

static inline int64_t count_before(Row row, GlobalIndex column) {
  int64_t count = 0;
  for (int64_t k = 0; k < row.length; k++)
    if (row.columns[k] < column) count++;
  return count;
}

Traits traits_of(const RowSource *rows, GlobalIndex all_rows) {
  const GlobalIndex far = all_rows / FAR_DIVISOR;
  uint64_t digest = 0;
  uint64_t of_transpose = 0;
  int64_t far_entries = 0;
  int64_t entries = 0;
  int64_t positive_diagonals = 0;

  RowScratch scratch;
#pragma omp parallel for schedule(static) private(scratch) reduction(+ : digest, of_transpose, far_entries, entries, positive_diagonals)
  for (LocalIndex at = 0; at < rows->rows; at++) {
    const Row row = rows->row(rows, at, &scratch);
    const GlobalIndex i = rows->first_row + at;
    digest += digest_row(row, i, false);
    of_transpose += digest_row(row, i, true);
    if (row.length == 0) continue;

    // The columns ascend.
    if (row.columns[0] < i - far) far_entries += count_before(row, i - far);
    if (row.columns[row.length - 1] > i + far)
      far_entries += row.length - count_before(row, i + far + 1);

    const int64_t k = min64(count_before(row, i), row.length - 1);
    if (row.columns[k] == i && row.values[k] > 0) positive_diagonals++;
    entries += row.length;
  }

  Traits traits = {.digest = sum_digests(digest)};
  traits.symmetric = traits.digest == sum_digests(of_transpose);
  traits.nearly_symmetric = traits.symmetric || triangles_cancel(rows);
  traits.positive_diagonal = comm_sum_counts(comm_team(), positive_diagonals) == all_rows;
  traits.far_share = comm_sum(comm_team(), (double)far_entries);
  traits.far_share /= comm_sum(comm_team(), (double)entries);
  return traits;
}
