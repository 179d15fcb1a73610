#include "layout/layout.h"

#include "base/memory.h"

void *writer_take(Writer *writer, int array, int64_t count) {
  writer->at.array[array] += count;
  if (!writer->filling) return NULL;
  char *taken = writer->next[array];
  writer->next[array] += count * writer->kind->element_bytes[array];
  return taken;
}

// A row that is met again after a long while counts twice, so a forecast errs on the safe side.
static void count_mirrored_row(Writer *writer, LocalIndex row) {
  LocalIndex *recent = &writer->after_recent_row[row % COUNT_OF(writer->after_recent_row)];
  writer->at.mirrored_rows += *recent != row + 1;
  *recent = row + 1;
}

void writer_leave(Writer *writer, LocalIndex row, LocalIndex column, double value) {
  LayoutCounts *at = &writer->at;
  at->rest_rows += row >= writer->after_last_rest_row;
  writer->after_last_rest_row = row + 1;
  count_mirrored_row(writer, row);
  count_mirrored_row(writer, column);
  const int64_t entry = at->rest_entries++;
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
  return 12 * (double)(kind->half_stored ? counts->mirrored_rows + 2 * counts->rest_entries
                                         : counts->rest_rows + counts->rest_entries);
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
