// The distinct columns that a rank reads and does not own.
#pragma once

#include "base/types.h"

typedef struct {
  LocalIndex count; // stops growing just above LOCAL_INDEX_LIMIT
  GlobalIndex *column;
  // A hash table of places in `column`, counted from 1. Its size is a power of two.
  LocalIndex *slots;
  uint64_t size;
} Ghosts;

// Passes over those that it has already.
void ghosts_add(Ghosts *ghosts, const GlobalIndex *columns, int64_t count);
// Puts them in ascending order, which groups them by owner.
void ghosts_sort(Ghosts *ghosts);
// The place in `column` of one that was added.
LocalIndex ghosts_find(const Ghosts *ghosts, GlobalIndex column);
void ghosts_destroy(Ghosts *ghosts);
