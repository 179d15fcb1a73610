// What -permute and -partition metis have gained or lost.
#pragma once

#include "options/options.h"
#include "problem/row_source.h"

// How good an order of the rows is.
typedef struct {
  int64_t halo_bytes;   // that all ranks receive for a product
  double mean_distance; // of an entry of the diagonal blocks from the diagonal, in rows
} Locality;

typedef struct {
  Locality before, after;
  int64_t dense_rows; // that were set aside
} Renumbering;

// Collective over the team.
Locality locality_of(const RowSource *source, GlobalIndex all_rows);

// Warns if the file's own order was the better.
void renumbering_warn(const Renumbering *renumbering, const Options *options);
