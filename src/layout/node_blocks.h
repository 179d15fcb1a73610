// Dense B x B blocks with one column index each, for B unknowns a node. A block that lacks entries
// is padded with zeros. Single rows are sorted by length, a few at a time, so that the processor
// can predict where each ends. The half-stored layout keeps the upper blocks by rows, and the other
// keeps all by columns.
#pragma once

#include "layout/layout.h"

typedef struct {
  uint16_t node;   // within its chunk
  uint16_t blocks; // more than this can count are left over
} NodeHead;

enum {
  NODES_DIAGONAL, // if half-stored: the main diagonal
  NODES_INNER,    // and the entries above it within each node, node after node
  NODES_HEAD,
  NODES_COLUMN, // LocalIndex: a block's first
  NODES_VALUE
};
// A kernel may read so many values and columns beyond the last.
enum { NODES_OVERREAD = 24 };

extern const LayoutKind blocks_layout;

// Moves the nodes of an off-diagonal block whose blocks are all complete from `rest` to `nodes`.
// There a row and a column are the first of a node's, and a value is a block, by columns.
void take_whole_nodes(Layout *layout);
