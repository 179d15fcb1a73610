// The off-diagonal block's own diagonals. Along a line on a face of a grid, the rows are evenly
// spaced, and each reads the ghosts next to those that the one before it reads. Such rows form a
// *chain*. Only its first row has column indices, and a CPU multiplies its rows side by side.
//
// Here is a chain with a row_step of 10, a width of 3 and a ghost_step of 1:
//
//   ghost     4   5   6   7   8
//   row 19    a   b   c
//   row 29        d   e   f
//   row 39            g   h   i
#pragma once

#include "problem/csr.h"

// A chain is multiplied this many rows at a time, and has at least as many.
enum { CHAIN_STEP = 8 };

// A longer line is cut into chains that span about this many rows, so that a chain's first row is
// still in cache when the sweep gets to its last.
enum { CHAIN_SPAN_ROWS = 4096 };

typedef struct {
  LocalIndex first_row;
  LocalIndex row_step;
  int32_t width; // the entries in each row
  int16_t rows;
  // Ghosts are two apart where rows of two kinds alternate, as those of quadratic elements do, or
  // where one rank owns what lies beyond two opposite faces. A thicker face multiplies that.
  int16_t ghost_step;
} Chain;

// The first step takes the rows that the others leave, so it may be short.
static inline int chain_first_step(const Chain *chain) {
  return (chain->rows - 1) % CHAIN_STEP + 1;
}

static inline LocalIndex chain_last_row(const Chain *chain) {
  return chain->first_row + (chain->rows - 1) * chain->row_step;
}

// An amount of chains, and so a place in each of their arrays.
typedef struct {
  int64_t chains, rows, columns, values;
} ChainCounts;

static inline void chain_counts_add(ChainCounts *counts, const Chain *chain) {
  counts->chains++;
  counts->rows += chain->rows;
  counts->columns += chain->width;
  counts->values += (int64_t)chain->rows * chain->width;
}

typedef struct {
  ChainCounts total;
  Chain *chain;       // by ascending first row
  LocalIndex *column; // of each chain's first row
  double *value;      // by chain, then by step, then by entry, then by row. Nothing is padding.
} Chains;

// Moves the rows that form chains out of `entries`, whose rows are listed.
Chains chains_take(Csr *entries);
double chains_bytes(const ChainCounts *counts);
void chains_destroy(Chains *chains);
