// Sorted sliced ELLPACK (SELL-C-sigma, after Kreutzer et al. 2014), for rows that share no offsets.
// Rows are sorted by length within windows, so that each slice is padded only to its own longest
// row. A slice whose columns span less than 2^16 stores them as 16-bit distances from a base. Rows
// far longer than the mean are left over.
#pragma once

#include "layout/layout.h"

enum { SELL_WINDOW_ROWS = 2048, CPU_SELL_HEIGHT = 8, DEVICE_SELL_HEIGHT = 32, SELL_NO_BASE = -1 };

typedef struct {
  int64_t value_at;  // entry j of lane l is value[value_at + j * height + l]
  int64_t column_at; // the same, among the narrow or the wide columns
  LocalIndex width;
  LocalIndex base; // added to narrow columns; SELL_NO_BASE for wide ones
} SellSlice;

enum {
  SELL_SLICE,
  SELL_PLACE,  // uint16_t: each lane's row within its window; the last lanes may name no real row
  SELL_NARROW, // uint16_t
  SELL_WIDE,   // LocalIndex
  SELL_VALUE   // padding is zeros, at a column that the slice uses
};
