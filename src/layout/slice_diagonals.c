#include "layout/slice_diagonals.h"

#include <string.h>

static int64_t row_length(const Csr *csr, LocalIndex row) {
  return csr->start[row + 1] - csr->start[row];
}

// Where the rows from `first` on stop repeating those two before them, moved two columns to the
// right. Comparing in twos serves patterns that alternate as well as those that do not.
static LocalIndex end_of_repeats(const Csr *csr, LocalIndex first, LocalIndex limit) {
  const LocalIndex pair_end = (LocalIndex)min64(first + 2, limit);
  LocalIndex end = pair_end;
  while (end < limit && row_length(csr, end) == row_length(csr, end - 2)) end++;
  const int64_t pair = csr->start[pair_end] - csr->start[first], last = csr->start[end];
  LocalIndex differences = 0;
  for (int64_t k = csr->start[pair_end]; k < last; k++)
    differences |= (csr->column[k] - csr->column[k - pair]) ^ 2;
  return differences ? pair_end : end;
}

static void count_row(SliceDiagonals *census, const Chunk *chunk, LocalIndex row, uint32_t lanes) {
  const Csr *csr = &chunk->rows;
  int at = 0;
  for (int64_t k = csr->start[row]; k < csr->start[row + 1]; k++) {
    const LocalIndex offset = csr->column[k] - (chunk->first_row + row);
    while (census->offset[at] < offset) at++;
    if (census->offset[at] != offset) {
      if (census->count == MOST_DIAGONALS) continue;
      const size_t later = (size_t)(++census->count - at);
      memmove(census->offset + at + 1, census->offset + at, later * sizeof *census->offset);
      memmove(census->lanes + at + 1, census->lanes + at, later * sizeof *census->lanes);
      census->offset[at] = offset;
      census->lanes[at] = 0;
    }
    census->lanes[at] |= lanes;
  }
}

// Rows that repeat are counted together.
void slice_diagonals_find(SliceDiagonals *census, const Chunk *chunk, LocalIndex first) {
  census->first = first;
  census->rows = (int)min64(SLICE_ROWS, chunk->rows.stored_rows - first);
  census->count = 0;
  census->offset[0] = INT32_MAX; // ends every search
  census->lanes[0] = 0;
  for (int lane = 0, end = 0; lane < census->rows; lane = end) {
    end = end_of_repeats(&chunk->rows, first + lane, first + census->rows) - first;
    for (int i = lane; i < min64(lane + 2, end); i++)
      count_row(census, chunk, first + i, EVEN_LANES << i & lanes_below(end));
  }
}

int64_t slice_entries(const SliceDiagonals *census, const Chunk *chunk) {
  return chunk->rows.start[census->first + census->rows] - chunk->rows.start[census->first];
}
