// `blocks` and `symmetric_blocks`: dense B x B blocks with one column index each, for B unknowns
// per mesh node. A block that lacks entries is padded with zeros.
//
// `blocks` keeps every block, by columns. `symmetric_blocks` keeps those right of a mesh node's own
// block, by rows, and the upper triangle of the own block apart. With B = 1 the rows are sorted by
// length, a few at a time, so that the processor can predict where each ends.
#pragma once

#include "layout/layout.h"

// One mesh node's row of blocks.
typedef struct {
  uint16_t mesh_node; // within its chunk
  uint16_t blocks;    // a mesh node that might have more than this can count is left over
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
