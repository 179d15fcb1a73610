// Ascending order, for qsort and bsearch. A structure is ordered by its first member.
#pragma once

#include <stdint.h>

#define DEFINE_ASCENDING(name, type)                                                               \
  static inline int name(const void *left, const void *right) {                                    \
    const type a = *(const type *)left;                                                            \
    const type b = *(const type *)right;                                                           \
    if (a < b) return -1;                                                                          \
    return a > b ? 1 : 0;                                                                          \
  }

DEFINE_ASCENDING(ascending_int32, int32_t)
DEFINE_ASCENDING(ascending_int64, int64_t)
DEFINE_ASCENDING(ascending_double, double)

// For a comparison function: negative if a comes first in ascending order, and 0 if they are equal.
static inline int order_of(double a, double b) {
  if (a == b) return 0;
  return a < b ? -1 : 1;
}
