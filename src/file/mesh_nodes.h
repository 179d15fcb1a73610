// A mesh's node has several unknowns, whose rows follow each other and share their neighbours.
#pragma once

#include "file/stored_rows.h"

// Collective over the team. The unknowns a node whose dense blocks take the fewest bytes, from a
// sample of the rows. Every rank is left a node.
int pattern_node_rows(const StoredRows *rows, GlobalIndex all_rows);
// Lists the nodes that a row, and the next `count` - 1, have entries in. Returns how many; `nodes`
// may be NULL.
int64_t pattern_neighbours(const StoredRows *rows, LocalIndex first, int count, int block_size,
                           LocalIndex *nodes);
