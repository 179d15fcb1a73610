#include "layout/offsets_device.h"

#include <string.h>

static void put_end(Writer *writer) {
  int64_t *start = writer_take(writer, OFFSETS_START, 1);
  if (start) *start = writer->at.array[OFFSETS_OFFSET];
}

// Row l's entry on diagonal d goes to place[d][l], in a filling. Entries on diagonals that are not
// `stored`, or not in the census, are left over.
static void deal_entries(const SliceDiagonals *census, const Chunk *chunk, const bool stored[],
                         double *const place[], Writer *writer) {
  int64_t covered = 0;
  for (int at = 0; at < census->count; at++)
    if (stored[at]) covered += __builtin_popcount(census->lanes[at] & lanes_below(census->rows));
  const bool complete = covered == slice_entries(census, chunk);
  const Csr *csr = &chunk->rows;
  for (int lane = 0; lane < census->rows && (writer->filling || !complete); lane++) {
    const LocalIndex i = census->first + lane, row = chunk->first_row + i;
    const int64_t first = csr->start[i], end = csr->start[i + 1];
    if (complete && end - first == census->count) {
      for (int at = 0; at < census->count; at++) place[at][lane] = csr->value[first + at];
      continue;
    }
    int at = 0;
    for (int64_t k = first; k < end; k++) {
      while (census->offset[at] < csr->column[k] - row) at++;
      if (census->offset[at] != csr->column[k] - row || !stored[at])
        writer_leave(writer, row, csr->column[k], csr->value[k]);
      else if (writer->filling)
        place[at][lane] = csr->value[k];
    }
  }
}

// Keeps every diagonal of a slice that is mostly full, and otherwise those that are half full.
static void lay_out_slice(const Chunk *chunk, LocalIndex first, Writer *writer) {
  SliceDiagonals census;
  slice_diagonals_find(&census, chunk, first);
  const bool keeps_all = census.count < MOST_DIAGONALS &&
                         2L * census.count * census.rows <= 5 * slice_entries(&census, chunk);
  bool stored[MOST_DIAGONALS] = {false};
  double *place[MOST_DIAGONALS];
  for (int at = 0; at < census.count; at++) {
    stored[at] = keeps_all || 2 * __builtin_popcount(census.lanes[at]) >= census.rows;
    if (!stored[at]) continue;
    LocalIndex *offset = writer_take(writer, OFFSETS_OFFSET, 1);
    place[at] = writer_take(writer, OFFSETS_VALUE, SLICE_ROWS);
    if (!writer->filling) continue;
    *offset = census.offset[at];
    memset(place[at], 0, sizeof(double) * SLICE_ROWS);
  }
  deal_entries(&census, chunk, stored, place, writer);
  put_end(writer);
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  if (chunk->first_row == 0) put_end(writer);
  for (LocalIndex first = 0; first < chunk->rows.stored_rows; first += SLICE_ROWS)
    lay_out_slice(chunk, first, writer);
  if (!chunk_is_last(chunk)) return;
  enum { PADDING = OFFSETS_BATCH * SLICE_ROWS };
  double *padding = writer_take(writer, OFFSETS_VALUE, PADDING);
  if (padding) memset(padding, 0, sizeof(double) * PADDING);
}

const LayoutKind device_offsets_layout = {
    FORMAT_OFFSETS, lay_out, {8, 4, 8}, UNIT_ROWS, .least_bytes = 8};
const LayoutKind device_symmetric_layout = {
    FORMAT_SYMMETRIC, lay_out, {8, 4, 8}, UNIT_ROWS, .half_stored = true, .least_bytes = 4};
