// The forms of the off-diagonal block.
#include "layout/off_diagonal.h"

#include "base/memory.h"
#include "layout/blocks.h"

// Whether `size` stored rows from `i` on are consecutive, and hold the same complete blocks.
static bool holds_whole_blocks(const Csr *csr, LocalIndex i, int size) {
  if (size == 1 || i + size > csr->stored_rows) return false;
  if (csr->row[i + size - 1] != csr->row[i] + size - 1) return false;

  const int64_t length = csr_row_length(csr, i);
  if (length % size != 0) return false;

  const LocalIndex *first_columns = csr->column + csr->start[i];
  for (int r = 0; r < size; r++) {
    if (csr_row_length(csr, i + r) != length) return false;

    const LocalIndex *columns = csr->column + csr->start[i + r];
    for (int64_t k = 0; k < length; k += size)
      for (int c = 0; c < size; c++)
        if (columns[k + c] != first_columns[k] + c) return false;
  }
  return true;
}

// The rows and entries that whole blocks hold.
static Coupling count_in_blocks(const Csr *csr, int size) {
  Coupling count = {0};
  LocalIndex i = 0;
  while (i < csr->stored_rows) {
    if (holds_whole_blocks(csr, i, size)) {
      count.rows += size;
      count.entries += csr->start[i + size] - csr->start[i];
      i += size;
    } else {
      i++;
    }
  }
  return count;
}

// Empty, with room for what was counted.
static Csr create_blocks(Coupling count, int size) {
  const int64_t mesh_nodes = count.rows / size;
  return (Csr){.row = ALLOCATE(LocalIndex, mesh_nodes),
               .start = ALLOCATE(int64_t, mesh_nodes + 1),
               .column = ALLOCATE(LocalIndex, count.entries / size / size),
               .value = ALLOCATE(double, count.entries + BLOCKS_OVERREAD)};
}

// Appends `size` rows from `i` on as one row of blocks.
static void append_block_row(Csr *to, const Csr *from, LocalIndex i, int size) {
  const int64_t length = csr_row_length(from, i);
  const int64_t first_block = to->start[to->stored_rows];
  const int64_t blocks = length / size;

  for (int64_t block = 0; block < blocks; block++)
    to->column[first_block + block] = from->column[from->start[i] + block * size];

  double *value = to->value + first_block * size * size;
  for (int64_t k = 0; k < length; k++)
    for (int r = 0; r < size; r++) value[k * size + r] = from->value[from->start[i + r] + k];

  to->row[to->stored_rows] = from->row[i];
  to->stored_rows++;
  to->start[to->stored_rows] = first_block + blocks;
}

void off_diagonal_take_blocks(OffDiagonal *off_diagonal, int block_size) {
  Csr all = off_diagonal->entries;
  const Coupling in_blocks = count_in_blocks(&all, block_size);

  Csr blocks = create_blocks(in_blocks, block_size);
  Csr entries = csr_create_listed(all.stored_rows - (LocalIndex)in_blocks.rows,
                                  csr_nonzeros(&all) - in_blocks.entries);
  entries.stored_rows = 0;

  LocalIndex i = 0;
  LocalIndex discarded_rows = 0;
  while (i < all.stored_rows) {
    if (holds_whole_blocks(&all, i, block_size)) {
      append_block_row(&blocks, &all, i, block_size);
      i += block_size;
    } else {
      csr_append_row(&entries, &all, i);
      i++;
    }

    if (i - discarded_rows >= DISCARD_EVERY_ROWS) {
      memory_discard(all.value, sizeof(double) * (size_t)all.start[i]);
      discarded_rows = i;
    }
  }
  csr_destroy(&all);

  off_diagonal->entries = entries;
  off_diagonal->blocks = blocks;
  off_diagonal->block_size = block_size;
}

double off_diagonal_bytes(const OffDiagonal *off_diagonal) {
  // csr_bytes counts one value for each block.
  const double more_values = off_diagonal->block_size * off_diagonal->block_size - 1;
  return csr_bytes(&off_diagonal->entries) + csr_bytes(&off_diagonal->blocks) +
         sizeof(double) * more_values * (double)csr_nonzeros(&off_diagonal->blocks) +
         chains_bytes(&off_diagonal->chains.total);
}

void off_diagonal_destroy(OffDiagonal *off_diagonal) {
  csr_destroy(&off_diagonal->entries);
  csr_destroy(&off_diagonal->blocks);
  chains_destroy(&off_diagonal->chains);
}
