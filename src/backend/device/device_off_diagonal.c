// Moves the off-diagonal block to a device, and multiplies by it there.
#include "backend/device/device_off_diagonal.h"

#include "base/memory.h"

DeviceOffDiagonal device_off_diagonal_create(const Backend *backend, OffDiagonal *off_diagonal) {
  DeviceOffDiagonal device = {.owned = {.backend = backend}};
  device.csr = split_csr_adopt(&device.owned, off_diagonal->entries);
  if (device.csr.piece_totals.stored_rows == 0) return device;

  const size_t bytes = sizeof(RowSet) * (size_t)row_set_words(off_diagonal->rows);
  RowSet *long_rows = memory_allocate(bytes);
  device_csr_mark_rows(backend, &device.csr.piece_totals, long_rows);
  device.long_rows = allocations_adopt(&device.owned, long_rows, bytes);
  return device;
}

void device_off_diagonal_destroy(DeviceOffDiagonal *device) { allocations_release(&device->owned); }

void device_off_diagonal_multiply_add(const DeviceOffDiagonal *device, CsrLoopFunction *loop,
                                      const ProductCall *call) {
  ProductCall rows_call = *call;
  if (call->sums) rows_call.output.unfinished = device->long_rows;

  ProductCall totals_call = *call;
  totals_call.halo_hash.log = NULL; // the loop over the rows has hashed the halo

  split_csr_multiply(&device->csr, loop, rows_call, totals_call);
}
