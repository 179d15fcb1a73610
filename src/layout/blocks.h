// `blocks` and `symmetric_blocks`: dense B x B blocks with one column index each, for mesh nodes of
// about B unknowns. A block may start in any row and column. One that lacks entries is padded with
// zeros, so that of a smaller mesh node overlaps the next. One that is mostly empty is left over.
// No block crosses the edge of a chunk, in its rows or in its columns.
//
// `blocks` keeps every block, by columns. `symmetric_blocks` keeps those right of a mesh node's own
// block, by rows, and the upper triangle of the own block apart. With B = 1 the rows are sorted by
// length, a few at a time, so that the processor can predict where each ends.
#pragma once

#include "layout/layout.h"

// One row of blocks.
typedef struct {
  uint16_t first_row; // within its chunk
  uint16_t blocks;    // rows that might have more than this can count are left over
} BlockRowHead;

enum {
  BLOCKS_MAIN_DIAGONAL, // double, if half-stored
  BLOCKS_OWN_TRIANGLE,  // double, if half-stored: the entries above it in each own block, by rows
  BLOCKS_HEAD,          // BlockRowHead
  BLOCKS_COLUMN,        // LocalIndex: a block's first
  BLOCKS_VALUE          // double
};

// A kernel may read so many values and columns beyond the last.
enum { BLOCKS_OVERREAD = 24 };

// Whether a chunk of `symmetric_blocks` has a block in this column or beyond.
bool blocks_reach(const Layout *layout, LocalIndex chunk, LocalIndex column);
