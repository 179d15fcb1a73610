// Finds the diagonals of a slice. Most of a stencil's rows repeat earlier ones, and are not
// searched.
#include "layout/slice_diagonals.h"

#include <string.h>

// Where the rows from `first` on stop repeating those two before them, moved two columns to the
// right. Comparing in twos serves patterns that alternate as well as those that do not.
static LocalIndex end_of_repeats(const Csr *csr, LocalIndex first, LocalIndex limit) {
  const LocalIndex pair_end = (LocalIndex)min64(first + 2, limit);
  LocalIndex end = pair_end;
  while (end < limit && csr_row_length(csr, end) == csr_row_length(csr, end - 2)) end++;

  // Any step but 2 leaves a bit set. With no early exit, the loop is vectorised.
  const int64_t pair_entries = csr->start[pair_end] - csr->start[first];
  const int64_t end_entry = csr->start[end];
  LocalIndex differences = 0;
  for (int64_t k = csr->start[pair_end]; k < end_entry; k++)
    differences |= (csr->column[k] - csr->column[k - pair_entries]) ^ 2;

  return differences == 0 ? end : pair_end;
}

static void insert_diagonal(SliceDiagonals *slice, int at, LocalIndex offset) {
  slice->count++;
  const size_t moved = (size_t)(slice->count - at); // the end mark too
  memmove(slice->offset + at + 1, slice->offset + at, moved * sizeof *slice->offset);
  memmove(slice->lanes + at + 1, slice->lanes + at, moved * sizeof *slice->lanes);

  slice->offset[at] = offset;
  slice->lanes[at] = 0;
}

// Notes that each of `lanes` has entries on the diagonals that this row has.
static void add_row(SliceDiagonals *slice, const Chunk *chunk, LocalIndex row, uint32_t lanes) {
  const Csr *csr = &chunk->rows;
  int at = 0;

  for (int64_t k = csr->start[row]; k < csr->start[row + 1]; k++) {
    const LocalIndex offset = csr->column[k] - (chunk->first_row + row);
    while (slice->offset[at] < offset) at++;

    if (slice->offset[at] != offset) {
      if (slice->count == MOST_DIAGONALS) continue;
      insert_diagonal(slice, at, offset);
    }
    slice->lanes[at] |= lanes;
  }
}

void slice_diagonals_find(SliceDiagonals *slice, const Chunk *chunk, LocalIndex first) {
  slice->first = first;
  slice->rows = (int)min64(SLICE_ROWS, chunk->rows.stored_rows - first);
  slice->count = 0;
  slice->offset[0] = END_OF_OFFSETS;
  slice->lanes[0] = 0;

  int lane = 0;
  while (lane < slice->rows) {
    const int end = end_of_repeats(&chunk->rows, first + lane, first + slice->rows) - first;

    // Each of the first two rows stands for every other row up to `end`.
    for (int i = lane; i < min64(lane + 2, end); i++)
      add_row(slice, chunk, first + i, (EVEN_LANES << i) & lanes_below(end));
    lane = end;
  }
}

int64_t slice_entries(const SliceDiagonals *slice, const Chunk *chunk) {
  const int64_t *start = chunk->rows.start + slice->first;
  return start[slice->rows] - start[0];
}
