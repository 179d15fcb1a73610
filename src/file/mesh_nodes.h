// A mesh node has several unknowns, whose rows have the same neighbours, or nearly: a code may drop
// zeros, or tie one of the unknowns to a constraint.
#pragma once

#include "problem/row_source.h"

// Collective over the team. Finds the mesh nodes whose rows follow each other, and cuts them into
// blocks of the size that suits most. Sets the source's `block_size` and `opens_block`. There
// are never fewer blocks than ranks, if there are that many rows.
//
// With a `stated_size` other than 0, every so many rows are taken for a mesh node instead.
void mesh_nodes_find(RowSource *source, GlobalIndex all_rows, int stated_size);

// Makes a block of each row that is too short to show which mesh node it belongs to, as a support's
// or a multiplier's is. A wrong guess would join two distant places in the mesh's graph.
void mesh_nodes_single_out_short_rows(RowSource *source);

// Collective over the team. About what share of the blocks found start where stating their size
// would start none. It is 1 if that size does not divide the matrix.
double mesh_nodes_out_of_step(const RowSource *source, GlobalIndex all_rows);
