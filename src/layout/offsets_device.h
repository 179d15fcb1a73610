// `offsets` and `symmetric` on a device: slices of 32 rows, stored as diagonals. A diagonal is one
// column offset shared by the slice and 32 values, with zeros where a row has no such entry. So
// there are no column indices, and x is read contiguously.
#pragma once

#include "layout/slice_diagonals.h"

// How many diagonals a thread loads at once. It fits the 7, 14 and 27 of common stencils.
enum { OFFSETS_BATCH = 7 };

enum {
  OFFSETS_START,  // int64_t: each slice's first diagonal, and then their number
  OFFSETS_OFFSET, // LocalIndex: column - row, ascending within a slice
  OFFSETS_VALUE   // SLICE_ROWS doubles for each diagonal, and then a batch of zeros to read on into
};
