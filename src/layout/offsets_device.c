// Lays out a chunk of rows as slices of diagonals; see offsets_device.h.
#include "layout/offsets_device.h"

// A slice keeps all its diagonals if they take at most this many values per entry.
static const double MOST_VALUES_PER_ENTRY = 2.5;

// What becomes of each of a slice's diagonals.
typedef struct {
  bool stored[MOST_DIAGONALS];
  double *value[MOST_DIAGONALS]; // of a stored one, in a filling: a value for each lane
} Places;

static bool stores_every_entry(const SliceDiagonals *slice, const Chunk *chunk,
                               const Places *places) {
  int64_t covered = 0;
  for (int at = 0; at < slice->count; at++)
    if (places->stored[at]) covered += count_lanes(slice->lanes[at] & lanes_below(slice->rows));
  return covered == slice_entries(slice, chunk);
}

// Puts each entry on its diagonal, or leaves it over if that is not stored.
static void deal_entries(const SliceDiagonals *slice, const Chunk *chunk, const Places *places,
                         Writer *writer) {
  const Csr *csr = &chunk->rows;
  const bool complete = stores_every_entry(slice, chunk, places);
  if (complete && !writer->filling) return;

  for (int lane = 0; lane < slice->rows; lane++) {
    const LocalIndex i = slice->first + lane;
    const LocalIndex row = chunk->first_row + i;
    const int64_t first = csr->start[i];
    const int64_t end = csr->start[i + 1];

    if (complete && end - first == slice->count) { // an entry on each diagonal, so no search
      for (int at = 0; at < slice->count; at++) places->value[at][lane] = csr->value[first + at];
      continue;
    }

    int at = 0;
    for (int64_t k = first; k < end; k++) {
      const LocalIndex offset = csr->column[k] - row;
      while (slice->offset[at] < offset) at++;

      const bool on_a_diagonal = at < slice->count && slice->offset[at] == offset;
      if (!on_a_diagonal || !places->stored[at])
        writer_leave(writer, row, csr->column[k], csr->value[k]);
      else if (writer->filling)
        places->value[at][lane] = csr->value[k];
    }
  }
}

// Keeps every diagonal of a slice that is full enough, and otherwise those that are half full.
static void lay_out_slice(const Chunk *chunk, LocalIndex first, Writer *writer) {
  SliceDiagonals slice;
  slice_diagonals_find(&slice, chunk, first);
  const double most_values = MOST_VALUES_PER_ENTRY * (double)slice_entries(&slice, chunk);
  const bool keeps_all = slice.count < MOST_DIAGONALS && slice.count * slice.rows <= most_values;

  Places places;
  for (int at = 0; at < slice.count; at++) {
    const bool half_full = 2 * count_lanes(slice.lanes[at]) >= slice.rows;
    places.stored[at] = keeps_all || half_full;
    if (!places.stored[at]) continue;

    writer_append_index(writer, OFFSETS_OFFSET, slice.offset[at]);
    places.value[at] = writer_take_zeros(writer, OFFSETS_VALUE, SLICE_ROWS);
  }

  deal_entries(&slice, chunk, &places, writer);
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  // Each slice puts its end, which is the next one's start.
  if (chunk->first_row == 0) writer_append_index(writer, OFFSETS_START, 0);
  for (LocalIndex first = 0; first < chunk->rows.stored_rows; first += SLICE_ROWS) {
    lay_out_slice(chunk, first, writer);
    writer_append_index(writer, OFFSETS_START, writer->at.array[OFFSETS_OFFSET]);
  }

  if (chunk_is_last(chunk))
    writer_take_zeros(writer, OFFSETS_VALUE, (int64_t)OFFSETS_BATCH * SLICE_ROWS);
}

#define ELEMENT_BYTES                                                                              \
  {                                                                                                \
    [OFFSETS_START] = sizeof(int64_t), [OFFSETS_OFFSET] = sizeof(LocalIndex),                      \
    [OFFSETS_VALUE] = sizeof(double)                                                               \
  }

const LayoutKind device_offsets_layout = {
    .format = FORMAT_OFFSETS,
    .lay_out = lay_out,
    .element_bytes = ELEMENT_BYTES,
    .chunk_rows = UNIT_ROWS,
    .least_bytes = 8,
};

const LayoutKind device_symmetric_layout = {
    .format = FORMAT_SYMMETRIC,
    .lay_out = lay_out,
    .element_bytes = ELEMENT_BYTES,
    .chunk_rows = UNIT_ROWS,
    .half_stored = true,
    .least_bytes = 4,
};
