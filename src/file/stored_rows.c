#include "file/stored_rows.h"

#include "base/memory.h"
#include "problem/split_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static Row stored_row(const RowSource *source, LocalIndex row, RowScratch *scratch) {
  const StoredRows *rows = (const StoredRows *)source;
  const int64_t length = rows->start[row + 1] - rows->start[row];
  const int64_t first = rows->end && length ? rows->end[row] - length : rows->start[row];
  for (int64_t k = 0; rows->narrow && k < length; k++)
    scratch->columns[k] = rows->narrow[first + k];
  return (Row){length, 0, rows->narrow ? scratch->columns : rows->column + first,
               rows->value + first};
}

static void forget(const RowSource *source, LocalIndex first, LocalIndex end) {
  const StoredRows *rows = (const StoredRows *)source;
  const size_t entries = (size_t)(rows->start[end] - rows->start[first]);
  const size_t width = rows->narrow ? sizeof *rows->narrow : sizeof *rows->column;
  memory_discard((char *)rows->column + width * (size_t)rows->start[first], width * entries);
  memory_discard(rows->value + rows->start[first], sizeof *rows->value * entries);
}

void stored_rows_forget_behind(const StoredRows *rows, LocalIndex row) {
  enum { AT_ONCE = 4 * UNIT_ROWS };
  if (row > 0 && row % AT_ONCE == 0) forget(&rows->source, row - AT_ONCE, row);
}

static void destroy(RowSource *source) {
  StoredRows *rows = (StoredRows *)source;
  RELEASE(rows->start, rows->column, rows->value, rows->added, rows->end, rows);
}

StoredRows *stored_rows_create(GlobalIndex first_row, LocalIndex rows) {
  StoredRows *stored = ALLOCATE(StoredRows, 1);
  *stored = (StoredRows){{first_row, rows, stored_row, forget, .destroy = destroy},
                         .start = ALLOCATE(int64_t, rows + 1)};
  return stored;
}

void stored_rows_count(StoredRows *rows, const Entry *entries, int count) {
  for (int i = 0; i < count; i++) rows->start[entries[i].row - rows->source.first_row + 1]++;
}

int64_t stored_rows_counted(const StoredRows *rows) {
  int64_t entries = 0;
  for (LocalIndex i = 0; i < rows->source.rows; i++) entries += rows->start[i + 1];
  return entries;
}

void stored_rows_make_room(StoredRows *rows, int64_t entries) {
  for (LocalIndex i = 0; i < rows->source.rows; i++) rows->start[i + 1] += rows->start[i];
  rows->column = ALLOCATE(GlobalIndex, entries);
  rows->value = ALLOCATE(double, entries);
  rows->room = entries;
}

bool stored_rows_add(StoredRows *rows, const Entry *entries, int count) {
  if (!rows->added) rows->added = ALLOCATE(int64_t, rows->source.rows);
  for (int i = 0; i < count; i++) {
    const int64_t row = entries[i].row - rows->source.first_row;
    const int64_t at = rows->start[row] + rows->added[row]++;
    if (at >= rows->start[row + 1]) return false;
    rows->column[at] = entries[i].column;
    rows->value[at] = entries[i].value;
  }
  rows->entries += count;
  return true;
}

static bool strictly_ascends(const GlobalIndex *column, int64_t length) {
  int64_t descents = 0;
  for (int64_t k = 1; k < length; k++) descents += column[k - 1] >= column[k];
  return descents == 0;
}

// Shell's sort needs no memory, and is an insertion sort on short rows.
void sort_row(GlobalIndex *column, double *value, int64_t length) {
  int64_t gap = 1;
  while (gap < length / 9) gap = 3 * gap + 1;
  for (; gap; gap /= 3)
    for (int64_t k = gap; k < length; k++) {
      const GlobalIndex moving_column = column[k];
      const double moving_value = value[k];
      int64_t to = k;
      for (; to >= gap && (column[to - gap] > moving_column ||
                           (column[to - gap] == moving_column && value[to - gap] > moving_value));
           to -= gap) {
        column[to] = column[to - gap];
        value[to] = value[to - gap];
      }
      column[to] = moving_column;
      value[to] = moving_value;
    }
}

static bool sum_duplicates(StoredRows *rows, const InputFile *file) {
  int64_t from = 0, to = 0;
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    for (const int64_t end = rows->start[i + 1]; from < end; to++) {
      const GlobalIndex column = rows->column[to] = rows->column[from];
      double sum = rows->value[from++];
      while (from < end && rows->column[from] == column) sum += rows->value[from++];
      rows->value[to] = sum;
      if (!isfinite(sum))
        return input_refuse(file, 0,
                            "the duplicates of entry (%" PRId64 ", %" PRId64 ") overflow FP64",
                            as_in_file(file, rows->source.first_row + i), as_in_file(file, column));
    }
    rows->start[i + 1] = to;
  }
  return true;
}

bool stored_rows_finish(StoredRows *rows, const InputFile *file) {
  memory_release(rows->added);
  rows->added = NULL;
  bool has_duplicates = false;
#pragma omp parallel for schedule(dynamic, 1024) reduction(|| : has_duplicates)
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    const int64_t first = rows->start[i], length = rows->start[i + 1] - first;
    if (strictly_ascends(rows->column + first, length)) continue;
    sort_row(rows->column + first, rows->value + first, length);
    if (!strictly_ascends(rows->column + first, length)) has_duplicates = true;
  }
  return !has_duplicates || sum_duplicates(rows, file);
}

int64_t stored_rows_longest(const StoredRows *rows) {
  int64_t longest = 0;
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    longest = max64(longest, rows->start[i + 1] - rows->start[i]);
  return longest;
}

bool stored_rows_are_short(const StoredRows *rows) {
  return rows->start[rows->source.rows] <= (int64_t)SHORT_MEAN_ROW * rows->source.rows &&
         stored_rows_longest(rows) <= LONGEST_GENERATED_ROW;
}

const LocalIndex *stored_rows_narrow(StoredRows *rows) {
  const int64_t entries = rows->start[rows->source.rows];
  rows->narrow = (LocalIndex *)rows->column;
  for (int64_t k = 0; k < entries; k++)
    memcpy(rows->narrow + k, &(LocalIndex){(LocalIndex)rows->column[k]}, sizeof *rows->narrow);
  memory_discard(rows->narrow + entries, sizeof *rows->narrow * (size_t)entries);
  return rows->narrow;
}

double stored_rows_at(const StoredRows *rows, GlobalIndex row, GlobalIndex column) {
  const int64_t *start = rows->start + (row - rows->source.first_row);
  int64_t at = start[0], length = start[1] - start[0];
  if (length == 0) return 0;
  for (int64_t half; (half = length / 2); length -= half)
    at += rows->column[at + half] <= column ? half : 0;
  return rows->column[at] == column ? rows->value[at] : 0;
}
