// Lays out a chunk of rows as CSR, which is little more than a copy.
#include "layout/csr.h"

#include <string.h>

// The short loop in every row takes as long as reading this share of the bytes again.
static const double ROW_LOOP_PENALTY = 0.15;

static void lay_out(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int64_t entries = csr_nonzeros(csr);
  const int64_t entries_before = writer->at.array[CSR_VALUE];

  // Each row puts its end, which is the next one's start.
  if (chunk->first_row == 0) writer_append_index(writer, CSR_START, 0);
  for (LocalIndex i = 0; i < csr->stored_rows; i++)
    writer_append_index(writer, CSR_START, entries_before + csr->start[i + 1]);

  void *column = writer_take(writer, CSR_COLUMN, entries);
  double *value = writer_take(writer, CSR_VALUE, entries);
  writer->penalty += ROW_LOOP_PENALTY * csr_bytes(csr);
  if (!writer->filling || entries == 0) return;

  for (int64_t k = 0; k < entries; k++)
    writer_put_index(writer, CSR_COLUMN, column, k, csr->column[k]);
  memcpy(value, csr->value, sizeof *value * (size_t)entries);
}

const LayoutKind csr_layout = {
    .format = FORMAT_CSR,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int64_t, LocalIndex),
    .chunk_rows = UNIT_ROWS,
    .least_bytes = 13,
};

static const LayoutKind wide_kokkos_csr_layout = {
    .format = FORMAT_CSR,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int64_t, int32_t),
    .chunk_rows = UNIT_ROWS,
    .for_library = true,
};

const LayoutKind kokkos_csr_layout = {
    .format = FORMAT_CSR,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int32_t, int32_t),
    .chunk_rows = UNIT_ROWS,
    .for_library = true,
    .wide = &wide_kokkos_csr_layout,
};

static const LayoutKind wide_vendor_csr_layout = {
    .format = FORMAT_CSR,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int64_t, int64_t),
    .chunk_rows = UNIT_ROWS,
    .for_library = true,
};

const LayoutKind vendor_csr_layout = {
    .format = FORMAT_CSR,
    .lay_out = lay_out,
    .element_bytes = CSR_ELEMENT_BYTES(int32_t, int32_t),
    .chunk_rows = UNIT_ROWS,
    .for_library = true,
    .wide = &wide_vendor_csr_layout,
};
