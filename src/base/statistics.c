// Summarizes values from a sorted copy of them.
#include "base/statistics.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>
#include <string.h>

Summary summarize(const double *values, int64_t count) {
  if (count == 0) return (Summary){0};

  double *sorted = ALLOCATE(double, count);
  memcpy(sorted, values, sizeof(double) * (size_t)count);
  qsort(sorted, (size_t)count, sizeof(double), ascending_double);

  Summary summary = {.min = sorted[0],
                     .median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                     .max = sorted[count - 1]};
  for (int64_t i = 0; i < count; i++) summary.mean += sorted[i] / (double)count;
  if (summary.median > 0) summary.spread = (summary.max - summary.min) / summary.median;

  memory_release(sorted);
  return summary;
}
