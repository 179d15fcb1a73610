// Lays out a chunk of rows as dense blocks; see blocks.h.
#include "layout/blocks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Sorting more rows, or mesh nodes of several, costs more in misses of x and y than it saves.
enum { SORTED_ROWS = 64 };

// Mirror images within this many rows, a megabyte of y, are updated in the near cache.
enum { REACH_IN_CACHE = 1 << 17 };
// What half storage costs, in bytes per nonzero: for each rereading of a chunk by another thread,
// and for updating single mirror images in the near cache or beyond it.
static const double REREAD_BYTES = 4, NEAR_UPDATE_BYTES = 3, FAR_UPDATE_BYTES = 6;

enum { NO_COLUMN = INT32_MAX };

// Goes through a mesh node's rows side by side, a block at a time.
typedef struct {
  const Csr *csr;
  int size;
  const int64_t *end;               // of each row
  int64_t next[LARGEST_BLOCK_SIZE]; // each row's next entry
} Cursor;

// The first column of the next block, or NO_COLUMN.
static inline LocalIndex next_block_column(const Cursor *cursor) {
  int64_t lowest = NO_COLUMN;
  for (int r = 0; r < cursor->size; r++)
    if (cursor->next[r] < cursor->end[r])
      lowest = min64(lowest, cursor->csr->column[cursor->next[r]]);

  if (lowest == NO_COLUMN) return NO_COLUMN;
  return (LocalIndex)lowest - (LocalIndex)lowest % cursor->size;
}

// Moves past the block at `column`, and copies its entries into `block` unless that is NULL.
static inline void pass_block(Cursor *cursor, LocalIndex column, bool by_rows, double *block) {
  const Csr *csr = cursor->csr;
  const int64_t size = cursor->size;

  for (int64_t r = 0; r < size; r++) {
    int64_t k = cursor->next[r];
    for (; k < cursor->end[r]; k++) {
      const int64_t c = (int64_t)csr->column[k] - column;
      if (c >= size) break;
      if (block) block[by_rows ? r * size + c : c * size + r] = csr->value[k];
    }
    cursor->next[r] = k;
  }
}

// Merges a mesh node's rows into blocks, and returns how many. With no `columns`, it only counts.
static int merge_rows(const Chunk *chunk, bool half_stored, int mesh_node, LocalIndex *columns,
                      double *values) {
  const int size = chunk->facts->block_size;
  const int first = mesh_node * size;
  const int64_t *start = chunk->rows.start + first;

  Cursor cursor;
  cursor.csr = &chunk->rows;
  cursor.size = size;
  cursor.end = start + 1;
  memcpy(cursor.next, start, sizeof *start * (size_t)size);

  int blocks = 0;
  while (true) {
    const LocalIndex column = next_block_column(&cursor);
    if (column == NO_COLUMN) return blocks;

    const bool kept_apart = half_stored && column == chunk->first_row + first;
    double *block = NULL;
    if (columns && !kept_apart) {
      columns[blocks] = column;
      block = values + (int64_t)blocks * size * size;
      memset(block, 0, sizeof *block * size * size);
    }
    pass_block(&cursor, column, half_stored, block);
    if (!kept_apart) blocks++;
  }
}

// The upper triangle of each mesh node's own block, with which its half-stored rows begin.
static void lay_out_own_blocks(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int size = chunk->facts->block_size;
  double *diagonal = writer_take(writer, BLOCKS_MAIN_DIAGONAL, csr->stored_rows);
  double *above = writer_take(writer, BLOCKS_OWN_TRIANGLE, csr->stored_rows * (size - 1) / 2);
  if (!writer->filling) return;

  for (LocalIndex i = 0; i < csr->stored_rows; i++) {
    const LocalIndex row = chunk->first_row + i;
    const LocalIndex end_column = row - i % size + size;
    int64_t k = csr->start[i];

    for (LocalIndex column = row; column < end_column; column++) {
      double value = 0;
      if (k < csr->start[i + 1] && csr->column[k] == column) value = csr->value[k++];

      if (column == row)
        diagonal[i] = value;
      else
        *above++ = value;
    }
  }
}

// Leaves a mesh node's entries to the remainder, but for an own block that is kept apart.
static void leave_mesh_node(const Chunk *chunk, int mesh_node, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int size = chunk->facts->block_size;
  const int first = mesh_node * size;
  const LocalIndex lowest_column = writer->kind->half_stored ? chunk->first_row + first + size : 0;

  for (int i = first; i < first + size; i++)
    for (int64_t k = csr->start[i]; k < csr->start[i + 1]; k++)
      if (csr->column[k] >= lowest_column)
        writer_leave(writer, chunk->first_row + i, csr->column[k], csr->value[k]);
}

// How far beyond the chunk's first row its columns go, judged by each mesh node's first row.
static int64_t reach_of(const Chunk *chunk) {
  const Csr *csr = &chunk->rows;
  int64_t reach = 0;
  for (LocalIndex i = 0; i < csr->stored_rows; i += chunk->facts->block_size) {
    if (csr_row_length(csr, i) == 0) continue;
    const LocalIndex last_column = csr->column[csr->start[i + 1] - 1];
    reach = max64(reach, last_column - chunk->first_row);
  }
  return reach;
}

// The threads that own the mirror images reread the chunk, and single ones are slow to update.
static double mirroring_penalty(const Chunk *chunk, int threads) {
  const int64_t reach = reach_of(chunk);
  const double rereads = (double)reach * (threads - 1) / fmax(chunk->facts->rows, 1);

  double update_bytes = 0;
  if (chunk->facts->block_size == 1)
    update_bytes = reach < REACH_IN_CACHE ? NEAR_UPDATE_BYTES : FAR_UPDATE_BYTES;
  return (REREAD_BYTES * rereads + update_bytes) * (double)chunk->nonzeros;
}

static int shortest_first(const void *left, const void *right) {
  const BlockRowHead *a = left;
  const BlockRowHead *b = right;
  if (a->blocks != b->blocks) return a->blocks - b->blocks;
  return a->mesh_node - b->mesh_node;
}

static void sort_rows(BlockRowHead *head, int rows) {
  for (int first = 0; first < rows; first += SORTED_ROWS)
    qsort(head + first, (size_t)min64(SORTED_ROWS, rows - first), sizeof *head, shortest_first);
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  const bool half_stored = writer->kind->half_stored;
  const int size = chunk->facts->block_size;
  const int mesh_nodes = chunk->rows.stored_rows / size;

  if (half_stored) lay_out_own_blocks(chunk, writer);
  if (half_stored && !writer->filling) writer->penalty += mirroring_penalty(chunk, writer->threads);

  BlockRowHead heads[UNIT_ROWS];
  int64_t total_blocks = 0;
  for (int mesh_node = 0; mesh_node < mesh_nodes; mesh_node++) {
    const int64_t *start = chunk->rows.start + (int64_t)mesh_node * size;
    int blocks = 0;
    if (start[size] - start[0] <= UINT16_MAX)
      blocks = merge_rows(chunk, half_stored, mesh_node, NULL, NULL);
    else
      leave_mesh_node(chunk, mesh_node, writer);

    heads[mesh_node] = (BlockRowHead){.mesh_node = (uint16_t)mesh_node, .blocks = (uint16_t)blocks};
    total_blocks += blocks;
  }

  const int64_t spare = chunk_is_last(chunk) ? BLOCKS_OVERREAD : 0;
  BlockRowHead *head = writer_take(writer, BLOCKS_HEAD, mesh_nodes);
  LocalIndex *column = writer_take(writer, BLOCKS_COLUMN, total_blocks + spare);
  double *value = writer_take(writer, BLOCKS_VALUE, total_blocks * size * size + spare);
  if (!writer->filling) return;

  if (size == 1) sort_rows(heads, mesh_nodes);
  for (int i = 0; i < mesh_nodes; i++) {
    head[i] = heads[i];
    if (head[i].blocks == 0) continue;

    merge_rows(chunk, half_stored, head[i].mesh_node, column, value);
    column += head[i].blocks;
    value += (int64_t)head[i].blocks * size * size;
  }
}

// A chunk has UNIT_ROWS mesh nodes, whatever their size.
#define COMMON_MEMBERS(size)                                                                       \
  .lay_out = lay_out, .chunk_rows = (size)*UNIT_ROWS,                                              \
  .element_bytes = {[BLOCKS_MAIN_DIAGONAL] = sizeof(double),                                       \
                    [BLOCKS_OWN_TRIANGLE] = sizeof(double),                                        \
                    [BLOCKS_HEAD] = sizeof(BlockRowHead),                                          \
                    [BLOCKS_COLUMN] = sizeof(LocalIndex),                                          \
                    [BLOCKS_VALUE] = sizeof(double)}
#define WHOLE(size, least)                                                                         \
  { .format = FORMAT_BLOCKS, COMMON_MEMBERS(size), .least_bytes = (least) }
#define HALF(size, least)                                                                          \
  {                                                                                                \
    .format = FORMAT_SYMMETRIC_BLOCKS, COMMON_MEMBERS(size), .least_bytes = (least),               \
    .half_stored = true, .starts_with_diagonal = true                                              \
  }

// With blocks of one entry, `blocks` is no better than `sell`, nor `symmetric_blocks` than
// `offsets`.
static const LayoutKind whole_kinds[LARGEST_BLOCK_SIZE] = {WHOLE(1, 0), WHOLE(2, 8), WHOLE(3, 8),
                                                           WHOLE(4, 8), WHOLE(5, 8), WHOLE(6, 8),
                                                           WHOLE(7, 8), WHOLE(8, 8)};
static const LayoutKind half_kinds[LARGEST_BLOCK_SIZE] = {HALF(1, 8.5), HALF(2, 4), HALF(3, 4),
                                                          HALF(4, 4),   HALF(5, 4), HALF(6, 4),
                                                          HALF(7, 4),   HALF(8, 4)};

const LayoutKind blocks_layout = {
    .format = FORMAT_BLOCKS,
    .lay_out = lay_out,
    .by_block_size = whole_kinds,
};

const LayoutKind symmetric_blocks_layout = {
    .format = FORMAT_SYMMETRIC_BLOCKS,
    .lay_out = lay_out,
    .half_stored = true,
    .by_block_size = half_kinds,
};
