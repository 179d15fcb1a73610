#include "backend/cpu/cpu.h"

#include "layout/csr.h"

enum { PREFETCH_X = 64 };

// Four chains of additions, since one would be bound by the adder's latency and not by memory.
static inline double row_sum(const Csr *csr, LocalIndex stored, const double *restrict x) {
  const LocalIndex *restrict column = csr->column;
  const double *restrict value = csr->value;
  const int64_t end = csr->start[stored + 1];
  int64_t k = csr->start[stored];
  double s0 = 0, s1 = 0, s2 = 0, s3 = 0;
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
  const double *x = chunk->x;
  double *y = chunk->y;
  for (LocalIndex i = chunk->rows.first, end = chunk->rows.end; i < end; i++)
    y[i] = row_sum(&csr, i, x);
}

// With a constant `count`, the sums stay in registers.
SPECIALISED void add_rows(const Csr *csr, RowRange stored, const double *x, bool x_is_far,
                          const RowOutput *output, int count, Sums *sums) {
  const RowOutput to = {output->y, output->p, output->z, output->diagonal, .add = true};
  Sums own = *sums;
  int64_t asked = 0;
  for (LocalIndex i = stored.first; i < stored.end; i++) {
    if (x_is_far) {
      const int64_t next = csr->start[i + 1],
                    until = min64(next + PREFETCH_X, csr->start[stored.end]);
      for (asked = max64(asked, next); asked < until; asked++) prefetch_far(x + csr->column[asked]);
    }
    add_terms(own.sum, count, store_row(&to, count, csr->row[i], row_sum(csr, i, x)));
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
