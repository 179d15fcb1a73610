// -mat_symmetric: one triangle of a file and its mirror image. That is the only triangle with
// nonzeros, or else the upper.
#pragma once

#include "file/stored_rows.h"
#include "problem/partition.h"

static inline bool is_in_triangle(Entry entry, bool upper) {
  return upper ? entry.column >= entry.row : entry.column <= entry.row;
}

// Both are collective over the team. The first counts, so that the room can be admitted. The second
// takes over the old rows, gives their memory back as the new ones grow, and leaves those to be
// finished.
StoredRows *rows_count_mirrored(const StoredRows *old, const Partition *partition, bool upper);
void rows_mirror(StoredRows *old, const Partition *partition, bool upper, StoredRows *whole);
