// CSR in a device's memory. A few neighbouring threads, the row's lanes, share each row. A very
// long row would keep its lanes busy long after all others had finished, so it is cut into pieces.
#pragma once

#include "backend/device/allocations.h"
#include "problem/csr.h"

// A row's lanes exchange their sums within a warp, and the narrowest warp has 32 threads.
enum { MOST_ROW_LANES = 32 };
// How many entries a lane loads before it uses the first.
enum { CSR_BATCH = 7 };

// What the CSR loop is given.
typedef struct {
  LocalIndex stored_rows;
  int lanes;             // threads per row, a power of two
  int64_t longest;       // a longer row counts as empty, because it was cut into pieces
  const LocalIndex *row; // which row each stored row is; NULL if all are stored
  const LocalIndex *column;
  const int64_t *start; // each stored row's first entry
  const int64_t *end;   // and the one after its last
  const double *value;
} DeviceCsr;

// One loop serves all three steps of the product:
//   y          = rows x                    for the rows that are not cut
//   piece_sums = pieces x                  each piece as if it were a row
//   y         += piece_totals piece_sums   a matrix of ones, which adds up each row's pieces
typedef struct {
  DeviceCsr rows;
  DeviceCsr pieces; // has the same columns and values as `rows`
  DeviceCsr piece_totals;
  double *piece_sums;
} SplitCsr;

// Takes over a matrix that is on the host.
SplitCsr split_csr_adopt(Allocations *owned, Csr on_host);
// Refers to a matrix that is on the device already, and stores all its rows.
SplitCsr split_csr_in_place(Allocations *owned, Csr on_device, int64_t entries,
                            int64_t longest_row);

// A back end's loop over the rows of a DeviceCsr.
typedef void CsrLoopFunction(const DeviceCsr *csr, const ProductCall *call);

// `rows_call` is for the rows that are not cut, and `totals_call` for the others.
void split_csr_multiply(const SplitCsr *csr, CsrLoopFunction *loop, ProductCall rows_call,
                        ProductCall totals_call);

// Adds the rows that `csr` lists to a set on the host.
void device_csr_mark_rows(const Backend *backend, const DeviceCsr *csr, RowSet *set);
