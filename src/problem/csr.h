// Compressed sparse rows. Offsets are always 64-bit, so one rank may hold over 2^31 nonzeros.
#pragma once

#include "base/types.h"

typedef struct {
  LocalIndex stored_rows;
  LocalIndex *row;    // which row each stored row is, ascending; NULL when all rows are stored
  int64_t *start;     // stored_rows + 1 offsets
  LocalIndex *column; // ascending in each row of a diagonal block
  double *value;
} Csr;

enum {
  CSR_ENTRY_BYTES = sizeof(double) + sizeof(LocalIndex),      // its value and column
  CSR_LISTED_ROW_BYTES = sizeof(LocalIndex) + sizeof(int64_t) // its number and start
};

// While rows are copied to another form, their old values are given back this often, to keep the
// peak low.
enum { DISCARD_EVERY_ROWS = 4096 };

static inline double csr_listed_bytes(double rows, double entries) {
  return (double)CSR_LISTED_ROW_BYTES * rows + (double)CSR_ENTRY_BYTES * entries;
}

static inline int64_t csr_row_length(const Csr *csr, LocalIndex stored_row) {
  return csr->start[stored_row + 1] - csr->start[stored_row];
}

static inline int64_t csr_nonzeros(const Csr *csr) {
  return csr->start ? csr->start[csr->stored_rows] - csr->start[0] : 0;
}

// `lengths` holds row i's length at i + 1 and is consumed. Only nonempty rows are stored.
// Columns and values are left for the caller to fill.
Csr csr_from_lengths(int64_t *lengths, LocalIndex rows);
// Room for so many listed rows and entries, for the caller to fill.
Csr csr_create_listed(LocalIndex stored_rows, int64_t entries);
// Copies a stored row to the end of other listed rows, which must have room for it.
void csr_append_row(Csr *to, const Csr *from, LocalIndex stored_row);
// Turns the listed rows of an upper triangle into those of the whole symmetric matrix.
void csr_add_mirror_images(Csr *upper, LocalIndex rows);
// The first stored row that is `row` or later.
LocalIndex csr_find_row(const Csr *csr, LocalIndex row);
double csr_bytes(const Csr *csr);
void csr_destroy(Csr *csr);
