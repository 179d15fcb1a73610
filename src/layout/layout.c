// The writer through which every layout is surveyed and filled, and the count of its bytes.
#include "layout/layout.h"

#include "base/memory.h"

#include <string.h>

void *writer_take(Writer *writer, int array, int64_t count) {
  writer->at.array[array] += count;
  if (!writer->filling) return NULL;

  char *taken = writer->next[array];
  writer->next[array] += count * writer->kind->element_bytes[array];
  return taken;
}

double *writer_take_zeros(Writer *writer, int array, int64_t count) {
  double *taken = writer_take(writer, array, count);
  if (taken) memset(taken, 0, sizeof *taken * (size_t)count);
  return taken;
}

// A row that is met again after a long while counts twice, so a forecast errs on the safe side.
static void count_mirrored_row(Writer *writer, LocalIndex row) {
  LocalIndex *recent = &writer->after_recent_row[row % RECENT_ROW_SLOTS];
  if (*recent != row + 1) writer->at.mirrored_rows++;
  *recent = row + 1;
}

void writer_leave(Writer *writer, LocalIndex row, LocalIndex column, double value) {
  LayoutCounts *at = &writer->at;
  const int64_t entry = at->rest_entries;

  at->rest_entries++;
  if (row >= writer->after_last_rest_row) at->rest_rows++;
  writer->after_last_rest_row = row + 1;
  count_mirrored_row(writer, row);
  count_mirrored_row(writer, column);
  if (!writer->filling) return;

  writer->rest->row[at->rest_rows - 1] = row;
  writer->rest->start[at->rest_rows] = entry + 1;
  writer->rest->column[entry] = column;
  writer->rest->value[entry] = value;
}

double counts_array_bytes(const LayoutKind *kind, const LayoutCounts *counts) {
  double bytes = 0;
  for (int k = 0; k < LAYOUT_ARRAYS; k++)
    bytes += (double)counts->array[k] * kind->element_bytes[k];
  return bytes;
}

double counts_rest_bytes(const LayoutKind *kind, const LayoutCounts *counts) {
  if (kind->half_stored)
    return csr_listed_bytes((double)counts->mirrored_rows, 2 * (double)counts->rest_entries);
  return csr_listed_bytes((double)counts->rest_rows, (double)counts->rest_entries);
}

size_t layout_array_bytes(const Layout *layout, int array) {
  return (size_t)layout->before[layout->chunks].array[array] *
         (size_t)layout->kind->element_bytes[array];
}

double layout_bytes(const Layout *layout) {
  return csr_bytes(&layout->rest) +
         counts_array_bytes(layout->kind, &layout->before[layout->chunks]);
}

void layout_release_rest(Layout *layout) {
  RELEASE(layout->before, layout->coupled, layout->readers);
  csr_destroy(&layout->rest);
}
