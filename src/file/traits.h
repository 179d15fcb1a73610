// What one walk through a matrix's rows shows, in the numbering of its file.
#pragma once

#include "problem/row_source.h"

typedef struct {
  uint64_t digest;       // of every entry with its place
  bool symmetric;        // to the bit
  bool nearly_symmetric; // to within rounding
  double far_share;      // of the entries: those over an eighth of the matrix from the diagonal
} Traits;

// Collective over the team. `file_mesh_node` is NULL, or the number that each mesh node had in the
// file.
Traits traits_of(const RowSource *rows, GlobalIndex all_rows, const LocalIndex *file_mesh_node,
                 int block_size);

// Where a row or column goes when mesh node m becomes to_mesh_node[m]. NULL moves nothing.
static inline GlobalIndex renumbered(GlobalIndex index, const LocalIndex *to_mesh_node,
                                     uint32_t block_size) {
  if (!to_mesh_node) return index;

  // Only a matrix with 32-bit indices is renumbered, and their division is the quicker.
  const uint32_t mesh_node = (uint32_t)index / block_size;
  const uint32_t row_within = (uint32_t)index % block_size;
  return (GlobalIndex)to_mesh_node[mesh_node] * block_size + row_within;
}
