// What a product does with each row's sum.
#pragma once

#include "backend/kernels.h"

// A product comes in three forms, by what else is set beside y:
//
//   nothing    y = A x
//   p          the same, and one sum: p.Ap
//   p and z    for one-sweep CG: y = (A x) / d, and all SUM_COUNT sums
typedef struct {
  double *y;
  const double *p; // this rank's part of the vector multiplied
  const double *z;
  const double *diagonal;   // d; NULL for no preconditioner
  bool add;                 // to the y and the sums of an earlier pass
  const RowSet *unfinished; // the rows that a later pass adds to; NULL for none, or with no sums
} RowOutput;

static inline int output_sums(const RowOutput *output) {
  if (output->z) return SUM_COUNT;
  if (output->p) return 1;
  return 0;
}

// A row's own values. Those that the output does not have may be anything.
typedef struct {
  double p, z, d;
  double before; // its y so far
  bool whole;    // with this pass
} RowInput;

// Writes a row's y, and returns what the row adds to the sums. `sums` is output_sums(output); a
// caller that wants no sum may also pass 1, and ignore the term. It is a parameter so that a caller
// can make it a constant, and the compiler drop the other form.
KERNEL_FUNCTION Terms finish_row(const RowOutput *output, int sums, LocalIndex row, RowInput in,
                                 double sum) {
  const double ap = output->add ? in.before + sum : sum;

  // In one-sweep CG, y is the vector q, which sweep_terms writes.
  if (sums == SUM_COUNT)
    return sweep_terms(in.p, in.z, /*d=*/output->diagonal ? in.d : 1, ap, /*first=*/!output->add,
                       in.whole, /*q=*/&output->y[row]);

  output->y[row] = ap;
  const double p_dot_ap = in.whole ? in.p * ap : 0; // an unfinished row counts in a later pass
  return terms(p_dot_ap, 0, 0, 0);
}

// The same, for a caller that has not loaded the row's values itself.
KERNEL_FUNCTION Terms store_row(const RowOutput *output, int sums, LocalIndex row, double sum) {
  const bool all_sums = sums == SUM_COUNT;

  const RowInput in = {.p = output->p ? output->p[row] : 0,
                       .z = all_sums ? output->z[row] : 0,
                       .d = all_sums && output->diagonal ? output->diagonal[row] : 1,
                       .before = output->add ? output->y[row] : 0,
                       .whole = is_whole(output->unfinished, row)};
  return finish_row(output, sums, row, in, sum);
}
