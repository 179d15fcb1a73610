// A layout in a device's memory, and its product as a sequence of parallel loops. The CUDA, HIP and
// Kokkos back ends share this and the loops' bodies (row_sums.h).
#pragma once

#include "backend/backend.h"
#include "layout/csr.h"

// The layouts in which a thread multiplies a row: -format, descriptor, what to do once the arrays
// are on the device (or NULL), and the thread's row and sum. CSR and the libraries' layouts come
// beside them.
#define DEVICE_LAYOUT_LIST(X)                                                                      \
  X(FORMAT_OFFSETS, device_offsets_layout, prepare_term_lists, same_row, offsets_row_sum)          \
  X(FORMAT_SYMMETRIC, device_symmetric_layout, prepare_term_lists, same_row, symmetric_row_sum)    \
  X(FORMAT_SELL, device_sell_layout, NULL, sell_row, sell_row_sum)

// The threads that may share a row of CSR, and how many entries each loads before it uses the
// first.
enum { MOST_ROW_LANES = 32, CSR_BATCH = 7 };

typedef struct {
  LocalIndex stored_rows;
  int lanes;       // threads to a row, a power of two
  int64_t longest; // a longer row counts as empty
  const LocalIndex *row, *column;
  const int64_t *start, *end;
  const double *value;
} DeviceCsr;

// Long rows are cut into pieces, multiplied as if they were rows. A third matrix, of ones, then
// adds each row's pieces.
typedef struct {
  DeviceCsr rows, pieces, piece_totals;
  double *piece_sums;
} SplitCsr;

// What a listed layout's kernel is given.
typedef struct {
  LocalIndex rows;
  const void *array[LAYOUT_ARRAYS];
  const LocalIndex *block_order; // see layout/strips.h; NULL for the order of the rows
} DeviceArrays;

// A product writes y in these passes: the listed layout or the library, then the rows and the piece
// totals of `csr`, and of `crowded`.
enum { PASS_LISTED, PASS_CSR, PASS_CROWDED = PASS_CSR + 2, PASSES = PASS_CROWDED + 2 };

// Allocations in a back end's memory that are released together.
typedef struct {
  const Backend *backend;
  void *list[40];
  int count;
} Allocations;

typedef struct {
  Allocations owned; // beside the layout's arrays
  Layout layout;
  double cache_bytes; // the device's last level
  int listed;         // its place in DEVICE_LAYOUT_LIST, or -1
  DeviceArrays arrays;
  bool gathers;          // the arrays are those of layout/offsets_terms.h
  SplitCsr csr, crowded; // the first is the block itself, or else what its layout left over
  const RowSet *unfinished[PASSES]; // for each one's RowOutput
} DeviceLayout;

typedef struct {
  Allocations owned;
  SplitCsr csr;
  const RowSet *long_rows; // those that only the pieces' totals finish; NULL if there are none
} DeviceOffDiagonal;

// A Backend's layout_for. The baseline tier is the library's CSR.
const LayoutKind *device_layout_for(Format format, Tier tier, const LayoutKind *library_csr);
// The layout_for of CUDA, if its cuSPARSE has sliced ELLPACK, and of HIP.
const LayoutKind *cuda_layout_for(Format format, Tier tier);
const LayoutKind *hip_layout_for(Format format, Tier tier);
// Takes over the layout.
DeviceLayout device_layout_create(const Backend *backend, Layout *layout, double cache_bytes);
void device_layout_destroy(DeviceLayout *device);
// Takes over the off-diagonal block.
DeviceOffDiagonal device_off_diagonal_create(const Backend *backend, OffDiagonal *off_diagonal);
void device_off_diagonal_destroy(DeviceOffDiagonal *device);

typedef struct {
  void (*listed)(const DeviceLayout *device, const ProductCall *call); // never adds
  void (*rows)(const DeviceCsr *csr, const ProductCall *call);
} ProductLoops;

void device_layout_multiply(const DeviceLayout *device, const ProductLoops *loops,
                            const ProductCall *call);
void device_off_diagonal_multiply_add(const DeviceOffDiagonal *device, const ProductLoops *loops,
                                      const ProductCall *call);
