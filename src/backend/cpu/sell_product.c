#include "backend/cpu/cpu.h"

#include "layout/sell.h"

enum { HEIGHT = CPU_SELL_HEIGHT };

#define SUM_SLICE(columns, x)                                                                      \
  for (int64_t at = 0; at < (int64_t)slice->width * HEIGHT; at += HEIGHT) {                        \
    __builtin_prefetch(value + at + PREFETCH_ENTRIES);                                             \
    __builtin_prefetch((columns) + at + PREFETCH_ENTRIES);                                         \
    for (int lane = 0; lane < HEIGHT; lane++)                                                      \
      sum[lane] += value[at + lane] * (x)[(columns)[at + lane]];                                   \
  }

void cpu_sell_chunk(const ChunkProduct *chunk) {
  void *const *array = chunk->layout->array;
  const uint16_t *place = array[SELL_PLACE], *narrow = array[SELL_NARROW];
  const LocalIndex *wide = array[SELL_WIDE];
  const RowRange rows = chunk->rows;
  const double *x = chunk->x;
  double *y = chunk->y + rows.first;
  for (LocalIndex first = rows.first; first < rows.end; first += HEIGHT) {
    const SellSlice *slice = (const SellSlice *)array[SELL_SLICE] + first / HEIGHT;
    const double *value = (const double *)array[SELL_VALUE] + slice->value_at;
    double sum[HEIGHT] = {0};
    if (slice->base == SELL_NO_BASE)
      SUM_SLICE(wide + slice->column_at, x)
    else
      SUM_SLICE(narrow + slice->column_at, x + slice->base)
    const int lanes = (int)min64(HEIGHT, rows.end - first);
    for (int lane = 0; lane < lanes; lane++) y[place[first + lane]] = sum[lane];
  }
}
