// CG's sums, for a vector of rows. This is sweep_terms of backend/kernels.h with a mask for its
// `whole`: given the test, compilers would take the rows one at a time.
#pragma once

#include "backend/cpu/lanes.h"

// Each lane's part of the sums.
typedef struct {
  Lanes rz, zz, rr;       // of the residual
  Lanes p_ap, z_ap, q_ap; // of the rows that are whole
} LaneSums;

// The rows in a vector: evenly spaced, and often neighbours.
typedef struct {
  int64_t first, step;
  bool adjoin; // the step is 1. A caller gives a constant, so that the other case is dropped.
} LaneRows;

SPECIALISED Lanes load_rows(const double *vector, LaneRows rows) {
  const double *first = vector + rows.first;
  if (rows.adjoin) return LANES_AT(first);

#define ROW(l) first[(l)*rows.step]
  return (Lanes){EACH_LANE(ROW)};
#undef ROW
}

SPECIALISED void store_rows(double *vector, LaneRows rows, Lanes lanes) {
  double *first = vector + rows.first;
  if (rows.adjoin) {
    LANES_AT(first) = lanes;
    return;
  }
  UNROLLED for (int l = 0; l < LANES; l++) first[l * rows.step] = lanes[l];
}

SPECIALISED void add_residual_terms(LaneSums *sums, const RowOutput *output, LaneRows rows) {
  const Lanes z = load_rows(output->z, rows);
  const Lanes r = output->diagonal ? load_rows(output->diagonal, rows) * z : z;

  sums->rz += r * z;
  sums->zz += z * z;
  sums->rr += r * r;
}

// Adds the terms that need Ap, which must be 0 in a row that is not whole. Returns the y of the
// rows that are. `sum_count` is as for finish_row.
SPECIALISED Lanes add_product_terms(LaneSums *sums, int sum_count, const RowOutput *output,
                                    LaneRows rows, Lanes ap) {
  if (sum_count == SUM_COUNT || output->p) sums->p_ap += load_rows(output->p, rows) * ap;
  if (sum_count < SUM_COUNT) return ap;

  const Lanes q = output->diagonal ? ap / load_rows(output->diagonal, rows) : ap;
  sums->z_ap += load_rows(output->z, rows) * ap;
  sums->q_ap += q * ap;
  return q;
}

SPECIALISED double sum_of(Lanes lanes) {
  double sum = lanes[0];
  UNROLLED for (int l = 1; l < LANES; l++) sum += lanes[l];
  return sum;
}

// In the order of their slots.
SPECIALISED Sums total_of_lanes(int sum_count, const LaneSums *sums) {
  if (sum_count < SUM_COUNT) return (Sums){{sum_of(sums->p_ap)}};
  return (Sums){{sum_of(sums->rz), sum_of(sums->zz), sum_of(sums->rr), sum_of(sums->p_ap),
                 sum_of(sums->z_ap), sum_of(sums->q_ap)}};
}
