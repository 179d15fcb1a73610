// A block's lines are read four values at a time. Lanes beyond a line's end are never stored.
#include "backend/cpu/cpu.h"

#include "layout/blocks.h"

typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
typedef double Two __attribute__((vector_size(16), aligned(8), may_alias));

// AMD's cores gain if the values pass the caches by, and Intel's lose up to half. Those are fastest
// with several pages under way, so the lines of the next four are asked for in turn. GCC drops
// a function that only prefetches, unless it must inline it.
SPECIALISED void prefetch_values(const double *value) {
#ifdef __SSE4A__
  __builtin_prefetch(value + 384, 0, 0);
#else
  enum { LINE = 64, PAGE = 4096, PAGES = 4, SPAN = PAGES * PAGE };
  const uintptr_t within = (uintptr_t)value % SPAN, line = within / LINE;
  __builtin_prefetch((const char *)value - within + SPAN + line % PAGES * PAGE +
                     line / PAGES * LINE);
#endif
}

#define EACH(i, count)                                                                             \
  _Pragma("GCC unroll 8") for (int64_t i = 0, i##_end = (count); (i) < i##_end; (i)++)

SPECIALISED void add_to(double *y, const Four *sums, int size) {
  EACH(i, size / 2) * (Two *)(y + 2 * i) +=
      (Two){sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]};
  if (size % 2) y[size - 1] += sums[size / 4][size % 4 - 1];
}

// The sum of a block's lines, each times one of `factors`.
SPECIALISED void add_lines(Four *sums, const double *block, const double *factors, int size) {
  EACH(line, size)
  EACH(v, (size + 3) / 4) sums[v] += *(const Four *)(block + line * size + 4 * v) * factors[line];
}

SPECIALISED void multiply_own_blocks(const ChunkProduct *chunk, int size) {
  void *const *array = chunk->layout->array;
  const double *diagonal = array[BLOCKS_MAIN_DIAGONAL], *restrict x = chunk->x;
  const double *inner = (const double *)array[BLOCKS_INNER] + chunk->start->array[BLOCKS_INNER];
  double *restrict y = chunk->y;
  for (int64_t i = chunk->rows.first, end = chunk->rows.end; i < end; i += size) {
    EACH(r, size) y[i + r] += diagonal[i + r] * x[i + r];
    EACH(r, size) EACH(c, size) if (c > r) {
      y[i + r] += *inner * x[i + c];
      y[i + c] += *inner++ * x[i + r];
    }
  }
}

// If `guarded`, some of the rows or their mirror images are another thread's.
SPECIALISED void multiply_nodes(const ChunkProduct *chunk, bool half, bool guarded, int size) {
  void *const *array = chunk->layout->array;
  const int64_t *at = chunk->start->array, first = chunk->rows.first;
  const BlockRowHead *head = (const BlockRowHead *)array[BLOCKS_HEAD] + at[BLOCKS_HEAD];
  const BlockRowHead *end = head + (chunk->rows.end - first) / size;
  const LocalIndex *column = (const LocalIndex *)array[BLOCKS_COLUMN] + at[BLOCKS_COLUMN];
  const double *restrict value = (const double *)array[BLOCKS_VALUE] + at[BLOCKS_VALUE];
  const double *restrict x = chunk->x;
  double *restrict y = chunk->y;
  const RowRange owned = chunk->owned;
  const bool own = !guarded || first >= owned.first;
  if (half && own) multiply_own_blocks(chunk, size);
  for (; head < end; head++) {
    const int64_t i = first + (int64_t)head->node * size;
    double factors[LARGEST_BLOCK_SIZE], sum = 0;
    Four sums[LARGEST_BLOCK_SIZE][2] = {{{0}}};
    EACH(r, size) factors[r] = x[i + r];
    if (size == 1) { // once a row is enough, and more would slow its short loop
      EACH(line, 2) __builtin_prefetch(value + PREFETCH_ENTRIES + 8 * line);
      __builtin_prefetch(column + PREFETCH_ENTRIES);
    }
    for (int left = head->blocks; left; left--, value += (int64_t)size * size) {
      const int64_t j = *column++;
      const bool mirrors = half && (!guarded || (j >= owned.first && j < owned.end));
      if (size == 1) {
        sum += *value * x[j];
        if (mirrors) y[j] += *value * factors[0];
        continue;
      }
      EACH(line, (size * size + 6) / 8) prefetch_values(value + 8 * line);
      __builtin_prefetch(x + column[BLOCKS_OVERREAD - 1]);
      if (half) __builtin_prefetch(y + column[BLOCKS_OVERREAD - 1], 1);
      if (!half) add_lines(sums[0], value, x + j, size);
      EACH(r, half ? size : 0)
      EACH(v, (size + 3) / 4)
      sums[r][v] += *(const Four *)(value + r * size + 4 * v) * *(const Four *)(x + j + 4 * v);
      Four mirror[2] = {{0}};
      if (mirrors) add_lines(mirror, value, factors, size), add_to(y + j, mirror, size);
    }
    EACH(r, own ? size : 0) {
      double total = half || size == 1 ? sum : sums[0][r / 4][r % 4];
      EACH(c, half && size > 1 ? size : 0) total += sums[r][c / 4][c % 4];
      y[i + r] = half ? y[i + r] + total : total;
    }
  }
}

SPECIALISED void add_nodes(const Csr *nodes, RowRange stored, const ProductCall *call, Sums *sums,
                           int count, int size) {
  const RowOutput to = call->output;
  Sums own = *sums;
  for (int64_t i = stored.first, k = nodes->start[i]; i < stored.end; i++) {
    Four ap[2] = {{0}};
    for (; k < nodes->start[i + 1]; k++) {
      const double *value = nodes->value + k * size * size;
      EACH(line, (size * size + 6) / 8) prefetch_values(value + 8 * line);
      add_lines(ap, value, call->x + nodes->column[k], size);
    }
    EACH(r, size) {
      const LocalIndex row = nodes->row[i] + (LocalIndex)r;
      add_terms(own.sum, count, store_row(&to, count, row, ap[r / 4][r % 4]));
    }
  }
  *sums = own;
}

// Calls the function with the layout's unknowns a node as a last, constant argument.
#define WITH_SIZE(size, function, ...)                                                             \
  switch (size) {                                                                                  \
  case 1: function(__VA_ARGS__, 1); break;                                                         \
  case 2: function(__VA_ARGS__, 2); break;                                                         \
  case 3: function(__VA_ARGS__, 3); break;                                                         \
  case 4: function(__VA_ARGS__, 4); break;                                                         \
  case 5: function(__VA_ARGS__, 5); break;                                                         \
  case 6: function(__VA_ARGS__, 6); break;                                                         \
  case 7: function(__VA_ARGS__, 7); break;                                                         \
  default: function(__VA_ARGS__, 8);                                                               \
  }

void cpu_blocks_add_rows(const OffDiagonal *off_diagonal, RowRange stored, const ProductCall *call,
                         Sums *sums) {
  if (call->output.z) {
    WITH_SIZE(off_diagonal->block_size, add_nodes, &off_diagonal->blocks, stored, call, sums,
              SUM_COUNT);
  } else {
    WITH_SIZE(off_diagonal->block_size, add_nodes, &off_diagonal->blocks, stored, call, sums, 1);
  }
}

void cpu_blocks_chunk(const ChunkProduct *chunk) {
  WITH_SIZE(chunk->layout->facts.block_size, multiply_nodes, chunk, false, false);
}

void cpu_symmetric_blocks_chunk(const ChunkProduct *chunk) {
  bool guarded = chunk->rows.first < chunk->owned.first;
  for (LocalIndex row = chunk->rows.first; row < chunk->rows.end; row += UNIT_ROWS)
    guarded |= chunk->layout->readers[row / UNIT_ROWS].last >= chunk->owned.end;
  if (guarded) {
    WITH_SIZE(chunk->layout->facts.block_size, multiply_nodes, chunk, true, true);
  } else {
    WITH_SIZE(chunk->layout->facts.block_size, multiply_nodes, chunk, true, false);
  }
}
