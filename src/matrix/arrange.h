// Where a file's rows go: their nodes, their order and their ranks.
#pragma once

#include "file/stored_rows.h"
#include "matrix/plan.h"

typedef struct {
  StoredRows *rows;
  Partition partition;
  LocalIndex *file_node; // NULL, or the file's node that each now stands for; to be released
} Arrangement;

// Collective over the job. Takes over the rows, which lie as the plan's partition has them.
Arrangement arrange_rows(const Plan *plan, StoredRows *rows);
