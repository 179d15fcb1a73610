// The off-diagonal block: a rank's entries in the columns of other ranks. It multiplies ghosts, and
// stores only its nonempty rows.
#pragma once

#include "layout/chains.h"

// All of it is on the host.
typedef struct {
  LocalIndex rows;        // of the rank, stored or not
  LocalIndex ghost_count; // its columns
  int64_t nonzeros;
  Csr entries;
  // Beside a layout of blocks, the mesh nodes whose blocks are all complete are here instead. A row
  // and a column are then the first of a mesh node's, and a value is a whole block, by columns.
  Csr blocks;
  int block_size;
  Chains chains; // beside a CPU's layouts of diagonals, the rows that form them are here instead
} OffDiagonal;

// Moves what it can from `entries` to `blocks`.
void off_diagonal_take_blocks(OffDiagonal *off_diagonal, int block_size);
double off_diagonal_bytes(const OffDiagonal *off_diagonal);
// Frees the arrays, and not the struct that holds them.
void off_diagonal_destroy(OffDiagonal *off_diagonal);
