// Lays out a chunk of rows as cuSPARSE's sliced ELLPACK; see cusparse_sell.h.
#include "layout/cusparse_sell.h"

// How cuSPARSE knows padding.
enum { PADDING_COLUMN = -1 };

// The last slice is filled up with empty rows.
static int64_t row_length(const Csr *csr, LocalIndex row) {
  return row < csr->stored_rows ? csr_row_length(csr, row) : 0;
}

static void lay_out_slice(const Csr *csr, LocalIndex first, Writer *writer) {
  int64_t width = 0;
  for (int lane = 0; lane < SLICED_ELL_HEIGHT; lane++)
    width = max64(width, row_length(csr, first + lane));

  void *column = writer_take(writer, CSR_COLUMN, width * SLICED_ELL_HEIGHT);
  double *value = writer_take(writer, CSR_VALUE, width * SLICED_ELL_HEIGHT);
  writer_append_index(writer, CSR_START, writer->at.array[CSR_VALUE]);
  if (!writer->filling) return;

  for (int64_t j = 0; j < width; j++) {
    for (int lane = 0; lane < SLICED_ELL_HEIGHT; lane++) {
      const LocalIndex row = first + lane;
      const int64_t at = j * SLICED_ELL_HEIGHT + lane;
      if (j < row_length(csr, row)) {
        writer_put_index(writer, CSR_COLUMN, column, at, csr->column[csr->start[row] + j]);
        value[at] = csr->value[csr->start[row] + j];
      } else {
        writer_put_index(writer, CSR_COLUMN, column, at, PADDING_COLUMN);
        value[at] = 0;
      }
    }
  }
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  // Each slice puts its end, which is the next one's start.
  if (chunk->first_row == 0) writer_append_index(writer, CSR_START, 0);
  for (LocalIndex first = 0; first < chunk->rows.stored_rows; first += SLICED_ELL_HEIGHT)
    lay_out_slice(&chunk->rows, first, writer);
}

static const LayoutKind wide_cusparse_sell_layout = {
    .format = FORMAT_CUSPARSE_SELL,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int64_t, int64_t),
    .chunk_rows = UNIT_ROWS,
    .for_library = true,
};

const LayoutKind cusparse_sell_layout = {
    .format = FORMAT_CUSPARSE_SELL,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int32_t, int32_t),
    .chunk_rows = UNIT_ROWS,
    .for_library = true,
    .wide = &wide_cusparse_sell_layout,
};
