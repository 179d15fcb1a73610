// One rank's rows of a matrix from a file, held in memory with global column numbers.
#pragma once

#include "file/input_file.h"
#include "problem/row_source.h"

typedef struct {
  GlobalIndex row, column;
  double value;
} Entry;

typedef struct {
  RowSource source;
  int64_t *start; // source.rows + 1 offsets
  GlobalIndex *column;
  double *value;
  LocalIndex *narrow; // the columns, once stored_rows_narrow has packed them
  int64_t *end;       // NULL, or where each row ends if those of a unit lie in any order
  // While entries arrive in any order: how many have come to each row, and in all.
  int64_t *added, entries, room;
} StoredRows;

// Released through source.destroy.
StoredRows *stored_rows_create(GlobalIndex first_row, LocalIndex rows);
// Entries come twice, in any order: to be counted and then, once there is room, to be added.
void stored_rows_count(StoredRows *rows, const Entry *entries, int count);
int64_t stored_rows_counted(const StoredRows *rows);
void stored_rows_make_room(StoredRows *rows, int64_t entries);
// Returns false if a row gets more than were counted.
bool stored_rows_add(StoredRows *rows, const Entry *entries, int count);
// Sorts what was added, and sums duplicates in an order that depends on their values alone. Refuses
// the file if a sum overflows.
bool stored_rows_finish(StoredRows *rows, const InputFile *file);
// For a last walk through the rows: every so often, gives back the memory of those before `row`.
void stored_rows_forget_behind(const StoredRows *rows, LocalIndex row);
// By column and then value.
void sort_row(GlobalIndex *column, double *value, int64_t length);
int64_t stored_rows_longest(const StoredRows *rows);
// Short rows need many bytes of vectors for each nonzero, and fit a RowScratch.
enum { SHORT_MEAN_ROW = 40 };
bool stored_rows_are_short(const StoredRows *rows);
// Halves the columns' memory. Unless they are short, the rows can then only be renumbered.
const LocalIndex *stored_rows_narrow(StoredRows *rows);
// Of finished rows; 0 if nothing is stored there.
double stored_rows_at(const StoredRows *rows, GlobalIndex row, GlobalIndex column);

// Messages number rows and columns as the file does.
static inline int64_t as_in_file(const InputFile *file, GlobalIndex index) {
  return index + (file->header.kind == FILE_MATRIX_MARKET);
}
