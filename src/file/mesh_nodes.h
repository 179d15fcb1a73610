// A mesh node has several unknowns, whose rows follow each other and share their neighbours.
#pragma once

#include "file/stored_rows.h"

// Collective over the team. The number of rows per mesh node whose dense blocks take the fewest
// bytes, from a sample of the rows. Every rank is left a mesh node.
int mesh_nodes_find_block_size(const StoredRows *rows, GlobalIndex all_rows);

// Finds the mesh nodes in whose columns the `count` rows from `first` on have entries. Returns how
// many there are, and lists them in ascending order unless `neighbours` is NULL.
int64_t mesh_nodes_neighbours(const StoredRows *rows, LocalIndex first, int count, int block_size,
                              LocalIndex *neighbours);
