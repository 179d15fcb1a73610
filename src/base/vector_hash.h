// A hash of a vector's bits, as a sum of one term for each value. Integers add up to the same in
// any order, so threads and devices may share the work as they like.
#pragma once

#include "base/types.h"

#include <string.h>

// The NH hash of Black and others' UMAC, which compilers vectorize. `sign` is 1 or -1, so that a
// vector and its negative can be given the same hash.
KERNEL_FUNCTION uint64_t vector_hash_term(double value, int64_t index, double sign) {
  const double signed_value = sign * value + 0; // adding 0 turns -0 into 0
  uint64_t bits = 0;
  memcpy(&bits, &signed_value, sizeof bits);

  const uint64_t keyed = bits + (uint64_t)(index + 1) * GOLDEN_RATIO_64;
  return (keyed & UINT32_MAX) * (keyed >> 32);
}

// Of `count` values that stand in their vector from index `first` on.
KERNEL_FUNCTION uint64_t vector_hash(const double *values, int64_t first, int64_t count,
                                     double sign) {
  uint64_t hash = 0;
  for (int64_t i = 0; i < count; i++) hash += vector_hash_term(values[i], first + i, sign);
  return hash;
}
