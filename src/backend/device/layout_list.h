// The layouts that devices have kernels for, and which of them a -format stands for.
#pragma once

#include "backend/backend.h"

// The listed layouts are those in which one thread multiplies one row. CSR and the libraries'
// layouts come beside them. A line gives:
//   the -format, and its LayoutKind;
//   what to do once the arrays are on the device (in device_layout.c), or NULL;
//   the functions that give a thread its row, and that row's sum (in row_sums.h).
#define DEVICE_LAYOUT_LIST(X)                                                                      \
  X(FORMAT_OFFSETS, device_offsets_layout, prepare_term_lists, same_row, offsets_row_sum)          \
  X(FORMAT_SYMMETRIC, device_symmetric_layout, prepare_term_lists, same_row, symmetric_row_sum)    \
  X(FORMAT_SELL, device_sell_layout, NULL, sell_row, sell_row_sum)

enum { NOT_LISTED = -1 };

// The format's place in DEVICE_LAYOUT_LIST, or NOT_LISTED.
int device_layout_place(Format format);

// A Backend's layout_for, given the CSR that its library takes in the baseline tier.
const LayoutKind *device_layout_for(Format format, Tier tier, const LayoutKind *library_csr);
// The layout_for of HIP, and of a CUDA whose cuSPARSE lacks sliced ELLPACK.
const LayoutKind *hip_layout_for(Format format, Tier tier);
// The same, with cuSPARSE's sliced ELLPACK.
const LayoutKind *cuda_layout_for(Format format, Tier tier);
