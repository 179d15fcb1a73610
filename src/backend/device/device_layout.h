// The diagonal block in a device's memory, and its product as a sequence of parallel loops. The
// CUDA, HIP and Kokkos back ends share this and the loops' bodies (row_sums.h).
#pragma once

#include "backend/device/layout_list.h"
#include "backend/device/split_csr.h"
#include "layout/csr.h"
#include "layout/cusparse_sell.h"

// What a listed layout's loop is given.
typedef struct {
  LocalIndex rows;
  const void *array[LAYOUT_ARRAYS];
  const LocalIndex *thread_block_order; // see layout/strips.h; NULL for the order of the rows
} DeviceArrays;

// A product writes y in these passes, of which most matrices need only one. The first that a
// matrix has sets y, and the others add to it.
typedef enum {
  PASS_LISTED, // a listed layout's loop, or the library's product
  PASS_CSR_ROWS,
  PASS_CSR_TOTALS,
  PASS_CROWDED_ROWS,
  PASS_CROWDED_TOTALS,
  PASS_COUNT
} ProductPass;

typedef struct {
  Allocations owned; // beside the layout's arrays
  Layout layout;
  double cache_bytes; // of the device's last level

  int place; // in DEVICE_LAYOUT_LIST, or NOT_LISTED
  DeviceArrays arrays;
  bool has_term_lists; // the arrays are those of layout/offsets_terms.h

  SplitCsr csr;     // everything under -format csr, or else what the layout left over
  SplitCsr crowded; // the mirror images that the term lists could not take

  const RowSet *unfinished[PASS_COUNT]; // for each pass's RowOutput
} DeviceLayout;

// The two loops that a back end supplies.
typedef struct {
  void (*listed)(const DeviceLayout *device, const ProductCall *call); // never adds to y
  CsrLoopFunction *csr;
} ProductLoops;

// Takes over the layout.
DeviceLayout device_layout_create(const Backend *backend, Layout *layout, double cache_bytes);
void device_layout_destroy(DeviceLayout *device);

// y = A x, unless the layout is a library's.
void device_layout_multiply(const DeviceLayout *device, const ProductLoops *loops,
                            const ProductCall *call);
