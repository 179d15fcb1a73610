// The forms of the off-diagonal block.
#include "layout/off_diagonal.h"

#include "base/memory.h"
#include "layout/blocks.h"

// `size` if so many stored rows from `i` on are consecutive and hold the same whole blocks, else 1.
static int rows_together(const Csr *csr, LocalIndex i, int size) {
  if (i + size > csr->stored_rows || csr->row[i + size - 1] != csr->row[i] + size - 1) return 1;
  const int64_t *start = csr->start + i, length = start[1] - start[0];
  for (int r = 0; r < size; r++) {
    if (length % size || start[r + 1] - start[r] != length) return 1;
    for (int64_t k = 0; k < length; k += size)
      for (int c = 0; c < size; c++)
        if (csr->column[start[r] + k + c] != csr->column[start[0] + k] + c) return 1;
  }
  return size;
}

void off_diagonal_take_blocks(OffDiagonal *off_diagonal, int whole) {
  enum { DISCARD_EVERY_ROWS = 4096 };
  Csr all = off_diagonal->entries, *nodes = &off_diagonal->blocks;
  off_diagonal->block_size = whole;
  Coupling taken = {0};
  for (LocalIndex i = 0, size; i < all.stored_rows; i += size)
    if ((size = rows_together(&all, i, whole)) > 1)
      taken = (Coupling){taken.rows + size, taken.entries + all.start[i + size] - all.start[i]};
  off_diagonal->entries = csr_create_listed(all.stored_rows - (LocalIndex)taken.rows,
                                            csr_nonzeros(&all) - taken.entries);
  *nodes = csr_create_listed((LocalIndex)taken.rows / whole, taken.entries / whole / whole);
  nodes->value =
      memory_grow(nodes->value, 0, sizeof(double) * (size_t)(taken.entries + BLOCKS_OVERREAD));
  off_diagonal->entries.stored_rows = nodes->stored_rows = 0;
  for (LocalIndex i = 0, size; i < all.stored_rows; i += size) {
    size = rows_together(&all, i, whole);
    Csr *to = size > 1 ? nodes : &off_diagonal->entries;
    const int64_t at = to->start[to->stored_rows], length = all.start[i + 1] - all.start[i];
    for (int64_t k = 0; k < length; k++) {
      if (k % size == 0) to->column[at + k / size] = all.column[all.start[i] + k];
      for (int r = 0; r < size; r++)
        to->value[(at * size + k) * size + r] = all.value[all.start[i + r] + k];
    }
    to->row[to->stored_rows++] = all.row[i];
    to->start[to->stored_rows] = at + length / size;
    if (i % DISCARD_EVERY_ROWS < size)
      memory_discard(all.value, sizeof(double) * (size_t)all.start[i]);
  }
  csr_destroy(&all);
}

double off_diagonal_bytes(const OffDiagonal *off_diagonal) {
  // csr_bytes counts one value for each block.
  const double more_values = off_diagonal->block_size * off_diagonal->block_size - 1;
  return csr_bytes(&off_diagonal->entries) + csr_bytes(&off_diagonal->blocks) +
         sizeof(double) * more_values * (double)csr_nonzeros(&off_diagonal->blocks);
}

void off_diagonal_destroy(OffDiagonal *off_diagonal) {
  csr_destroy(&off_diagonal->entries);
  csr_destroy(&off_diagonal->blocks);
}
