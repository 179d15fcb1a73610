// One rank's rows of a matrix from a file, held in memory with global column numbers.
#pragma once

#include "file/input_file.h"
#include "problem/row_source.h"

typedef struct {
  GlobalIndex row;
  GlobalIndex column;
  double value;
} Entry;

static inline Entry mirror_image(Entry entry) {
  return (Entry){.row = entry.column, .column = entry.row, .value = entry.value};
}

typedef struct {
  RowSource source;

  // Compressed sparse rows. While entries are being counted, start[i + 1] is row i's length.
  int64_t *start;
  GlobalIndex *column;
  double *value;

  // NULL, or the columns in 32 bits each. They have then taken the place of `column`.
  LocalIndex *narrow;

  // NULL, or where each row ends, once the rows have moved. Those of a unit of UNIT_ROWS then lie
  // in the order of their arrival, and `start` gives only their lengths and the unit's place.
  int64_t *end;

  // While entries are being added.
  int64_t *added;  // to each row
  int64_t entries; // to all
  int64_t room;    // how many were counted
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

// The rest are for finished rows.

static inline int64_t stored_rows_nonzeros(const StoredRows *rows) {
  return rows->start[rows->source.rows];
}

static inline int64_t stored_rows_length(const StoredRows *rows, int64_t i) {
  return rows->start[i + 1] - rows->start[i];
}

int64_t stored_rows_longest(const StoredRows *rows);

// These four need rows that are neither narrowed nor moved.

// Whether a row has the columns of the one before it, as those of a mesh node mostly do.
bool stored_rows_repeats_columns(const StoredRows *rows, LocalIndex i);

// Entry k of all, which lies in the rank's row i.
static inline Entry stored_rows_entry(const StoredRows *rows, LocalIndex i, int64_t k) {
  return (Entry){
      .row = rows->source.first_row + i, .column = rows->column[k], .value = rows->value[k]};
}

// 0 if nothing is stored there.
double stored_rows_at(const StoredRows *rows, GlobalIndex row, GlobalIndex column);

static inline double stored_rows_diagonal(const StoredRows *rows, LocalIndex i) {
  const GlobalIndex row = rows->source.first_row + i;
  return stored_rows_at(rows, row, row);
}

// With short rows the vectors take many bytes per nonzero, so it pays to narrow the columns. The
// rows must also fit a RowScratch, where they are widened again.
enum { SHORT_MEAN_ROW = 40 };
bool stored_rows_are_short(const StoredRows *rows);
// Halves the columns' memory. Unless they are short, the rows can then only be renumbered.
const LocalIndex *stored_rows_narrow(StoredRows *rows);

// For a last walk through the rows: every so often, gives back the memory of those before `row`.
void stored_rows_forget_behind(const StoredRows *rows, LocalIndex row);

// By column and then value.
void sort_row(GlobalIndex *column, double *value, int64_t length);

// Messages number rows and columns as the file does: Matrix Market from 1, and PETSc from 0.
static inline int64_t as_in_file(const InputFile *file, GlobalIndex index) {
  return file->header.kind == FILE_MATRIX_MARKET ? index + 1 : index;
}
