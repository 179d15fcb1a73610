// Collects entries into rows, puts them in order, and serves them as a RowSource.
#include "file/stored_rows.h"

#include "base/memory.h"
#include "problem/split_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static Row stored_row(const RowSource *source, LocalIndex row, RowScratch *scratch) {
  const StoredRows *rows = (const StoredRows *)source;
  const int64_t length = stored_rows_length(rows, row);
  int64_t first = rows->start[row];
  if (rows->end && length > 0) first = rows->end[row] - length;

  if (!rows->narrow)
    return (Row){.length = length, .columns = rows->column + first, .values = rows->value + first};

  for (int64_t k = 0; k < length; k++) scratch->columns[k] = rows->narrow[first + k];
  return (Row){.length = length, .columns = scratch->columns, .values = rows->value + first};
}

static void forget(const RowSource *source, LocalIndex first_row, LocalIndex end_row) {
  const StoredRows *rows = (const StoredRows *)source;
  const int64_t first = rows->start[first_row];
  const size_t entries = (size_t)(rows->start[end_row] - first);

  if (rows->narrow)
    memory_discard(rows->narrow + first, sizeof *rows->narrow * entries);
  else
    memory_discard(rows->column + first, sizeof *rows->column * entries);
  memory_discard(rows->value + first, sizeof *rows->value * entries);
}

void stored_rows_forget_behind(const StoredRows *rows, LocalIndex row) {
  enum { AT_ONCE = 4 * UNIT_ROWS }; // enough to span many pages, which go only whole
  if (row > 0 && row % AT_ONCE == 0) forget(&rows->source, row - AT_ONCE, row);
}

static void destroy(RowSource *source) {
  StoredRows *rows = (StoredRows *)source;
  RELEASE(rows->start, rows->column, rows->value, rows->added, rows->end, source->opens_block,
          rows);
}

StoredRows *stored_rows_create(GlobalIndex first_row, LocalIndex rows) {
  StoredRows *stored = ALLOCATE(StoredRows, 1);
  stored->source = (RowSource){.first_row = first_row,
                               .rows = rows,
                               .row = stored_row,
                               .forget = forget,
                               .destroy = destroy};
  stored->start = ALLOCATE(int64_t, rows + 1);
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
    const int64_t at = rows->start[row] + rows->added[row];
    if (at >= rows->start[row + 1]) return false;

    rows->added[row]++;
    rows->column[at] = entries[i].column;
    rows->value[at] = entries[i].value;
  }
  rows->entries += count;
  return true;
}

// Nearly every row does, so the loop has no early exit, and vectorises.
static bool strictly_ascends(const GlobalIndex *column, int64_t length) {
  int64_t descents = 0;
  for (int64_t k = 1; k < length; k++)
    if (column[k - 1] >= column[k]) descents++;
  return descents == 0;
}

static inline bool sorts_after(GlobalIndex column, double value, GlobalIndex other_column,
                               double other_value) {
  if (column != other_column) return column > other_column;
  return value > other_value;
}

// An insertion sort of the entries that lie `gap` apart.
static inline void sort_with_gap(GlobalIndex *column, double *value, int64_t length, int64_t gap) {
  for (int64_t k = gap; k < length; k++) {
    const GlobalIndex moving_column = column[k];
    const double moving_value = value[k];

    int64_t to = k;
    while (to >= gap &&
           sorts_after(column[to - gap], value[to - gap], moving_column, moving_value)) {
      column[to] = column[to - gap];
      value[to] = value[to - gap];
      to -= gap;
    }
    column[to] = moving_column;
    value[to] = moving_value;
  }
}

// Shell's sort needs no memory, and is an insertion sort on short rows. The gaps are Knuth's: 1, 4,
// 13 and so on, up to about a third of the length.
void sort_row(GlobalIndex *column, double *value, int64_t length) {
  int64_t gap = 1;
  while (gap < length / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) sort_with_gap(column, value, length, gap);
}

// Closes up the sorted rows in place.
static bool sum_duplicates(StoredRows *rows, const InputFile *file) {
  int64_t from = 0;
  int64_t to = 0;
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    const int64_t end = rows->start[i + 1];
    while (from < end) {
      const GlobalIndex column = rows->column[from];
      double sum = rows->value[from];
      from++;
      while (from < end && rows->column[from] == column) {
        sum += rows->value[from];
        from++;
      }

      if (!isfinite(sum))
        return input_refuse(file, NO_LINE,
                            "the duplicates of entry (%" PRId64 ", %" PRId64 ") overflow FP64",
                            as_in_file(file, rows->source.first_row + i), as_in_file(file, column));

      rows->column[to] = column;
      rows->value[to] = sum;
      to++;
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
    GlobalIndex *column = rows->column + rows->start[i];
    const int64_t length = stored_rows_length(rows, i);
    if (strictly_ascends(column, length)) continue;

    sort_row(column, rows->value + rows->start[i], length);
    if (!strictly_ascends(column, length)) has_duplicates = true;
  }

  if (has_duplicates) return sum_duplicates(rows, file);
  return true;
}

int64_t stored_rows_longest(const StoredRows *rows) {
  int64_t longest = 0;
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    longest = max64(longest, stored_rows_length(rows, i));
  return longest;
}

bool stored_rows_are_short(const StoredRows *rows) {
  if (stored_rows_nonzeros(rows) > (int64_t)SHORT_MEAN_ROW * rows->source.rows) return false;
  return stored_rows_longest(rows) <= LONGEST_GENERATED_ROW;
}

const LocalIndex *stored_rows_narrow(StoredRows *rows) {
  const int64_t entries = stored_rows_nonzeros(rows);
  rows->narrow = (LocalIndex *)rows->column;

  // The two arrays overlap. With memcpy, the compiler knows it.
  for (int64_t k = 0; k < entries; k++) {
    const LocalIndex column = (LocalIndex)rows->column[k];
    memcpy(rows->narrow + k, &column, sizeof column);
  }

  memory_discard(rows->narrow + entries, sizeof *rows->narrow * (size_t)entries);
  return rows->narrow;
}

double stored_rows_at(const StoredRows *rows, GlobalIndex row, GlobalIndex column) {
  const int64_t i = row - rows->source.first_row;
  int64_t at = rows->start[i];
  int64_t length = stored_rows_length(rows, i);
  if (length == 0) return 0;

  // Bisect for the last entry whose column is not greater.
  while (length > 1) {
    const int64_t half = length / 2;
    if (rows->column[at + half] <= column) at += half;
    length -= half;
  }
  return rows->column[at] == column ? rows->value[at] : 0;
}

bool stored_rows_repeats_columns(const StoredRows *rows, LocalIndex i) {
  const int64_t length = stored_rows_length(rows, i);
  if (i == 0 || length != stored_rows_length(rows, i - 1)) return false;

  const GlobalIndex *columns = rows->column + rows->start[i];
  return memcmp(columns, columns - length, sizeof *columns * (size_t)length) == 0;
}
