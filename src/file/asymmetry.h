// Finds an entry that differs from its mirror image.
#pragma once

#include "file/stored_rows.h"
#include "problem/partition.h"

typedef struct {
  char text[192]; // empty if there is no such entry, and on all ranks but the first
  bool tolerated; // no difference is beyond what single precision would leave
} Asymmetry;

// Which entries must have an equal mirror image.
typedef enum { COMPARE_ALL_ENTRIES, COMPARE_LOWER_NONZEROS } Compared;

// Collective over the team. Names the same entry on any number of ranks.
Asymmetry asymmetry_find(const InputFile *file, const StoredRows *rows, const Partition *partition,
                         Compared compared);
