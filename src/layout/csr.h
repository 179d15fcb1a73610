// CSR, and the sliced ELLPACK of cuSPARSE. That has the same three arrays with a start for each
// slice of rows, which is padded to its longest row with column -1 and stored column by column.
#pragma once

#include "layout/layout.h"

enum { CSR_START, CSR_COLUMN, CSR_VALUE };
enum { SLICED_ELL_HEIGHT = 32 };

// 64-bit starts and 32-bit columns, for halocg's own kernels.
extern const LayoutKind csr_layout;
// For libraries, with 32-bit indices while they suffice. Beyond that Kokkos Kernels takes wider
// starts, and the vendors' libraries want the columns as wide as the starts.
extern const LayoutKind kokkos_csr_layout, vendor_csr_layout, cusparse_sell_layout;

static inline bool has_wide_starts(const Layout *layout) {
  return layout->kind->element_bytes[CSR_START] == sizeof(int64_t);
}

// Of csr_layout.
static inline Csr csr_of_layout(const Layout *layout) {
  const Csr csr = {layout->facts.rows, NULL, (int64_t *)layout->array[CSR_START],
                   (LocalIndex *)layout->array[CSR_COLUMN], (double *)layout->array[CSR_VALUE]};
  return csr;
}
