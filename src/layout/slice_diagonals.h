// Which diagonals a slice of consecutive rows has entries on. The layouts for stencils are found
// from this alone.
#pragma once

#include "layout/layout.h"

// A kernel may read x up to SLICE_ROWS beyond either end, to multiply it by zeros.
enum { SLICE_ROWS = 32, MOST_DIAGONALS = 512 };

// Follows the last of a list of offsets, and so ends every search.
enum { END_OF_OFFSETS = INT32_MAX };

typedef struct {
  LocalIndex first; // among the chunk's rows
  int rows;
  int count;                             // of diagonals
  LocalIndex offset[MOST_DIAGONALS + 1]; // column - row, ascending; any more are passed over
  uint32_t lanes[MOST_DIAGONALS + 1];    // bit l: the slice's row l has an entry there
} SliceDiagonals;

// Of SLICE_ROWS rows, or as many as the chunk has left.
void slice_diagonals_find(SliceDiagonals *slice, const Chunk *chunk, LocalIndex first);
int64_t slice_entries(const SliceDiagonals *slice, const Chunk *chunk);

// Sets of lanes, as a bit for each.
#define EVEN_LANES 0x55555555U
static inline uint32_t lanes_below(int lane) { return (uint32_t)((UINT64_C(1) << lane) - 1); }
static inline int count_lanes(uint32_t lanes) { return __builtin_popcount(lanes); }
