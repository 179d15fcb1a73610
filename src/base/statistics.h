// The few statistics that a run reports of its samples.
#pragma once

#include "base/types.h"

typedef struct {
  double min, median, max, mean;
  double spread; // (max - min) / median
} Summary;

// All zero for no values.
Summary summarize(const double *values, int64_t count);
