// The diagonal matrix D of -coefficient_seed, which turns a stencil's A into DAD.
#pragma once

#include "problem/partition.h"

enum { NO_SEED = -1 };

typedef struct {
  bool on;
  uint64_t key;
  Box grid;
  Cell frame;
} Scaling;

// Between 0.5 and 2. `place` is the point's row in the grid's natural order.
static inline double scaling_at(const Scaling *scaling, GlobalIndex place) {
  const uint64_t bits = mix64(scaling->key + (uint64_t)place * 0x9e3779b97f4a7c15U);
  // Exact, so that every compiler gives both ends of an entry the same factor.
  return 0.5 + 3 * (double)(int64_t)(bits >> 14) * 0x1p-51;
}

// For one of the rank's own rows; 1 without a seed.
static inline double scaling_of_row(const Scaling *scaling, GlobalIndex row) {
  if (!scaling->on) return 1;
  int64_t point[3];
  box_point(&scaling->frame.box, row - scaling->frame.first_row, point);
  return scaling_at(scaling, box_index(&scaling->grid, point));
}

static inline Scaling scaling_create(int64_t seed, const Partition *partition, int rank) {
  if (seed == NO_SEED) return (Scaling){0};
  return (Scaling){true, mix64((uint64_t)seed), partition->grid, partition_frame(partition, rank)};
}
