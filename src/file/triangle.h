// Which triangles of a matrix hold nonzeros. A symmetric matrix may have been saved by half, in a
// file that does not say so. Both functions are collective over the team.
#pragma once

#include "file/stored_rows.h"

typedef enum { TRIANGLE_LOWER, TRIANGLE_UPPER } Triangle;

// The diagonal belongs to both.
static inline bool is_in_triangle(Entry entry, Triangle triangle) {
  return triangle == TRIANGLE_UPPER ? entry.column >= entry.row : entry.column <= entry.row;
}

// The one that -mat_symmetric keeps: the only triangle with nonzeros, or else the upper.
Triangle triangle_to_mirror(const StoredRows *rows);

typedef struct {
  char text[400]; // which triangle is empty, and how to mirror the other; "" if neither or both are
} EmptyTriangle;

EmptyTriangle triangle_find_empty(const InputFile *file, const StoredRows *rows);
