// Dense B x B blocks with one column index each, for B unknowns a node. A block that lacks entries
// is padded with zeros. Single rows are sorted by length, a few at a time, so that the processor
// can predict where each ends. The half-stored layout keeps the upper blocks by rows, and the other
// keeps all by columns.
#pragma once

#include "layout/layout.h"

typedef struct {
  uint16_t node;   // within its chunk
  uint16_t blocks; // more than this can count are left over
} BlockRowHead;

enum {
  BLOCKS_MAIN_DIAGONAL, // if half-stored: the main diagonal
  BLOCKS_INNER,         // and the entries above it within each node, node after node
  BLOCKS_HEAD,
  BLOCKS_COLUMN, // LocalIndex: a block's first
  BLOCKS_VALUE
};
// A kernel may read so many values and columns beyond the last.
enum { BLOCKS_OVERREAD = 24 };
