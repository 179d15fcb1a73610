// Deals a matrix's rows out anew.
#pragma once

#include "file/stored_rows.h"
#include "problem/partition.h"

// Collective over the team. Takes over the old rows, and gives their memory back as the new ones
// grow. `new_row` is NULL, or the number that each row is to have.
StoredRows *move_rows(StoredRows *old, const Partition *partition, const LocalIndex *new_row);
