// `cusparse_sell`: the sliced ELLPACK of cuSPARSE. It has the three arrays of CSR, with a start for
// each slice of rows. A slice is padded to its longest row, and stored column by column.
#pragma once

#include "layout/csr.h"

enum { SLICED_ELL_HEIGHT = 32 };

extern const LayoutKind cusparse_sell_layout;
