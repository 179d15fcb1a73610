// The off-diagonal block in a device's memory. It is CSR in every tier and layout.
#pragma once

#include "backend/device/split_csr.h"

typedef struct {
  Allocations owned;
  SplitCsr csr;
  const RowSet *long_rows; // those that only the pieces' totals finish; NULL if there are none
} DeviceOffDiagonal;

// Takes over the off-diagonal block.
DeviceOffDiagonal device_off_diagonal_create(const Backend *backend, OffDiagonal *off_diagonal);
void device_off_diagonal_destroy(DeviceOffDiagonal *device);

// y += A x, where x is the ghosts.
void device_off_diagonal_multiply_add(const DeviceOffDiagonal *device, CsrLoopFunction *loop,
                                      const ProductCall *call);
