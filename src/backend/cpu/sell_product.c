// The product of -format sell. A slice's rows advance together, one in each lane:
//
//   y[place[lane]] = sum over j of value[j][lane] x[base + column[j][lane]]
//
// Narrow columns have 16 bits and count from the slice's base. Wide ones have 32, and no base.
#include "backend/cpu/cpu.h"

#include "layout/sell.h"

enum { HEIGHT = CPU_SELL_HEIGHT };

SPECIALISED void sum_narrow_slice(double sum[HEIGHT], LocalIndex width, const double *value,
                                  const uint16_t *column, const double *x) {
  for (int64_t k = 0; k < (int64_t)width * HEIGHT; k += HEIGHT) {
    __builtin_prefetch(value + k + PREFETCH_ENTRIES);
    __builtin_prefetch(column + k + PREFETCH_ENTRIES);
    for (int lane = 0; lane < HEIGHT; lane++) sum[lane] += value[k + lane] * x[column[k + lane]];
  }
}

SPECIALISED void sum_wide_slice(double sum[HEIGHT], LocalIndex width, const double *value,
                                const LocalIndex *column, const double *x) {
  for (int64_t k = 0; k < (int64_t)width * HEIGHT; k += HEIGHT) {
    __builtin_prefetch(value + k + PREFETCH_ENTRIES);
    __builtin_prefetch(column + k + PREFETCH_ENTRIES);
    for (int lane = 0; lane < HEIGHT; lane++) sum[lane] += value[k + lane] * x[column[k + lane]];
  }
}

void cpu_sell_chunk(const ChunkProduct *chunk) {
  void *const *array = chunk->layout->array;
  const SellSlice *slices = array[SELL_SLICE];
  const uint16_t *place = array[SELL_PLACE];
  const uint16_t *narrow = array[SELL_NARROW];
  const LocalIndex *wide = array[SELL_WIDE];
  const double *values = array[SELL_VALUE];
  const RowRange rows = chunk->rows;
  const double *x = chunk->x;
  double *y = chunk->y + rows.first;

  for (LocalIndex first = rows.first; first < rows.end; first += HEIGHT) {
    const SellSlice *slice = &slices[first / HEIGHT];
    const double *value = values + slice->value_at;

    double sum[HEIGHT] = {0};
    if (slice->base == SELL_NO_BASE)
      sum_wide_slice(sum, slice->width, value, wide + slice->column_at, x);
    else
      sum_narrow_slice(sum, slice->width, value, narrow + slice->column_at, x + slice->base);

    const int real_lanes = (int)min64(HEIGHT, rows.end - first);
    for (int lane = 0; lane < real_lanes; lane++) y[place[first + lane]] = sum[lane];
  }
}
