#include "layout/blocks.h"

#include "base/memory.h"
#include "base/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Sorting more nodes, or larger ones, costs more in misses of x and y than it saves.
enum { SORTED_NODES = 64, REACH_IN_CACHE = 1 << 17 };

// Merges a node's rows into blocks, and returns how many. A half-stored node's own is kept apart.
// With no `columns`, it only counts.
static int walk_node(const Chunk *chunk, bool half, int node, LocalIndex *columns, double *value) {
  const Csr *csr = &chunk->rows;
  const int size = chunk->facts->block_size, first = node * size;
  const int64_t *end = csr->start + first + 1;
  int64_t next[LARGEST_BLOCK_SIZE];
  memcpy(next, end - 1, sizeof *next * (size_t)size);
  for (int blocks = 0;;) {
    int64_t column = INT32_MAX;
    for (int r = 0; r < size; r++)
      if (next[r] < end[r]) column = min64(column, csr->column[next[r]]);
    if (column == INT32_MAX) return blocks;
    column -= (LocalIndex)column % size;
    const bool kept = !half || column != chunk->first_row + first;
    double *block = kept && columns ? value + (int64_t)blocks * size * size : NULL;
    if (block) columns[blocks] = (LocalIndex)column, memset(block, 0, sizeof *block * size * size);
    for (int64_t r = 0, c; r < size; r++)
      for (; next[r] < end[r] && (c = csr->column[next[r]] - column) < size; next[r]++)
        if (block) block[half ? r * size + c : c * size + r] = csr->value[next[r]];
    blocks += kept;
  }
}

static void lay_out_own_blocks(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int size = chunk->facts->block_size;
  double *diagonal = writer_take(writer, BLOCKS_MAIN_DIAGONAL, csr->stored_rows);
  double *inner = writer_take(writer, BLOCKS_INNER, csr->stored_rows * (size - 1) / 2);
  for (LocalIndex i = 0; writer->filling && i < csr->stored_rows; i++)
    for (int64_t k = csr->start[i], c = 0; c < size - i % size; c++) {
      const bool found = k < csr->start[i + 1] && csr->column[k] == chunk->first_row + i + c;
      *(c ? inner++ : diagonal++) = found ? csr->value[k++] : 0;
    }
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const bool half = writer->kind->half_stored;
  const int size = chunk->facts->block_size, nodes = csr->stored_rows / size;
  if (half) lay_out_own_blocks(chunk, writer);
  int32_t keys[UNIT_ROWS];
  int64_t total = 0, reach = 0;
  for (int node = 0; node < nodes; node++) {
    const int64_t *start = csr->start + (int64_t)node * size;
    const bool fits = start[size] - start[0] <= UINT16_MAX;
    const int blocks = fits ? walk_node(chunk, half, node, NULL, NULL) : 0;
    for (int r = 0, row = chunk->first_row + node * size; !fits && r < size; r++)
      for (int64_t k = start[r]; k < start[r + 1]; k++)
        if (!half || csr->column[k] >= row + size)
          writer_leave(writer, row + r, csr->column[k], csr->value[k]);
    if (start[1] > start[0]) reach = max64(reach, csr->column[start[1] - 1] - chunk->first_row);
    keys[node] = blocks * UNIT_ROWS + node;
    total += blocks;
  }
  // The threads that own the mirror images reread the chunk. Single ones take as long to update as
  // 3 more bytes a nonzero to read, or 6 from beyond the near cache.
  const double rereads = (double)reach * (writer->threads - 1) / fmax(chunk->facts->rows, 1);
  const double updates = size > 1 ? 0 : reach < REACH_IN_CACHE ? 3 : 6;
  if (half) writer->penalty += (4 * rereads + updates) * (double)chunk->nonzeros;
  BlockRowHead *head = writer_take(writer, BLOCKS_HEAD, nodes);
  const int64_t spare = chunk_is_last(chunk) ? BLOCKS_OVERREAD : 0;
  LocalIndex *column = writer_take(writer, BLOCKS_COLUMN, total + spare);
  double *value = writer_take(writer, BLOCKS_VALUE, total * size * size + spare);
  if (!writer->filling) return;
  for (int first = 0; size == 1 && first < nodes; first += SORTED_NODES)
    qsort(keys + first, (size_t)min64(SORTED_NODES, nodes - first), sizeof *keys, ascending_int32);
  for (int64_t i = 0, at = 0; i < nodes; at += head[i++].blocks) {
    head[i] = (BlockRowHead){(uint16_t)(keys[i] % UNIT_ROWS), (uint16_t)(keys[i] / UNIT_ROWS)};
    if (head[i].blocks) walk_node(chunk, half, head[i].node, column + at, value + at * size * size);
  }
}

// With one unknown a node, whole blocks are no better than sell, and half ones than diagonals.
#define KIND(size, half, least)                                                                    \
  {                                                                                                \
    (half) ? FORMAT_SYMMETRIC_BLOCKS : FORMAT_BLOCKS, lay_out, {8, 8, sizeof(BlockRowHead), 4, 8}, \
        (size)*UNIT_ROWS, .half_stored = (half), .least_bytes = (least),                           \
                          .starts_with_diagonal = (half)                                           \
  }
#define KINDS(half, of_one, least)                                                                 \
  (const LayoutKind[LARGEST_BLOCK_SIZE]) {                                                         \
    KIND(1, half, of_one), KIND(2, half, least), KIND(3, half, least), KIND(4, half, least),       \
        KIND(5, half, least), KIND(6, half, least), KIND(7, half, least), KIND(8, half, least)     \
  }
const LayoutKind blocks_layout = {FORMAT_BLOCKS, lay_out, .by_block_size = KINDS(false, 0, 8)};
const LayoutKind symmetric_blocks_layout = {FORMAT_SYMMETRIC_BLOCKS, lay_out, .half_stored = true,
                                            .by_block_size = KINDS(true, 8.5, 4)};
