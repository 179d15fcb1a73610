// The product of -format csr, which also serves the remainder and the off-diagonal block:
//
//   y[i] = sum of value[k] x[column[k]],   for k from start[i] up to start[i + 1]
#include "backend/cpu/cpu.h"

#include "layout/csr.h"

// If x is far from the core, it is asked for this many entries beyond the current row.
enum { PREFETCH_X_ENTRIES = 64 };

// Four chains of additions, since one would be bound by the adder's latency and not by memory.
static inline double row_sum(const Csr *csr, LocalIndex stored_row, const double *restrict x) {
  const LocalIndex *restrict column = csr->column;
  const double *restrict value = csr->value;
  const int64_t end = csr->start[stored_row + 1];
  int64_t k = csr->start[stored_row];

  double s0 = 0;
  double s1 = 0;
  double s2 = 0;
  double s3 = 0;
  for (; k + 4 <= end; k += 4) {
    __builtin_prefetch(value + k + PREFETCH_ENTRIES);
    __builtin_prefetch(column + k + PREFETCH_ENTRIES);
    s0 += value[k] * x[column[k]];
    s1 += value[k + 1] * x[column[k + 1]];
    s2 += value[k + 2] * x[column[k + 2]];
    s3 += value[k + 3] * x[column[k + 3]];
  }

  if (k < end) s0 += value[k] * x[column[k]];
  if (k + 1 < end) s1 += value[k + 1] * x[column[k + 1]];
  if (k + 2 < end) s2 += value[k + 2] * x[column[k + 2]];
  return (s0 + s1) + (s2 + s3);
}

void cpu_csr_chunk(const ChunkProduct *chunk) {
  const Csr csr = csr_of_layout(chunk->layout);
  const RowRange rows = chunk->rows;
  const double *x = chunk->x;
  double *y = chunk->y;

  for (LocalIndex i = rows.first; i < rows.end; i++) y[i] = row_sum(&csr, i, x);
}

LocalIndex cpu_csr_add_rest(const Csr *rest, LocalIndex first_stored, LocalIndex end_row,
                            const double *restrict x, double *restrict y) {
  const Csr csr = *rest;
  LocalIndex i = first_stored;

  while (i < csr.stored_rows && csr.row[i] < end_row) {
    // The sweep comes here for a few rows at a time, too few for the hardware to prefetch.
    const int64_t k = csr.start[i];
    __builtin_prefetch(csr.row + i + PREFETCH_ENTRIES);
    __builtin_prefetch(csr.start + i + PREFETCH_ENTRIES);
    __builtin_prefetch(csr.column + k + PREFETCH_ENTRIES);
    __builtin_prefetch(csr.value + k + PREFETCH_ENTRIES);

    // A constraint's column leaves a single entry in row after row. No stored row is empty.
    enum { SINGLES = 8 };
    const bool has_rows = i + SINGLES <= csr.stored_rows && csr.row[i + SINGLES - 1] < end_row;
    if (has_rows && csr.start[i + SINGLES] == k + SINGLES) {
      UNROLLED for (int s = 0; s < SINGLES; s++) {
        y[csr.row[i + s]] += csr.value[k + s] * x[csr.column[k + s]];
      }
      i += SINGLES;
    } else {
      y[csr.row[i]] += row_sum(&csr, i, x);
      i++;
    }
  }
  return i;
}

// y += A x. With a constant `sum_count`, the sums stay in registers.
SPECIALISED void add_rows(const Csr *csr, RowRange stored, const double *x, bool x_is_far,
                          const RowOutput *output, int sum_count, Sums *sums) {
  const RowOutput adding = {
      .y = output->y, .p = output->p, .z = output->z, .diagonal = output->diagonal, .add = true};
  Sums own = *sums;
  int64_t asked = 0; // the entries before this have had their x asked for

  for (LocalIndex i = stored.first; i < stored.end; i++) {
    if (x_is_far) {
      const int64_t next_row = csr->start[i + 1];
      const int64_t until = min64(next_row + PREFETCH_X_ENTRIES, csr->start[stored.end]);
      for (asked = max64(asked, next_row); asked < until; asked++)
        prefetch_far(x + csr->column[asked]);
    }

    const Terms row_terms = store_row(&adding, sum_count, csr->row[i], row_sum(csr, i, x));
    add_terms(own.sum, sum_count, row_terms);
  }
  *sums = own;
}

void cpu_csr_add_rows(const Csr *csr, RowRange stored, const double *x, bool x_is_far,
                      const RowOutput *output, Sums *sums) {
  if (output->z)
    add_rows(csr, stored, x, x_is_far, output, SUM_COUNT, sums);
  else
    add_rows(csr, stored, x, x_is_far, output, 1, sums);
}
