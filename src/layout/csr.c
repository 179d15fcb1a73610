#include "layout/csr.h"

#include <string.h>

// The indices' width differs between the variants.
static void put_index(const Writer *writer, int array, void *taken, int64_t at, int64_t index) {
  if (writer->kind->element_bytes[array] == sizeof(int64_t))
    ((int64_t *)taken)[at] = index;
  else
    ((int32_t *)taken)[at] = (int32_t)index;
}

// Each row or slice puts its end, which is the next one's start.
static void put_end(Writer *writer, int64_t end) {
  void *start = writer_take(writer, CSR_START, 1);
  if (start) put_index(writer, CSR_START, start, 0, end);
}

static void lay_out_rows(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int64_t entries = csr_nonzeros(csr), before = writer->at.array[CSR_VALUE];
  for (LocalIndex i = chunk->first_row > 0; i <= csr->stored_rows; i++)
    put_end(writer, before + csr->start[i]);
  void *column = writer_take(writer, CSR_COLUMN, entries);
  double *value = writer_take(writer, CSR_VALUE, entries);
  writer->penalty += 0.15 * csr_bytes(csr); // for a short loop in every row
  if (!writer->filling || entries == 0) return;
  for (int64_t k = 0; k < entries; k++) put_index(writer, CSR_COLUMN, column, k, csr->column[k]);
  memcpy(value, csr->value, sizeof *value * (size_t)entries);
}

static int64_t row_length(const Csr *csr, int64_t row) {
  return row < csr->stored_rows ? csr->start[row + 1] - csr->start[row] : 0;
}

static void lay_out_slices(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  if (chunk->first_row == 0) put_end(writer, 0);
  for (LocalIndex first = 0; first < csr->stored_rows; first += SLICED_ELL_HEIGHT) {
    int64_t size = 0;
    for (int lane = 0; lane < SLICED_ELL_HEIGHT; lane++)
      size = max64(size, SLICED_ELL_HEIGHT * row_length(csr, first + lane));
    void *column = writer_take(writer, CSR_COLUMN, size);
    double *value = writer_take(writer, CSR_VALUE, size);
    put_end(writer, writer->at.array[CSR_VALUE]);
    for (int64_t at = 0; at < size && writer->filling; at++) {
      const int64_t row = first + at % SLICED_ELL_HEIGHT, j = at / SLICED_ELL_HEIGHT;
      const bool is_entry = j < row_length(csr, row);
      put_index(writer, CSR_COLUMN, column, at, is_entry ? csr->column[csr->start[row] + j] : -1);
      value[at] = is_entry ? csr->value[csr->start[row] + j] : 0;
    }
  }
}

const LayoutKind csr_layout = {FORMAT_CSR, lay_out_rows, {8, 4, 8}, UNIT_ROWS, .least_bytes = 13};

#define FOR_LIBRARY(name, format, lay_out, wide_column_bytes)                                      \
  static const LayoutKind wide_##name = {                                                          \
      format, lay_out, {8, wide_column_bytes, 8}, UNIT_ROWS, .for_library = true};                 \
  const LayoutKind name = {                                                                        \
      format, lay_out, {4, 4, 8}, UNIT_ROWS, .for_library = true, .wide = &wide_##name}
FOR_LIBRARY(kokkos_csr_layout, FORMAT_CSR, lay_out_rows, 4);
FOR_LIBRARY(vendor_csr_layout, FORMAT_CSR, lay_out_rows, 8);
FOR_LIBRARY(cusparse_sell_layout, FORMAT_CUSPARSE_SELL, lay_out_slices, 8);
