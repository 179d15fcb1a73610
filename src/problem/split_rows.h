// A rank's rows, split by whether it owns the column. The diagonal block is never held whole: it is
// read from the rows a chunk at a time.
#pragma once

#include "problem/csr.h"
#include "problem/ghosts.h"
#include "problem/row_source.h"

#include <string.h>

// A unit is this many rows, and their elements of x and y. Chunks are made of whole units.
enum { UNIT_ROWS = 512 };

// Sums of these above and below the diagonal test symmetry in one streaming pass, where looking up
// each mirror image would jump around memory. Every run's product check stands behind it. The hash
// is both halves of one wide product, in which every bit of either factor reaches the whole result.
static inline uint64_t hash_entry(int64_t lower_index, int64_t higher_index, double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);

  // The three constants are SplitMix64's.
  const uint64_t place =
      0x9e3779b97f4a7c15U * (uint64_t)lower_index + 0xbf58476d1ce4e5b9U * (uint64_t)higher_index;
  const __uint128_t product = (__uint128_t)(bits ^ 0x94d049bb133111ebU) * place;
  const uint64_t hash = (uint64_t)product ^ (uint64_t)(product >> 64);
  return value == 0 ? 0 : hash; // a stored zero is no entry
}

// What one pass over a diagonal block tells.
typedef struct {
  LocalIndex rows;
  int64_t nonzeros, longest_row;
  bool symmetric; // exactly
  int block_size; // see RowSource
} DiagonalFacts;

// An amount of the off-diagonal block. A row that has entries there is "coupled".
typedef struct {
  int64_t rows, entries;
} Coupling;

// The first and the last row of the diagonal block that read a unit of x.
typedef struct {
  LocalIndex first, last;
} Readers;

typedef struct {
  const RowSource *source;
  DiagonalFacts diagonal;
  Ghosts ghosts;
  Csr off_diagonal;         // nonempty rows only; its columns index `ghosts`
  Coupling *coupled_before; // for each unit of rows, its place in `off_diagonal`
  // Both are NULL if the rows have not been examined.
  RowSet *coupled;  // the rows of `off_diagonal`
  Readers *readers; // of each unit
} SplitRows;

// Leaves `off_diagonal` with room but no entries. Raises STATUS_REFUSED and returns false if the
// ghosts outnumber local indices.
bool split_rows_examine(SplitRows *split, const RowSource *source);
void split_rows_destroy(SplitRows *split);

// Consecutive rows of the diagonal block. Start with zeros, and end with csr_destroy(&rows).
typedef struct {
  const DiagonalFacts *facts;
  const RowSource *source; // for its blocks
  LocalIndex first_row;
  Csr rows;         // stored row i is row first_row + i of the diagonal block
  int64_t nonzeros; // of these rows, whether or not all were kept
  size_t room;      // for entries
} Chunk;

// How chunks are read.
typedef struct {
  LocalIndex rows; // the same in every reading into one Chunk; the last chunk has fewer
  bool upper_only;
  bool pattern_only; // the values may then be anything
  bool fills_off_diagonal;
} Reading;

// Thread-safe, with a Chunk for each thread.
void split_rows_read_chunk(const SplitRows *split, Reading reading, LocalIndex index, Chunk *chunk);
