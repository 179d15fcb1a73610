// Lays out a chunk of rows as dense blocks; see blocks.h.
#include "layout/blocks.h"

#include "base/memory.h"
#include "base/order.h"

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

// A block is kept if its entries would take more bytes in the remainder, where they count twice:
// for their mirror images, or else for being slower there.
enum { LEFT_OVER_ENTRY_BYTES = 2 * CSR_ENTRY_BYTES };

// The most entries of a row of blocks, and so the most blocks.
enum { MOST_ENTRIES = UINT16_MAX };

enum { NO_COLUMN = INT32_MAX };

// The rows that share a row of blocks.
typedef struct {
  LocalIndex first, end;
} Span;

// Goes through the rows of a span side by side, a block at a time.
typedef struct {
  const Csr *csr;
  int size;
  int rows;
  bool by_rows;                     // how a block's values lie
  const int64_t *start;             // of each row, and then the end
  int64_t next[LARGEST_BLOCK_SIZE]; // each row's first entry in the current block
  int64_t past[LARGEST_BLOCK_SIZE]; // and the one after its last
} Cursor;

// Moves past the current block. Returns the lowest column that is still to come, or NO_COLUMN.
static inline LocalIndex advance(Cursor *cursor) {
  int64_t lowest = NO_COLUMN;
  for (int r = 0; r < cursor->rows; r++) {
    const int64_t k = cursor->past[r];
    cursor->next[r] = k;
    if (k < cursor->start[r + 1]) lowest = min64(lowest, cursor->csr->column[k]);
  }
  return (LocalIndex)lowest;
}

// Makes the entries before a block's end the current block, and returns how many they are.
static inline int64_t take_up_to(Cursor *cursor, LocalIndex end_column) {
  int64_t entries = 0;
  for (int r = 0; r < cursor->rows; r++) {
    // Most blocks are complete, so the search starts from there.
    int64_t k = min64(cursor->next[r] + cursor->size, cursor->start[r + 1]);
    while (k > cursor->next[r] && cursor->csr->column[k - 1] >= end_column) k--;
    cursor->past[r] = k;
    entries += k - cursor->next[r];
  }
  return entries;
}

static inline void copy_block(const Cursor *cursor, LocalIndex first_column, double *block) {
  const int64_t size = cursor->size;

  for (int64_t r = 0; r < cursor->rows; r++) {
    for (int64_t k = cursor->next[r]; k < cursor->past[r]; k++) {
      const int64_t c = (int64_t)cursor->csr->column[k] - first_column;
      block[cursor->by_rows ? r * size + c : c * size + r] = cursor->csr->value[k];
    }
  }
}

// The entries above the diagonal in a half-stored span's own block, with which its rows begin.
static void take_own_triangle(Cursor *cursor, Span own, Writer *writer) {
  const int size = cursor->size;
  advance(cursor);
  take_up_to(cursor, own.end);

  double *above = writer_take(writer, BLOCKS_OWN_TRIANGLE, size * (size - 1) / 2);
  if (!writer->filling) return;

  double block[LARGEST_BLOCK_SIZE * LARGEST_BLOCK_SIZE];
  memset(block, 0, sizeof *block * size * size);
  copy_block(cursor, own.first, block);
  for (int r = 0; r < size; r++)
    for (int c = r + 1; c < size; c++) *above++ = block[r * size + c];
}

// The entries of a span's rows that no block takes, each counted from the first of those rows.
typedef struct {
  int count;
  int32_t *entry;
} Strays;

// With room for any span of the chunk. That can be more than a thread's stack holds.
static Strays create_strays(const Chunk *chunk) {
  int64_t longest_row = 0;
  for (LocalIndex i = 0; i < chunk->rows.stored_rows; i++)
    longest_row = max64(longest_row, csr_row_length(&chunk->rows, i));

  const int64_t room = min64(chunk->facts->block_size * longest_row, MOST_ENTRIES);
  return (Strays){.entry = ALLOCATE(int32_t, room)};
}

static void add_strays(Strays *strays, const Cursor *cursor) {
  for (int r = 0; r < cursor->rows; r++)
    for (int64_t k = cursor->next[r]; k < cursor->past[r]; k++)
      strays->entry[strays->count++] = (int32_t)(k - cursor->start[0]);
}

// The remainder takes them row after row.
static void leave_strays(Strays *strays, const Cursor *cursor, Span own, Writer *writer) {
  qsort(strays->entry, (size_t)strays->count, sizeof *strays->entry, ascending_int32);

  int r = 0;
  for (int i = 0; i < strays->count; i++) {
    const int64_t k = cursor->start[0] + strays->entry[i];
    while (k >= cursor->start[r + 1]) r++;
    writer_leave(writer, own.first + r, cursor->csr->column[k], cursor->csr->value[k]);
  }
}

static void append_head(LocalIndex first_row, uint16_t blocks, Writer *writer) {
  BlockRowHead *head = writer_take(writer, BLOCKS_HEAD, 1);
  if (head) *head = (BlockRowHead){.first_row = (uint16_t)first_row, .blocks = blocks};
}

// Lays out the row of blocks of a span, with its head. Returns the column of its last block.
static LocalIndex merge_rows(const Chunk *chunk, Span own, Strays *strays, Writer *writer) {
  const int size = chunk->facts->block_size;
  const LocalIndex chunk_rows = writer->kind->chunk_rows;
  const LocalIndex first_row = own.first - chunk->first_row;
  Cursor cursor = {.csr = &chunk->rows,
                   .size = size,
                   .rows = own.end - own.first,
                   .by_rows = writer->kind->half_stored,
                   .start = chunk->rows.start + first_row};
  memcpy(cursor.past, cursor.start, sizeof *cursor.start * (size_t)cursor.rows);
  if (writer->kind->half_stored) take_own_triangle(&cursor, own, writer);

  strays->count = 0;
  uint16_t blocks = 0;
  LocalIndex last_column = own.first;
  for (LocalIndex lowest = advance(&cursor); lowest != NO_COLUMN; lowest = advance(&cursor)) {
    // A block starts at the lowest column, or as near it as the end of that column's chunk allows.
    const LocalIndex chunk_first = lowest - lowest % chunk_rows;
    const int64_t chunk_end = min64(chunk_first + chunk_rows, chunk->facts->rows);
    const LocalIndex column = (LocalIndex)min64(lowest, chunk_end - size);

    const int64_t entries = take_up_to(&cursor, column + size);
    if (column < chunk_first || LEFT_OVER_ENTRY_BYTES * entries < block_bytes(size)) {
      add_strays(strays, &cursor);
      continue;
    }

    blocks++;
    last_column = column;
    writer_append_index(writer, BLOCKS_COLUMN, column);
    double *block = writer_take(writer, BLOCKS_VALUE, (int64_t)size * size);
    if (!block) continue;
    if (entries < (int64_t)size * size) memset(block, 0, sizeof *block * size * size);
    copy_block(&cursor, column, block);
  }
  if (strays->count > 0) leave_strays(strays, &cursor, own, writer);

  append_head(first_row, blocks, writer);
  return last_column;
}

// Half-stored rows begin with the main diagonal, which is kept apart. Returns the entry after it.
static inline int64_t first_entry(const Chunk *chunk, LocalIndex i, const Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int64_t k = csr->start[i];
  const bool on_diagonal = k < csr->start[i + 1] && csr->column[k] == chunk->first_row + i;
  return writer->kind->half_stored && on_diagonal ? k + 1 : k;
}

static void lay_out_main_diagonal(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  double *diagonal = writer_take(writer, BLOCKS_MAIN_DIAGONAL, csr->stored_rows);
  if (!writer->filling) return;

  for (LocalIndex i = 0; i < csr->stored_rows; i++) {
    const bool is_stored = first_entry(chunk, i, writer) > csr->start[i];
    diagonal[i] = is_stored ? csr->value[csr->start[i]] : 0;
  }
}

static void leave_row(const Chunk *chunk, LocalIndex i, Writer *writer) {
  const Csr *csr = &chunk->rows;
  for (int64_t k = first_entry(chunk, i, writer); k < csr->start[i + 1]; k++)
    writer_leave(writer, chunk->first_row + i, csr->column[k], csr->value[k]);
}

// Both ways of laying out a chunk return the column of its furthest block.
static LocalIndex lay_out_blocks(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const LocalIndex chunk_end = chunk->first_row + csr->stored_rows;
  int64_t furthest = chunk->first_row;
  Strays strays = create_strays(chunk);

  LocalIndex i = 0;
  while (i < csr->stored_rows) {
    const LocalIndex first = chunk->first_row + i;
    const Span own = {.first = first, .end = block_end(chunk->source, first, chunk_end)};
    const LocalIndex end = own.end - chunk->first_row;

    const bool fits_chunk = first + chunk->facts->block_size <= chunk_end;
    if (fits_chunk && csr->start[end] - csr->start[i] <= MOST_ENTRIES) {
      furthest = max64(furthest, merge_rows(chunk, own, &strays, writer));
    } else {
      for (LocalIndex row = i; row < end; row++) leave_row(chunk, row, writer);

      // With whole blocks, it is a head that clears its rows of y.
      if (fits_chunk && !writer->kind->half_stored) append_head(i, 0, writer);
    }
    i = end;
  }

  memory_release(strays.entry);
  return (LocalIndex)furthest;
}

// An insertion sort, which keeps rows of one length in their order.
static void sort_shortest_first(BlockRowHead *head, int rows) {
  for (int i = 1; i < rows; i++) {
    const BlockRowHead moving = head[i];
    int to = i;
    for (; to > 0 && head[to - 1].blocks > moving.blocks; to--) head[to] = head[to - 1];
    head[to] = moving;
  }
}

// Blocks of one entry need no merging.
static LocalIndex lay_out_entries(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const LocalIndex rows = csr->stored_rows;
  BlockRowHead *head = writer_take(writer, BLOCKS_HEAD, rows);
  int64_t furthest = chunk->first_row;
  int64_t entries = 0;

  for (LocalIndex i = 0; i < rows; i++) {
    int64_t length = csr->start[i + 1] - first_entry(chunk, i, writer);
    if (length > MOST_ENTRIES) {
      leave_row(chunk, i, writer);
      length = 0;
    }

    entries += length;
    if (length > 0) furthest = max64(furthest, csr->column[csr->start[i + 1] - 1]);
    if (head) head[i] = (BlockRowHead){.first_row = (uint16_t)i, .blocks = (uint16_t)length};
  }

  LocalIndex *column = writer_take(writer, BLOCKS_COLUMN, entries);
  double *value = writer_take(writer, BLOCKS_VALUE, entries);
  if (!head) return (LocalIndex)furthest;

  for (int first = 0; first < rows; first += SORTED_ROWS)
    sort_shortest_first(head + first, (int)min64(SORTED_ROWS, rows - first));

  for (LocalIndex i = 0; i < rows; i++) {
    const size_t length = head[i].blocks;
    const int64_t first = csr->start[head[i].first_row + 1] - head[i].blocks;
    memcpy(column, csr->column + first, sizeof *column * length);
    memcpy(value, csr->value + first, sizeof *value * length);
    column += length;
    value += length;
  }
  return (LocalIndex)furthest;
}

// The threads that own the mirror images reread the chunk, and single ones are slow to update.
static double mirroring_penalty(const Chunk *chunk, int64_t reach, int threads) {
  const double rereads = (double)reach * (threads - 1) / fmax(chunk->facts->rows, 1);

  double update_bytes = 0;
  if (chunk->facts->block_size == 1)
    update_bytes = reach < REACH_IN_CACHE ? NEAR_UPDATE_BYTES : FAR_UPDATE_BYTES;
  return (REREAD_BYTES * rereads + update_bytes) * (double)chunk->nonzeros;
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  const bool half_stored = writer->kind->half_stored;
  if (half_stored) lay_out_main_diagonal(chunk, writer);

  const LocalIndex furthest = chunk->facts->block_size == 1 ? lay_out_entries(chunk, writer)
                                                            : lay_out_blocks(chunk, writer);
  if (half_stored && !writer->filling)
    writer->penalty += mirroring_penalty(chunk, furthest - chunk->first_row, writer->threads);

  if (chunk_is_last(chunk)) {
    writer_take(writer, BLOCKS_COLUMN, BLOCKS_OVERREAD);
    writer_take(writer, BLOCKS_VALUE, BLOCKS_OVERREAD);
  }
}

bool blocks_reach(const Layout *layout, LocalIndex chunk, LocalIndex column) {
  const LocalIndex *columns = layout->array[BLOCKS_COLUMN];
  const int64_t end = layout->before[chunk + 1].array[BLOCKS_COLUMN];
  for (int64_t k = layout->before[chunk].array[BLOCKS_COLUMN]; k < end; k++)
    if (columns[k] >= column) return true;
  return false;
}

// A chunk has UNIT_ROWS rows of blocks, whatever their size, or more if some are short.
#define COMMON_MEMBERS(size)                                                                       \
  .lay_out = lay_out, .surveys_pattern = true, .chunk_rows = (size)*UNIT_ROWS,                     \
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
