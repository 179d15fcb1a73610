// `csr`: compressed sparse rows, with indices as wide as each kernel or library wants them.
#pragma once

#include "layout/layout.h"

enum {
  CSR_START,  // each row's first entry, and then the number of entries
  CSR_COLUMN, // of each entry
  CSR_VALUE   // double
};

// 64-bit starts and 32-bit columns, for halocg's own kernels.
extern const LayoutKind csr_layout;
// For libraries, with 32-bit indices while they suffice. Beyond that Kokkos Kernels takes wider
// starts, and the vendors' libraries want the columns as wide as the starts.
extern const LayoutKind kokkos_csr_layout, vendor_csr_layout;

// The `element_bytes` of a layout with these three arrays.
#define CSR_ELEMENT_BYTES(start_type, column_type)                                                 \
  {                                                                                                \
    [CSR_START] = sizeof(start_type), [CSR_COLUMN] = sizeof(column_type),                          \
    [CSR_VALUE] = sizeof(double)                                                                   \
  }

static inline bool has_wide_starts(const Layout *layout) {
  return layout->kind->element_bytes[CSR_START] == sizeof(int64_t);
}

// A view of the arrays of a csr_layout.
static inline Csr csr_of_layout(const Layout *layout) {
  const Csr csr = {.stored_rows = layout->facts.rows,
                   .row = NULL,
                   .start = (int64_t *)layout->array[CSR_START],
                   .column = (LocalIndex *)layout->array[CSR_COLUMN],
                   .value = (double *)layout->array[CSR_VALUE]};
  return csr;
}
