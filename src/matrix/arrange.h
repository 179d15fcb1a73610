// Where a file's rows go: their mesh nodes, their order and their ranks.
#pragma once

#include "file/stored_rows.h"
#include "matrix/plan.h"

typedef struct {
  StoredRows *rows;
  Partition partition;
  LocalIndex *file_mesh_node; // NULL, or each mesh node's number in the file; to be released
} Arrangement;

// Collective over the job. Takes over the rows, which lie as the plan's partition has them.
Arrangement arrange_rows(const Plan *plan, StoredRows *rows);
