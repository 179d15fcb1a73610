// What one device thread does in a product, for each layout. Neighbouring threads read neighbouring
// values. A device hides the latency of memory only with many loads in flight, so each thread loads
// a batch of entries before it uses the first. No branch guards a load, because AMD's compiler
// would wait for each: a term that is not there reads something harmless, and multiplies it by 0.
#pragma once

#include "backend/device/device_layout.h"
#include "layout/sell.h"
#include "layout/strips.h"

// A load that will not be repeated, which a back end may define.
#ifndef READ_ONCE
#define READ_ONCE(pointer) (*(pointer))
#endif
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#else
#define UNROLLED
#define NOT_UNROLLED
#endif

// NOLINTNEXTLINE(bugprone-macro-parentheses): j is being declared
#define FOR_BATCH(j, length) UNROLLED for (int j = 0; j < (length); j++)

enum { SELL_BATCH = 7 };

// For finish_row. It is loaded before the row's sum, so that the two share a trip to memory. Only
// the thread that will store the row may read its y.
KERNEL_FUNCTION RowInput load_row(const RowOutput *output, int sums, LocalIndex row, bool stores,
                                  const double *harmless) {
  const bool all = sums == SUM_COUNT;
  const RowSet *later = output->unfinished;
  const RowSet word = *(later ? later + (uint32_t)row / SET_WORD_ROWS : (const RowSet *)harmless);
  const RowInput in = {*(output->p ? output->p + row : harmless), all ? output->z[row] : 0,
                       *(all && output->diagonal ? output->diagonal + row : harmless),
                       *(output->add && stores ? output->y + row : harmless),
                       !((later ? word : 0) >> (uint32_t)row % SET_WORD_ROWS & 1)};
  return in;
}

// A listed layout has a thread for each row, and says which row that is and what its sum.

KERNEL_FUNCTION LocalIndex same_row(const DeviceArrays *matrix, LocalIndex thread) {
  (void)matrix;
  return thread;
}

// Unsigned, or nvcc would add in 64 bits, at twice the instructions.
KERNEL_FUNCTION double x_at(const double *x, LocalIndex row, LocalIndex offset) {
  return x[(LocalIndex)((uint32_t)row + (uint32_t)offset)];
}

// A half-stored matrix reads each value twice, the second time from cache.
KERNEL_FUNCTION double terms_sum(const DeviceArrays *matrix, bool half_stored, LocalIndex row,
                                 const double *x) {
  enum { BATCH = OFFSETS_BATCH };
  const SliceTerms slice =
      ((const SliceTerms *)matrix->array[OFFSETS_SLICE_TERMS])[(uint32_t)row / SLICE_ROWS];
  const TermBatch *batch =
      (const TermBatch *)matrix->array[OFFSETS_TERM_BATCHES] + slice.first_batch;
  const int lane = row & (SLICE_ROWS - 1);
  const double *value = (const double *)matrix->array[OFFSETS_VALUE] + slice.first_value + lane;
  const int count =
      half_stored && slice.mirrors > slice.diagonals ? slice.mirrors : slice.diagonals;
  double sum = 0;
  int first = 0;
  NOT_UNROLLED do {
    const int left = slice.diagonals - first;
    const double *own = value + (left > 0 ? first * SLICE_ROWS : 0);
    const TermBatch term = *batch++;
    double a[BATCH], b[BATCH], mirror_a[BATCH], mirror_b[BATCH];
    int32_t at[BATCH];
    FOR_BATCH(j, BATCH) a[j] = half_stored ? own[j * SLICE_ROWS] : READ_ONCE(own + j * SLICE_ROWS);
    FOR_BATCH(j, half_stored ? BATCH : 0) {
      const MirrorTerm mirror = term.mirror[j];
      at[j] = lane < mirror.split ? mirror.low : mirror.high;
      mirror_a[j] = value[at[j]];
      mirror_b[j] = x_at(x, row, mirror.offset);
    }
    FOR_BATCH(j, BATCH) b[j] = x_at(x, row, term.offset[j]);
    FOR_BATCH(j, half_stored ? BATCH : 0) sum += (at[j] ? mirror_a[j] : 0) * mirror_b[j];
    FOR_BATCH(j, BATCH) sum += (j < left ? a[j] : 0) * b[j];
  }
  while ((first += BATCH) < count)
    ;
  return sum;
}

KERNEL_FUNCTION double offsets_row_sum(const DeviceArrays *matrix, LocalIndex thread,
                                       const double *x) {
  return terms_sum(matrix, false, thread, x);
}

KERNEL_FUNCTION double symmetric_row_sum(const DeviceArrays *matrix, LocalIndex thread,
                                         const double *x) {
  return terms_sum(matrix, true, thread, x);
}

// The lanes that have no row come last, so they need no thread.
KERNEL_FUNCTION LocalIndex sell_row(const DeviceArrays *matrix, LocalIndex thread) {
  return (thread & ~(SELL_WINDOW_ROWS - 1)) + ((const uint16_t *)matrix->array[SELL_PLACE])[thread];
}

// Defines the sum of value[k] x[column[k]] over `count` places k, `stride` apart.
#define STRIDED_SUM(name, BATCH, Column, READ)                                                     \
  KERNEL_FUNCTION double name(const double *value, const Column *column, int stride, int count,    \
                              const double *x) {                                                   \
    double sum = 0;                                                                                \
    NOT_UNROLLED for (; count > 0; count -= (BATCH)) {                                             \
      double a[BATCH], b[BATCH];                                                                   \
      Column at[BATCH];                                                                            \
      FOR_BATCH(j, BATCH) at[j] = READ(column + (j < count ? j * stride : 0));                     \
      FOR_BATCH(j, BATCH) a[j] = READ(value + (j < count ? j * stride : 0));                       \
      FOR_BATCH(j, BATCH) b[j] = x[at[j]];                                                         \
      FOR_BATCH(j, BATCH) sum += (j < count ? a[j] : 0) * b[j];                                    \
      value += (BATCH)*stride;                                                                     \
      column += (BATCH)*stride;                                                                    \
    }                                                                                              \
    return sum;                                                                                    \
  }
STRIDED_SUM(narrow_sell_sum, SELL_BATCH, uint16_t, READ_ONCE)
STRIDED_SUM(wide_sell_sum, SELL_BATCH, LocalIndex, READ_ONCE)
STRIDED_SUM(csr_sum, CSR_BATCH, LocalIndex, *) // a row's lines are shared by several loads

KERNEL_FUNCTION double sell_row_sum(const DeviceArrays *matrix, LocalIndex thread,
                                    const double *x) {
  enum { HEIGHT = DEVICE_SELL_HEIGHT };
  const SellSlice slice = ((const SellSlice *)matrix->array[SELL_SLICE])[(uint32_t)thread / HEIGHT];
  const int lane = thread & (HEIGHT - 1);
  const double *value = (const double *)matrix->array[SELL_VALUE] + slice.value_at + lane;
  const int64_t at = slice.column_at + lane;
  if (slice.base == SELL_NO_BASE)
    return wide_sell_sum(value, (const LocalIndex *)matrix->array[SELL_WIDE] + at, HEIGHT,
                         slice.width, x);
  return narrow_sell_sum(value, (const uint16_t *)matrix->array[SELL_NARROW] + at, HEIGHT,
                         slice.width, x + slice.base);
}

typedef struct {
  int64_t start, end;
  LocalIndex row;
} CsrRow;

KERNEL_FUNCTION CsrRow csr_row(const DeviceCsr *csr, LocalIndex stored) {
  const LocalIndex listed = *(csr->row ? csr->row + stored : (const LocalIndex *)csr->start);
  const CsrRow found = {csr->start[stored], csr->end[stored], csr->row ? listed : stored};
  return found;
}

// One lane's part of a stored row.
KERNEL_FUNCTION double csr_lane_sum(const DeviceCsr *csr, CsrRow row, int lane, int lanes,
                                    const double *x) {
  const uint32_t length = row.end - row.start > csr->longest ? 0 : (uint32_t)(row.end - row.start);
  return csr_sum(csr->value + row.start + lane, csr->column + row.start + lane, lanes,
                 (int)((length + (uint32_t)(lanes - 1 - lane)) / (uint32_t)lanes), x);
}

// The block of BLOCK_ROWS threads whose turn it is.
KERNEL_FUNCTION LocalIndex block_in_turn(const DeviceArrays *matrix, LocalIndex turn) {
  return matrix->block_order ? matrix->block_order[turn] : turn;
}

KERNEL_FUNCTION bool has_stopped(const Scalars *live) { return live && live->reason; }
