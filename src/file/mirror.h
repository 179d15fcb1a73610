// -mat_symmetric: makes a matrix of one triangle of a file and its mirror image. Both steps are
// collective over the team.
#pragma once

#include "file/triangle.h"
#include "problem/partition.h"

// Returns the whole matrix's rows with only their lengths, so that their room can be admitted.
StoredRows *mirror_count(const StoredRows *old, const Partition *partition, Triangle kept);

// Adds the entries, and leaves `whole` for stored_rows_finish. Takes over the old rows, and gives
// their memory back as the new ones grow.
void mirror_fill(StoredRows *old, const Partition *partition, Triangle kept, StoredRows *whole);
