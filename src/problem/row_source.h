// One rank's rows with global column numbers, from a generator or a file. A row can be asked
// for any number of times.
#pragma once

#include "base/types.h"

enum {
  LONGEST_GENERATED_ROW = 125, // Q2 couples up to 5 x 5 x 5 points
  LARGEST_BLOCK_SIZE = 8,      // the most rows that a block may have
};

// No column occurs twice, and the columns that this rank owns come in ascending order.
typedef struct {
  int64_t length;
  GlobalIndex origin; // entry k is in column origin + columns[k]
  const GlobalIndex *columns;
  const double *values;
} Row;

// Where a generator may build a row, and note where it is. One for each thread, zeroed at first.
typedef struct {
  GlobalIndex columns[LONGEST_GENERATED_ROW];
  double values[LONGEST_GENERATED_ROW];
  int64_t next_row;
  int64_t next_point[3];
} RowScratch;

typedef struct RowSource RowSource;
struct RowSource {
  GlobalIndex first_row;
  LocalIndex rows;

  // Counts from the rank's first row. Thread-safe.
  Row (*row)(const RowSource *source, LocalIndex row, RowScratch *scratch);
  // Gives back the memory of rows that will not be asked for again; may be NULL. Thread-safe.
  void (*forget)(const RowSource *source, LocalIndex first, LocalIndex end);
  void (*destroy)(RowSource *source);

  bool known_symmetric; // to the bit, so the rows need not be examined for it

  // A mesh node's rows are cut into blocks of at most `block_size`, for which 0 stands for 1.
  int block_size;
  bool *opens_block; // whether each row does; NULL if every row is a block

  LocalIndex *file_rows; // what each row was before a renumbering, or NULL; the caller's to release
};

// One comparison does for both ends: a negative difference is huge when it is unsigned.
static inline bool source_owns(const RowSource *source, GlobalIndex column) {
  return (uint64_t)(column - source->first_row) < (uint64_t)source->rows;
}

// The row after the last of this row's block, or `limit` if that comes first.
static inline LocalIndex block_end(const RowSource *source, LocalIndex row, LocalIndex limit) {
  LocalIndex end = row + 1;
  while (source->opens_block && end < limit && !source->opens_block[end]) end++;
  return end;
}

// Of a dense square of values, and its column.
static inline int block_bytes(int size) {
  return (int)sizeof(double) * size * size + (int)sizeof(LocalIndex);
}
