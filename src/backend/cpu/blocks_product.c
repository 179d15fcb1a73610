// The products of -format blocks and symmetric_blocks. I and J are mesh nodes, A_IJ is their dense
// block, and x_J and y_I are the few elements of x and y that belong to them.
//
//   blocks             y_I  = sum over J of A_IJ x_J
//   symmetric_blocks   y_I += A_II x_I + sum over J > I of A_IJ x_J,   and y_J += A_IJ' x_I
//
// Each has a kernel for dense blocks, and one for blocks that are single entries. A block's lines
// (its rows or columns) are read four values at a time. Lanes beyond a line's end are never stored.
#include "backend/cpu/cpu.h"

#include "layout/blocks.h"

typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
typedef double Two __attribute__((vector_size(16), aligned(8), may_alias));

// One line of a block, or a sum of lines. Element i is at [i / 4][i % 4].
typedef Four Line[LARGEST_BLOCK_SIZE / 4];

SPECIALISED int fours_in_line(int size) { return (size + 3) / 4; }

// ---- Prefetching

enum { CACHE_LINE_BYTES = 64, CACHE_LINE_VALUES = CACHE_LINE_BYTES / sizeof(double) };

// AMD's cores gain if the values pass the caches by, and Intel's lose up to half. Those are fastest
// with several pages under way, so the cache lines of the next four are asked for in turn. GCC
// drops a function that only prefetches, unless it must inline it.
SPECIALISED void prefetch_values(const double *value) {
#ifdef __SSE4A__ // only AMD has it
  enum { VALUES_AHEAD = 384 };
  __builtin_prefetch(value + VALUES_AHEAD, 0, 0);
#else
  enum { PAGE_BYTES = 4096, PAGES = 4, SPAN_BYTES = PAGES * PAGE_BYTES };
  const uintptr_t within_span = (uintptr_t)value % SPAN_BYTES;
  const uintptr_t turn = within_span / CACHE_LINE_BYTES;
  const char *next_span = (const char *)value - within_span + SPAN_BYTES;
  __builtin_prefetch(next_span + turn % PAGES * PAGE_BYTES + turn / PAGES * CACHE_LINE_BYTES);
#endif
}

// One request for each cache line of a block, but none for a last value that is alone in its line.
SPECIALISED void prefetch_beyond_block(const double *block, int size) {
  const int cache_lines = (size * size - 1 + CACHE_LINE_VALUES - 1) / CACHE_LINE_VALUES;
  UNROLLED for (int i = 0; i < cache_lines; i++) prefetch_values(block + i * CACHE_LINE_VALUES);
}

// For single entries. Once a row is enough, and more would slow its short loop.
SPECIALISED void prefetch_beyond_row(const double *value, const LocalIndex *column) {
  __builtin_prefetch(value + PREFETCH_ENTRIES);
  __builtin_prefetch(value + PREFETCH_ENTRIES + CACHE_LINE_VALUES);
  __builtin_prefetch(column + PREFETCH_ENTRIES);
}

// ---- Arithmetic on one block

// sum += the block's lines, each times its factor. That is A x by columns, and A' x by rows.
SPECIALISED void add_scaled_lines(Line sum, const double *block, const double *factor, int size) {
  UNROLLED for (int line = 0; line < size; line++) {
    UNROLLED for (int v = 0; v < fours_in_line(size); v++) {
      sum[v] += *(const Four *)(block + line * size + 4 * v) * factor[line];
    }
  }
}

// terms[r][c] += A[r][c] x[c], for a block stored by rows. The caller adds up each row at the end.
SPECIALISED void add_row_terms(Line terms[], const double *block, const double *x, int size) {
  UNROLLED for (int r = 0; r < size; r++) {
    UNROLLED for (int v = 0; v < fours_in_line(size); v++) {
      terms[r][v] += *(const Four *)(block + r * size + 4 * v) * *(const Four *)(x + 4 * v);
    }
  }
}

// y += line, in pairs, so that nothing beyond the line's end is written.
SPECIALISED void add_line_to(double *y, const Line line, int size) {
  UNROLLED for (int pair = 0; pair < size / 2; pair++) {
    const int i = 2 * pair;
    *(Two *)(y + i) += (Two){line[i / 4][i % 4], line[i / 4][i % 4 + 1]};
  }

  const int last = size - 1;
  if (size % 2 == 1) y[last] += line[last / 4][last % 4];
}

// ---- The kernels

// A chunk's share of the layout's arrays.
typedef struct {
  const BlockRowHead *head, *end_head;
  const LocalIndex *column;
  const double *value;
} BlockRows;

SPECIALISED BlockRows block_rows_of(const ChunkProduct *chunk) {
  const BlockRowHead *heads = chunk->layout->array[BLOCKS_HEAD];
  const LayoutCounts *next_start = chunk->start + 1;
  return (BlockRows){.head = CHUNK_ARRAY(BlockRowHead, chunk, BLOCKS_HEAD),
                     .end_head = heads + next_start->array[BLOCKS_HEAD],
                     .column = CHUNK_ARRAY(LocalIndex, chunk, BLOCKS_COLUMN),
                     .value = CHUNK_ARRAY(double, chunk, BLOCKS_VALUE)};
}

// y_i = sum of a_ij x_j
SPECIALISED void multiply_entries(const ChunkProduct *chunk) {
  const BlockRows rows = block_rows_of(chunk);
  const LocalIndex *column = rows.column;
  const double *restrict value = rows.value;
  const double *restrict x = chunk->x;
  double *restrict y = chunk->y + chunk->rows.first;

  for (const BlockRowHead *head = rows.head; head < rows.end_head; head++) {
    prefetch_beyond_row(value, column);

    double sum = 0;
    for (int left = head->blocks; left > 0; left--) {
      sum += *value * x[*column];
      value++;
      column++;
    }
    y[head->first_row] = sum;
  }
}

// y_I = sum of A_IJ x_J, with blocks stored by columns
SPECIALISED void multiply_blocks(const ChunkProduct *chunk, int size) {
  const BlockRows rows = block_rows_of(chunk);
  const LocalIndex *column = rows.column;
  const double *restrict block = rows.value;
  const double *restrict x = chunk->x;
  double *restrict y = chunk->y + chunk->rows.first;

  // The last rows may be too few for a head, which would have set their y.
  const int64_t row_count = chunk->rows.end - chunk->rows.first;
  for (int64_t i = max64(row_count - size, 0); i < row_count; i++) y[i] = 0;

  for (const BlockRowHead *head = rows.head; head < rows.end_head; head++) {
    const int64_t i = head->first_row;

    Line sum = {{0}};
    for (int left = head->blocks; left > 0; left--) {
      prefetch_beyond_block(block, size);
      __builtin_prefetch(x + column[BLOCKS_OVERREAD]);

      add_scaled_lines(sum, block, x + *column, size);
      block += (int64_t)size * size;
      column++;
    }

    // A short mesh node's padding is overwritten by the next.
    UNROLLED for (int r = 0; r < size; r++) y[i + r] = sum[r / 4][r % 4];
  }
}

// y_i += a_ii x_i
SPECIALISED void multiply_main_diagonal(const ChunkProduct *chunk) {
  const double *diagonal = chunk->layout->array[BLOCKS_MAIN_DIAGONAL];
  const double *restrict x = chunk->x;
  double *restrict y = chunk->y;
  const int64_t end = chunk->rows.end;

  for (int64_t i = chunk->rows.first; i < end; i++) y[i] += diagonal[i] * x[i];
}

// sum += A_II x_I without its diagonal, from the entries above that
SPECIALISED void add_own_triangle(double *sum, const double *above, const double *x, int size) {
  UNROLLED for (int r = 0; r < size; r++) {
    UNROLLED for (int c = 0; c < size; c++) {
      if (c <= r) continue;
      sum[r] += *above * x[c];
      sum[c] += *above * x[r];
      above++;
    }
  }
}

// Only a `guarded` chunk has rows or mirror images that are another thread's.
SPECIALISED bool may_write(RowRange owned, bool guarded, int64_t row) {
  return !guarded || (row >= owned.first && row < owned.end);
}

// A chunk that starts before the thread's rows is reread for its mirror images alone.
SPECIALISED bool writes_own_rows(const ChunkProduct *chunk, bool guarded) {
  return !guarded || chunk->rows.first >= chunk->owned.first;
}

// y_i += a_ii x_i + sum over j > i of a_ij x_j, and y_j += a_ij x_i
SPECIALISED void multiply_symmetric_entries(const ChunkProduct *chunk, bool guarded) {
  const BlockRows rows = block_rows_of(chunk);
  const LocalIndex *column = rows.column;
  const double *restrict value = rows.value;
  const double *restrict x = chunk->x;
  double *restrict y = chunk->y;
  const int64_t first_row = chunk->rows.first;
  const RowRange owned = chunk->owned;
  const bool own_rows = writes_own_rows(chunk, guarded);

  if (own_rows) multiply_main_diagonal(chunk);

  for (const BlockRowHead *head = rows.head; head < rows.end_head; head++) {
    const int64_t i = first_row + head->first_row;
    const double x_i = x[i];
    prefetch_beyond_row(value, column);

    double sum = 0;
    for (int left = head->blocks; left > 0; left--) {
      const int64_t j = *column;
      sum += *value * x[j];
      if (may_write(owned, guarded, j)) y[j] += *value * x_i;
      value++;
      column++;
    }
    if (own_rows) y[i] += sum;
  }
}

// y_I += A_II x_I + sum over J > I of A_IJ x_J, and y_J += A_IJ' x_I, with blocks stored by rows
SPECIALISED void multiply_symmetric_blocks(const ChunkProduct *chunk, bool guarded, int size) {
  const BlockRows rows = block_rows_of(chunk);
  const double *restrict above = CHUNK_ARRAY(double, chunk, BLOCKS_OWN_TRIANGLE);
  const LocalIndex *column = rows.column;
  const double *restrict block = rows.value;
  const double *restrict x = chunk->x;
  double *restrict y = chunk->y;
  const int64_t first_row = chunk->rows.first;
  const RowRange owned = chunk->owned;
  const bool own_rows = writes_own_rows(chunk, guarded);

  if (own_rows) multiply_main_diagonal(chunk);

  for (const BlockRowHead *head = rows.head; head < rows.end_head; head++) {
    const int64_t i = first_row + head->first_row;
    double x_i[LARGEST_BLOCK_SIZE];
    UNROLLED for (int r = 0; r < size; r++) x_i[r] = x[i + r];

    Line terms[LARGEST_BLOCK_SIZE] = {{{0}}};
    for (int left = head->blocks; left > 0; left--) {
      const int64_t j = *column;
      prefetch_beyond_block(block, size);
      __builtin_prefetch(x + column[BLOCKS_OVERREAD]);
      __builtin_prefetch(y + column[BLOCKS_OVERREAD], 1);

      add_row_terms(terms, block, x + j, size);
      if (may_write(owned, guarded, j)) {
        Line mirror = {{0}};
        add_scaled_lines(mirror, block, x_i, size);
        add_line_to(y + j, mirror, size);
      }
      block += (int64_t)size * size;
      column++;
    }

    if (!own_rows) continue;

    double sum[LARGEST_BLOCK_SIZE] = {0};
    __builtin_prefetch(above + PREFETCH_ENTRIES);
    add_own_triangle(sum, above, x_i, size);
    above += size * (size - 1) / 2;

    UNROLLED for (int r = 0; r < size; r++) {
      UNROLLED for (int c = 0; c < size; c++) sum[r] += terms[r][c / 4][c % 4];
      y[i + r] += sum[r];
    }
  }
}

// The off-diagonal pass: y_I += sum of A_IJ x_J, where x is the ghosts, with blocks by columns
SPECIALISED void add_block_rows(const Csr *blocks, RowRange stored, const ProductCall *call,
                                Sums *sums, int sum_count, int size) {
  const RowOutput output = call->output;
  Sums own = *sums;

  int64_t k = blocks->start[stored.first];
  for (int64_t i = stored.first; i < stored.end; i++) {
    Line sum = {{0}};
    for (; k < blocks->start[i + 1]; k++) {
      const double *block = blocks->value + k * size * size;
      prefetch_beyond_block(block, size);
      add_scaled_lines(sum, block, call->x + blocks->column[k], size);
    }

    UNROLLED for (int r = 0; r < size; r++) {
      const Terms row_terms = store_row(&output, sum_count, blocks->row[i] + r, sum[r / 4][r % 4]);
      add_terms(own.sum, sum_count, row_terms);
    }
  }
  *sums = own;
}

// ---- The choice of a kernel

// Calls the kernel with a block size above 1 as its last argument, and as a constant.
#define WITH_CONSTANT_SIZE(size, kernel, ...)                                                      \
  do {                                                                                             \
    switch (size) {                                                                                \
    case 2: kernel(__VA_ARGS__, 2); break;                                                         \
    case 3: kernel(__VA_ARGS__, 3); break;                                                         \
    case 4: kernel(__VA_ARGS__, 4); break;                                                         \
    case 5: kernel(__VA_ARGS__, 5); break;                                                         \
    case 6: kernel(__VA_ARGS__, 6); break;                                                         \
    case 7: kernel(__VA_ARGS__, 7); break;                                                         \
    default: kernel(__VA_ARGS__, LARGEST_BLOCK_SIZE);                                              \
    }                                                                                              \
  } while (0)

void cpu_blocks_chunk(const ChunkProduct *chunk) {
  const int size = chunk->layout->facts.block_size;
  if (size == 1)
    multiply_entries(chunk);
  else
    WITH_CONSTANT_SIZE(size, multiply_blocks, chunk);
}

static bool needs_guard(const ChunkProduct *chunk) {
  if (chunk->rows.first < chunk->owned.first) return true;

  for (LocalIndex row = chunk->rows.first; row < chunk->rows.end; row += UNIT_ROWS)
    if (chunk->layout->readers[row / UNIT_ROWS].last >= chunk->owned.end) return true;
  return false;
}

SPECIALISED void multiply_symmetric(const ChunkProduct *chunk, bool guarded) {
  const int size = chunk->layout->facts.block_size;
  if (size == 1)
    multiply_symmetric_entries(chunk, guarded);
  else
    WITH_CONSTANT_SIZE(size, multiply_symmetric_blocks, chunk, guarded);
}

// Each call is compiled apart, so that most chunks test nothing.
void cpu_symmetric_blocks_chunk(const ChunkProduct *chunk) {
  if (needs_guard(chunk))
    multiply_symmetric(chunk, true);
  else
    multiply_symmetric(chunk, false);
}

void cpu_blocks_add_rows(const OffDiagonal *off_diagonal, RowRange stored, const ProductCall *call,
                         Sums *sums) {
  const Csr *blocks = &off_diagonal->blocks;
  const int size = off_diagonal->block_size;
  if (call->output.z)
    WITH_CONSTANT_SIZE(size, add_block_rows, blocks, stored, call, sums, SUM_COUNT);
  else
    WITH_CONSTANT_SIZE(size, add_block_rows, blocks, stored, call, sums, 1);
}
