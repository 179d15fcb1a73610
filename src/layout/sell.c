#include "layout/sell.h"

#include "base/order.h"

#include <stdlib.h>

typedef struct {
  const Csr *csr;
  int64_t longest; // of the rows kept in slices
  int height;
} Window;

static LocalIndex kept_length(const Window *window, LocalIndex row) {
  if (row >= window->csr->stored_rows) return 0;
  const int64_t length = window->csr->start[row + 1] - window->csr->start[row];
  return length > window->longest ? 0 : (LocalIndex)length;
}

// Longest first, and otherwise in order, which keeps neighbours together and unreal rows last.
static void sort_rows(const Window *window, int lanes, uint16_t *row) {
  int64_t keys[SELL_WINDOW_ROWS];
  for (int i = 0; i < lanes; i++)
    keys[i] = (window->longest - kept_length(window, i)) * SELL_WINDOW_ROWS + i;
  qsort(keys, (size_t)lanes, sizeof *keys, ascending_int64);
  for (int lane = 0; lane < lanes; lane++) row[lane] = (uint16_t)(keys[lane] % SELL_WINDOW_ROWS);
}

static LocalIndex find_base(const Window *window, const uint16_t *row) {
  int64_t lowest = INT32_MAX, highest = 0;
  for (int lane = 0; lane < window->height && kept_length(window, row[lane]); lane++) {
    const LocalIndex *column = window->csr->column + window->csr->start[row[lane]];
    lowest = min64(lowest, column[0]);
    highest = max64(highest, column[kept_length(window, row[lane]) - 1]);
  }
  return highest - lowest <= UINT16_MAX ? (LocalIndex)min64(lowest, highest) : SELL_NO_BASE;
}

static void lay_out_slice(const Window *window, const uint16_t *row, Writer *writer) {
  const Csr *csr = window->csr;
  const LocalIndex base = find_base(window, row), width = kept_length(window, row[0]);
  const int columns = base == SELL_NO_BASE ? SELL_WIDE : SELL_NARROW;
  const SellSlice slice = {writer->at.array[SELL_VALUE], writer->at.array[columns], width, base};
  SellSlice *described = writer_take(writer, SELL_SLICE, 1);
  uint16_t *place = writer_take(writer, SELL_PLACE, window->height);
  void *column = writer_take(writer, columns, (int64_t)width * window->height);
  double *value = writer_take(writer, SELL_VALUE, (int64_t)width * window->height);
  if (!writer->filling) return;
  *described = slice;
  for (int lane = 0; lane < window->height; lane++) {
    const LocalIndex length = kept_length(window, place[lane] = row[lane]);
    // Padding repeats a column of the lane's own row where it can, which is already in cache.
    const int64_t from = csr->start[row[length ? lane : 0]];
    for (LocalIndex j = 0; j < width; j++) {
      const int64_t at = (int64_t)j * window->height + lane;
      const LocalIndex found = csr->column[from + min64(j, max64(length - 1, 0))];
      value[at] = j < length ? csr->value[from + j] : 0;
      if (base == SELL_NO_BASE)
        ((LocalIndex *)column)[at] = found;
      else
        ((uint16_t *)column)[at] = (uint16_t)(found - base);
    }
  }
}

static void lay_out(const Chunk *chunk, Writer *writer, int height) {
  const Csr *csr = &chunk->rows;
  const Window window = {csr, max64(64, 8 * chunk->facts->nonzeros / max64(chunk->facts->rows, 1)),
                         height};
  const int lanes = (int)ceil_div(csr->stored_rows, height) * height;
  uint16_t row[SELL_WINDOW_ROWS] = {0};
  sort_rows(&window, lanes, row);
  for (int first = 0; first < lanes; first += height) lay_out_slice(&window, row + first, writer);
  for (LocalIndex i = 0; i < csr->stored_rows; i++)
    for (int64_t k = csr->start[i] + kept_length(&window, i); k < csr->start[i + 1]; k++)
      writer_leave(writer, chunk->first_row + i, csr->column[k], csr->value[k]);
}

static void for_cpu(const Chunk *chunk, Writer *writer) { lay_out(chunk, writer, CPU_SELL_HEIGHT); }
static void for_device(const Chunk *chunk, Writer *writer) {
  lay_out(chunk, writer, DEVICE_SELL_HEIGHT);
}

const LayoutKind cpu_sell_layout = {
    FORMAT_SELL, for_cpu, {sizeof(SellSlice), 2, 2, 4, 8}, SELL_WINDOW_ROWS, .least_bytes = 10};
const LayoutKind device_sell_layout = {
    FORMAT_SELL, for_device, {sizeof(SellSlice), 2, 2, 4, 8}, SELL_WINDOW_ROWS, .least_bytes = 10};
