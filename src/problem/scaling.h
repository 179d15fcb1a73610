// The diagonal matrix D of -coefficient_seed, which turns a stencil's A into DAD.
#pragma once

#include "problem/partition.h"

enum { NO_SEED = -1 };

typedef struct {
  bool on;
  uint64_t key; // the seed, mixed
  Box grid;
  Frame frame; // the rank's
} Scaling;

// From 0.5 up to 2. `natural_row` is the point's row in the grid's natural order.
static inline double scaling_at(const Scaling *scaling, GlobalIndex natural_row) {
  // SplitMix64's stream, entered at this row.
  const uint64_t bits = mix64(scaling->key + (uint64_t)natural_row * GOLDEN_RATIO_64);

  // 0.5 + 1.5 u, where u is the top 50 bits as a fraction. With so few bits no step rounds, and
  // every compiler gives both ends of an entry the same factor.
  const int64_t top_bits = (int64_t)(bits >> (64 - 50));
  return 0.5 + 1.5 * 0x1p-50 * (double)top_bits;
}

// For one of the rank's own rows; 1 without a seed.
static inline double scaling_of_row(const Scaling *scaling, GlobalIndex row) {
  if (!scaling->on) return 1;

  int64_t point[3];
  box_point(&scaling->frame.box, row - scaling->frame.first_row, point);
  return scaling_at(scaling, box_index(&scaling->grid, point));
}

static inline Scaling scaling_create(int64_t seed, const Partition *partition, int rank) {
  if (seed == NO_SEED) return (Scaling){.on = false};
  return (Scaling){.on = true,
                   .key = mix64((uint64_t)seed),
                   .grid = partition->grid,
                   .frame = partition_frame(partition, rank)};
}
