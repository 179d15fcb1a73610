// Where a file's rows go: their mesh nodes, their order and their ranks.
#pragma once

#include "file/stored_rows.h"
#include "matrix/plan.h"

typedef struct {
  StoredRows *rows;
  bool moved;           // to other numbers or other ranks
  LocalIndex *file_row; // NULL, or the number that each of all the rows had; to be released
} Arrangement;

// Collective over the job. Takes over the rows, which lie as the plan's partition has them. Puts
// their new partition into the plan, with what was found of their mesh nodes and their order.
Arrangement arrange_rows(Plan *plan, StoredRows *rows);
