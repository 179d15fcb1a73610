// What one device thread does in a product, for each layout. Neighbouring threads read neighbouring
// values. Two rules give these kernels their shape, and a test of the machine code holds them to
// it:
//
// 1. Loads come in batches. A device hides the latency of memory only with many loads in flight, so
//    a thread loads a whole batch of entries before it uses the first.
// 2. No branch guards a load, because AMD's compiler would wait for each such load by itself. The
//    address is chosen instead: a term that is not there reads something harmless, and counts as 0.
#pragma once

#include "backend/device/device_layout.h"
#include "layout/sell.h"
#include "layout/strips.h"

// A load that will not be repeated. A back end may define it so as to spare the cache.
#ifndef READ_ONCE
#define READ_ONCE(pointer) (*(pointer))
#endif
#define READ_CACHED(pointer) (*(pointer))

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#else
#define UNROLLED
#define NOT_UNROLLED
#endif

// A loop over a batch. It is unrolled, so that the arrays that j indexes stay in registers.
// NOLINTNEXTLINE(bugprone-macro-parentheses): j is being declared
#define FOR_BATCH(j, length) UNROLLED for (int j = 0; j < (length); j++)

// Whether CG has ended on the device, so that the iterations still queued are to do nothing.
KERNEL_FUNCTION bool has_stopped(const Scalars *live) { return live && live->reason; }

// Loads what finish_row needs. Call it before the row's sum, so that the two share a trip to
// memory. `harmless` is read in place of whatever the output lacks. Only the thread that `stores`
// the row may read its y.
KERNEL_FUNCTION RowInput load_row(const RowOutput *output, int sums, LocalIndex row, bool stores,
                                  const double *harmless) {
  const RowSet *unfinished = output->unfinished;
  const RowSet *word_at =
      unfinished ? unfinished + (uint32_t)row / SET_WORD_ROWS : (const RowSet *)harmless;
  const RowSet word = *word_at;

  const bool all_sums = sums == SUM_COUNT; // known to the compiler, so it is no branch
  RowInput input;
  input.p = *(output->p ? output->p + row : harmless);
  input.z = all_sums ? output->z[row] : 0;
  input.d = *(all_sums && output->diagonal ? output->diagonal + row : harmless);
  input.before = *(output->add && stores ? output->y + row : harmless);

  const RowSet unfinished_bits = unfinished ? word : 0;
  const uint32_t bit = (uint32_t)row % SET_WORD_ROWS;
  input.whole = ((unfinished_bits >> bit) & 1) == 0;
  return input;
}

// The thread block, of THREAD_BLOCK_ROWS threads, whose turn it is.
KERNEL_FUNCTION LocalIndex thread_block_in_turn(const DeviceArrays *matrix, LocalIndex turn) {
  return matrix->thread_block_order ? matrix->thread_block_order[turn] : turn;
}

// ---- offsets and symmetric: see layout/offsets_terms.h ----

KERNEL_FUNCTION LocalIndex same_row(const DeviceArrays *matrix, LocalIndex thread) {
  (void)matrix;
  return thread;
}

// x[row + offset]. The sum is unsigned, or nvcc would add in 64 bits, at twice the instructions.
KERNEL_FUNCTION double x_at(const double *x, LocalIndex row, LocalIndex offset) {
  return x[(LocalIndex)((uint32_t)row + (uint32_t)offset)];
}

// The sum of A[row, row + offset] x[row + offset] over the diagonals of the row's slice. If the
// matrix is half-stored, the entries left of the main diagonal are mirror images: they are read
// from the earlier rows that store them, which have just brought them into cache.
KERNEL_FUNCTION double terms_sum(const DeviceArrays *matrix, bool half_stored, LocalIndex row,
                                 const double *x) {
  enum { BATCH = OFFSETS_BATCH };
  const SliceTerms *slices = (const SliceTerms *)matrix->array[OFFSETS_SLICE_TERMS];
  const TermBatch *batches = (const TermBatch *)matrix->array[OFFSETS_TERM_BATCHES];
  const double *values = (const double *)matrix->array[OFFSETS_VALUE];

  const SliceTerms slice = slices[(uint32_t)row / SLICE_ROWS];
  const TermBatch *next_batch = batches + slice.first_batch;
  const int lane = row & (SLICE_ROWS - 1);
  const double *row_values = values + slice.first_value + lane;

  int term_count = slice.diagonals;
  if (half_stored && slice.mirrors > slice.diagonals) term_count = slice.mirrors;

  // A loop's bound stands in for `if (half_stored)`. With the `if`, hipcc has only 17 of a batch's
  // 28 loads in flight at once.
  const int mirrors_per_batch = half_stored ? BATCH : 0;

  // Every slice has a batch, so the first loads need not wait for a test of the count.
  double sum = 0;
  int first = 0;
  NOT_UNROLLED
  do {
    const int diagonals_left = slice.diagonals - first;
    const double *batch_values = row_values + (diagonals_left > 0 ? first * SLICE_ROWS : 0);
    const TermBatch batch = *next_batch;
    next_batch++;

    // Load. A half-stored value will be read again, as a mirror image.
    double own_a[BATCH];
    FOR_BATCH(j, BATCH) {
      const double *value = batch_values + j * SLICE_ROWS;
      // NOLINTNEXTLINE(bugprone-branch-clone): they differ where a back end defines READ_ONCE
      own_a[j] = half_stored ? READ_CACHED(value) : READ_ONCE(value);
    }

    int32_t mirror_at[BATCH]; // 0 where the row has no mirror image
    double mirror_a[BATCH];
    double mirror_x[BATCH];
    FOR_BATCH(j, mirrors_per_batch) {
      const MirrorTerm mirror = batch.mirror[j];
      mirror_at[j] = lane < mirror.split ? mirror.low : mirror.high;
      mirror_a[j] = row_values[mirror_at[j]];
      mirror_x[j] = x_at(x, row, mirror.offset);
    }

    double own_x[BATCH];
    FOR_BATCH(j, BATCH) own_x[j] = x_at(x, row, batch.offset[j]);

    // Multiply and add.
    FOR_BATCH(j, mirrors_per_batch) sum += (mirror_at[j] ? mirror_a[j] : 0) * mirror_x[j];
    FOR_BATCH(j, BATCH) sum += (j < diagonals_left ? own_a[j] : 0) * own_x[j];

    first += BATCH;
  } while (first < term_count);

  return sum;
}

KERNEL_FUNCTION double offsets_row_sum(const DeviceArrays *matrix, LocalIndex thread,
                                       const double *x) {
  return terms_sum(matrix, /*half_stored=*/false, thread, x);
}

KERNEL_FUNCTION double symmetric_row_sum(const DeviceArrays *matrix, LocalIndex thread,
                                         const double *x) {
  return terms_sum(matrix, /*half_stored=*/true, thread, x);
}

// ---- Rows with column indices, in sell and csr ----

// Defines a function that sums value[k] x[column[k]] over `count` places k, `stride` apart. Beyond
// the last place, a batch reads its first again. It is a macro because columns come in two types.
#define DEFINE_STRIDED_SUM(name, BATCH, Column, READ)                                              \
  KERNEL_FUNCTION double name(const double *value, const Column *column, int stride, int count,    \
                              const double *x) {                                                   \
    double sum = 0;                                                                                \
    NOT_UNROLLED                                                                                   \
    for (int left = count; left > 0; left -= (BATCH)) {                                            \
      Column columns[BATCH];                                                                       \
      double a_values[BATCH];                                                                      \
      double x_values[BATCH];                                                                      \
      FOR_BATCH(j, BATCH) columns[j] = READ(column + (j < left ? j * stride : 0));                 \
      FOR_BATCH(j, BATCH) a_values[j] = READ(value + (j < left ? j * stride : 0));                 \
      FOR_BATCH(j, BATCH) x_values[j] = x[columns[j]];                                             \
                                                                                                   \
      FOR_BATCH(j, BATCH) sum += (j < left ? a_values[j] : 0) * x_values[j];                       \
                                                                                                   \
      value += (BATCH)*stride;                                                                     \
      column += (BATCH)*stride;                                                                    \
    }                                                                                              \
    return sum;                                                                                    \
  }

// ---- sell: see layout/sell.h ----

enum { SELL_BATCH = 7 };

DEFINE_STRIDED_SUM(narrow_sell_sum, SELL_BATCH, uint16_t, READ_ONCE)
DEFINE_STRIDED_SUM(wide_sell_sum, SELL_BATCH, LocalIndex, READ_ONCE)

// Rows are sorted within their window. The lanes that have no row come last, so they need no
// thread.
KERNEL_FUNCTION LocalIndex sell_row(const DeviceArrays *matrix, LocalIndex thread) {
  const uint16_t *row_in_window = (const uint16_t *)matrix->array[SELL_PLACE];
  const LocalIndex window_start = thread & ~(SELL_WINDOW_ROWS - 1);
  return window_start + row_in_window[thread];
}

// A slice is stored column by column, so a row's entries are a slice's height apart.
KERNEL_FUNCTION double sell_row_sum(const DeviceArrays *matrix, LocalIndex thread,
                                    const double *x) {
  enum { HEIGHT = DEVICE_SELL_HEIGHT };
  const SellSlice *slices = (const SellSlice *)matrix->array[SELL_SLICE];
  const SellSlice slice = slices[(uint32_t)thread / HEIGHT];
  const int lane = thread & (HEIGHT - 1);
  const double *value = (const double *)matrix->array[SELL_VALUE] + slice.value_at + lane;
  const int64_t first_column = slice.column_at + lane;

  if (slice.base == SELL_NO_BASE) {
    const LocalIndex *wide = (const LocalIndex *)matrix->array[SELL_WIDE];
    return wide_sell_sum(value, wide + first_column, HEIGHT, slice.width, x);
  }

  const uint16_t *narrow = (const uint16_t *)matrix->array[SELL_NARROW];
  return narrow_sell_sum(value, narrow + first_column, HEIGHT, slice.width, x + slice.base);
}

// ---- csr: see split_csr.h ----

// Here several loads share each cache line, so the lines should stay.
DEFINE_STRIDED_SUM(csr_sum, CSR_BATCH, LocalIndex, READ_CACHED)

typedef struct {
  int64_t start;
  int64_t end;
  LocalIndex row;
} CsrRow;

// Where a stored row's entries lie, and which row it is.
KERNEL_FUNCTION CsrRow csr_row(const DeviceCsr *csr, LocalIndex stored) {
  const LocalIndex *harmless = (const LocalIndex *)csr->start;
  const LocalIndex listed_row = *(csr->row ? csr->row + stored : harmless);

  CsrRow found;
  found.start = csr->start[stored];
  found.end = csr->end[stored];
  found.row = csr->row ? listed_row : stored;
  return found;
}

// One lane's part of a stored row: the entries lane, lane + lanes, lane + 2 lanes and so on.
KERNEL_FUNCTION double csr_lane_sum(const DeviceCsr *csr, CsrRow row, int lane, int lanes,
                                    const double *x) {
  const bool is_cut = row.end - row.start > csr->longest;
  const uint32_t length = is_cut ? 0 : (uint32_t)(row.end - row.start);

  // (length - lane) / lanes, rounded up. Unsigned, so that the division can be a shift.
  const int count = (int)((length + (uint32_t)(lanes - 1 - lane)) / (uint32_t)lanes);
  return csr_sum(csr->value + row.start + lane, csr->column + row.start + lane, lanes, count, x);
}
