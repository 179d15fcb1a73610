// What a file's rows show, in the file's own order. All are collective over the team.
#pragma once

#include "file/stored_rows.h"

static inline GlobalIndex renumbered(GlobalIndex index, const LocalIndex *to_node, uint32_t size) {
  return to_node ? (int64_t)to_node[(uint32_t)index / size] * size + (uint32_t)index % size : index;
}

typedef struct {
  uint64_t digest; // of every entry with its place
  bool symmetric, nearly_symmetric;
  double far_share; // of the entries: those over an eighth of the matrix from the diagonal
} Pattern;

// `file_node` is NULL, or the node of the file that each now stands for.
Pattern pattern_of(const RowSource *rows, GlobalIndex all_rows, const LocalIndex *file_node,
                   int block_size);

// A symmetric matrix may have been saved by half, in a file that does not say so.
typedef struct {
  char text[400]; // which triangle is empty, and how to mirror the other; "" if neither or both are
} EmptyTriangle;
EmptyTriangle triangle_find_empty(const InputFile *file, const StoredRows *rows);
bool triangle_upper_is_stored(const StoredRows *rows);
