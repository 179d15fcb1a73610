// Lays out a chunk of rows, which is one window, as sorted slices; see sell.h.
#include "layout/sell.h"

#include "base/order.h"

#include <stdlib.h>

// A row is left over if it is longer than both of these, since its whole slice would be padded.
enum { LONG_ROW_ENTRIES = 64, LONG_ROW_TIMES_MEAN = 8 };

typedef struct {
  const Csr *csr;
  int64_t longest; // of the rows kept in slices
  int height;      // of a slice
} Window;

// 0 for a row that is left over, and for the unreal rows that fill up the last slice.
static LocalIndex kept_length(const Window *window, LocalIndex row) {
  if (row >= window->csr->stored_rows) return 0;
  const int64_t length = csr_row_length(window->csr, row);
  return length > window->longest ? 0 : (LocalIndex)length;
}

// Longest first, and otherwise in order, which keeps neighbours together and unreal rows last.
static void sort_rows(const Window *window, int lanes, uint16_t *row) {
  int64_t keys[SELL_WINDOW_ROWS];
  for (int i = 0; i < lanes; i++) {
    const int64_t shortfall = window->longest - kept_length(window, i);
    keys[i] = shortfall * SELL_WINDOW_ROWS + i;
  }

  qsort(keys, (size_t)lanes, sizeof *keys, ascending_int64);
  for (int lane = 0; lane < lanes; lane++) row[lane] = (uint16_t)(keys[lane] % SELL_WINDOW_ROWS);
}

// A slice's lowest column if the others are within 16 bits of it, or else SELL_NO_BASE.
static LocalIndex find_base(const Window *window, const uint16_t *row) {
  if (kept_length(window, row[0]) == 0) return 0;

  int64_t lowest = INT32_MAX;
  int64_t highest = 0;
  for (int lane = 0; lane < window->height; lane++) {
    const LocalIndex length = kept_length(window, row[lane]);
    if (length == 0) break;

    const LocalIndex *column = window->csr->column + window->csr->start[row[lane]];
    lowest = min64(lowest, column[0]);
    highest = max64(highest, column[length - 1]);
  }
  return highest - lowest <= UINT16_MAX ? (LocalIndex)lowest : SELL_NO_BASE;
}

static void fill_slice(const Window *window, const uint16_t *row, SellSlice slice, void *column,
                       double *value) {
  const Csr *csr = window->csr;

  for (int lane = 0; lane < window->height; lane++) {
    // Padding repeats a column that is already in cache: the row's last, or the slice's first.
    const LocalIndex length = kept_length(window, row[lane]);
    const int64_t first = csr->start[length > 0 ? row[lane] : row[0]];
    const int64_t last = first + max64(length - 1, 0);

    for (LocalIndex j = 0; j < slice.width; j++) {
      const int64_t at = (int64_t)j * window->height + lane;
      const LocalIndex found = csr->column[min64(first + j, last)];
      value[at] = j < length ? csr->value[first + j] : 0;
      if (slice.base == SELL_NO_BASE)
        ((LocalIndex *)column)[at] = found;
      else
        ((uint16_t *)column)[at] = (uint16_t)(found - slice.base);
    }
  }
}

static void lay_out_slice(const Window *window, const uint16_t *row, Writer *writer) {
  const LocalIndex base = find_base(window, row);
  const int column_array = base == SELL_NO_BASE ? SELL_WIDE : SELL_NARROW;
  const SellSlice slice = {.value_at = writer->at.array[SELL_VALUE],
                           .column_at = writer->at.array[column_array],
                           .width = kept_length(window, row[0]),
                           .base = base};

  const int64_t entries = (int64_t)slice.width * window->height;
  SellSlice *described = writer_take(writer, SELL_SLICE, 1);
  uint16_t *place = writer_take(writer, SELL_PLACE, window->height);
  void *column = writer_take(writer, column_array, entries);
  double *value = writer_take(writer, SELL_VALUE, entries);
  if (!writer->filling) return;

  *described = slice;
  for (int lane = 0; lane < window->height; lane++) place[lane] = row[lane];
  fill_slice(window, row, slice, column, value);
}

static void lay_out(const Chunk *chunk, Writer *writer, int height) {
  const Csr *csr = &chunk->rows;
  const int64_t far_above_mean =
      LONG_ROW_TIMES_MEAN * chunk->facts->nonzeros / max64(chunk->facts->rows, 1);
  const Window window = {
      .csr = csr, .longest = max64(LONG_ROW_ENTRIES, far_above_mean), .height = height};

  const int lanes = (int)ceil_div(csr->stored_rows, height) * height;
  uint16_t row[SELL_WINDOW_ROWS] = {0};
  sort_rows(&window, lanes, row);
  for (int first = 0; first < lanes; first += height) lay_out_slice(&window, row + first, writer);

  for (LocalIndex i = 0; i < csr->stored_rows; i++) {
    if (csr_row_length(csr, i) <= window.longest) continue;
    for (int64_t k = csr->start[i]; k < csr->start[i + 1]; k++)
      writer_leave(writer, chunk->first_row + i, csr->column[k], csr->value[k]);
  }
}

static void lay_out_for_cpu(const Chunk *chunk, Writer *writer) {
  lay_out(chunk, writer, CPU_SELL_HEIGHT);
}

static void lay_out_for_device(const Chunk *chunk, Writer *writer) {
  lay_out(chunk, writer, DEVICE_SELL_HEIGHT);
}

#define ELEMENT_BYTES                                                                              \
  {                                                                                                \
    [SELL_SLICE] = sizeof(SellSlice), [SELL_PLACE] = sizeof(uint16_t),                             \
    [SELL_NARROW] = sizeof(uint16_t), [SELL_WIDE] = sizeof(LocalIndex),                            \
    [SELL_VALUE] = sizeof(double)                                                                  \
  }

const LayoutKind cpu_sell_layout = {
    .format = FORMAT_SELL,
    .lay_out = lay_out_for_cpu,
    .element_bytes = ELEMENT_BYTES,
    .chunk_rows = SELL_WINDOW_ROWS,
    .least_bytes = 10,
};

const LayoutKind device_sell_layout = {
    .format = FORMAT_SELL,
    .lay_out = lay_out_for_device,
    .element_bytes = ELEMENT_BYTES,
    .chunk_rows = SELL_WINDOW_ROWS,
    .least_bytes = 10,
};
