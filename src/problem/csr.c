// Creating, searching and mirroring compressed sparse rows.
#include "problem/csr.h"

#include "base/memory.h"

Csr csr_create_listed(LocalIndex stored_rows, int64_t entries) {
  return (Csr){.stored_rows = stored_rows,
               .row = ALLOCATE(LocalIndex, stored_rows),
               .start = ALLOCATE(int64_t, stored_rows + 1),
               .column = ALLOCATE(LocalIndex, entries),
               .value = ALLOCATE(double, entries)};
}

Csr csr_from_lengths(int64_t *lengths, LocalIndex rows) {
  LocalIndex nonempty = 0;
  for (LocalIndex i = 0; i < rows; i++)
    if (lengths[i + 1] > 0) nonempty++;

  Csr csr = {.row = ALLOCATE(LocalIndex, nonempty), .start = ALLOCATE(int64_t, nonempty + 1)};
  for (LocalIndex i = 0; i < rows; i++) {
    if (lengths[i + 1] == 0) continue;
    csr.row[csr.stored_rows] = i;
    csr.start[csr.stored_rows + 1] = csr.start[csr.stored_rows] + lengths[i + 1];
    csr.stored_rows++;
  }

  // The lengths go first, which lowers the peak of memory.
  memory_release(lengths);
  csr.column = ALLOCATE(LocalIndex, csr_nonzeros(&csr));
  csr.value = ALLOCATE(double, csr_nonzeros(&csr));
  return csr;
}

LocalIndex csr_find_row(const Csr *csr, LocalIndex row) {
  if (!csr->row) return (LocalIndex)min64(row, csr->stored_rows);

  LocalIndex low = 0;
  LocalIndex high = csr->stored_rows;
  while (low < high) {
    const LocalIndex middle = low + (high - low) / 2;
    if (csr->row[middle] < row)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

double csr_bytes(const Csr *csr) {
  const double entries = (double)csr_nonzeros(csr);
  if (csr->row) return csr_listed_bytes(csr->stored_rows, entries);
  return CSR_ENTRY_BYTES * entries + sizeof *csr->start * (double)csr->stored_rows;
}

void csr_destroy(Csr *csr) {
  RELEASE(csr->row, csr->start, csr->column, csr->value);
  *csr = (Csr){0};
}

// `next` is where a row's next entry goes.
static void append_entry(const Csr *csr, int64_t *next, LocalIndex column, double value) {
  csr->column[*next] = column;
  csr->value[*next] = value;
  (*next)++;
}

void csr_add_mirror_images(Csr *upper, LocalIndex rows) {
  int64_t *lengths = ALLOCATE(int64_t, rows + 1);
  for (LocalIndex i = 0; i < upper->stored_rows; i++) {
    for (int64_t k = upper->start[i]; k < upper->start[i + 1]; k++) {
      lengths[upper->row[i] + 1]++;
      if (upper->column[k] != upper->row[i]) lengths[upper->column[k] + 1]++;
    }
  }

  Csr whole = csr_from_lengths(lengths, rows);
  int64_t *next = ALLOCATE(int64_t, rows);
  for (LocalIndex i = 0; i < whole.stored_rows; i++) next[whole.row[i]] = whole.start[i];

  // A row gets its mirror images before its own entries, so its columns ascend.
  for (LocalIndex i = 0; i < upper->stored_rows; i++) {
    const LocalIndex row = upper->row[i];
    for (int64_t k = upper->start[i]; k < upper->start[i + 1]; k++) {
      const LocalIndex column = upper->column[k];
      append_entry(&whole, &next[row], column, upper->value[k]);
      if (column != row) append_entry(&whole, &next[column], row, upper->value[k]);
    }
  }

  memory_release(next);
  csr_destroy(upper);
  *upper = whole;
}

void csr_append_row(Csr *to, const Csr *from, LocalIndex stored_row) {
  const int64_t first = to->start[to->stored_rows];
  const int64_t length = csr_row_length(from, stored_row);
  for (int64_t k = 0; k < length; k++) {
    to->column[first + k] = from->column[from->start[stored_row] + k];
    to->value[first + k] = from->value[from->start[stored_row] + k];
  }

  to->row[to->stored_rows] = from->row[stored_row];
  to->stored_rows++;
  to->start[to->stored_rows] = first + length;
}
