// What a walk through a matrix's rows shows, in the numbering of its file.
#pragma once

#include "problem/row_source.h"

typedef struct {
  uint64_t digest;       // of every entry with its place
  bool symmetric;        // to the bit
  bool nearly_symmetric; // to within rounding
  bool positive_diagonal;
  double far_share; // of the entries: those over an eighth of the matrix from the diagonal
} Traits;

// Both are collective over the team.
Traits traits_of(const RowSource *rows, GlobalIndex all_rows);
// The digest alone. `file_row` is NULL, or the number that each row had in the file.
uint64_t traits_digest(const RowSource *rows, const LocalIndex *file_row);

// Where a row or column goes when i becomes to_row[i]. NULL moves nothing.
static inline GlobalIndex renumbered(GlobalIndex index, const LocalIndex *to_row) {
  return to_row ? to_row[index] : index;
}
