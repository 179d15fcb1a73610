// The layout seam. A layout is a few arrays and one function that turns a chunk of rows into its
// part of them. The function sees only the assembled coefficients, and keeps each in FP64.
//
// It is called twice for each chunk. In the survey it only says how much it takes; that predicts
// its bytes and places every chunk. Then it fills what it takes.
#pragma once

#include "options/choices.h"
#include "problem/split_rows.h"

enum { LAYOUT_ARRAYS = 7, MOST_CHUNK_ROWS = 16384 };

typedef struct {
  int64_t array[LAYOUT_ARRAYS]; // elements
  int64_t rest_rows, rest_entries;
  int64_t mirrored_rows; // of the rest together with its mirror image
} LayoutCounts;

typedef struct LayoutKind LayoutKind;

typedef struct {
  const LayoutKind *kind;
  LayoutCounts at; // the index that the next element will have in the whole array
  double penalty;  // a layout may add what it costs beyond reading its bytes, in bytes
  int threads;     // that will share the product, in a survey
  bool filling;
  char *next[LAYOUT_ARRAYS];
  const Csr *rest;
  LocalIndex after_last_rest_row, after_recent_row[1021];
} Writer;

// Room for the next `count` elements of an array, all to be written; NULL in a survey.
void *writer_take(Writer *writer, int array, int64_t count);
// Leaves an entry that fits badly to a CSR remainder. Rows must come in order.
void writer_leave(Writer *writer, LocalIndex row, LocalIndex column, double value);

struct LayoutKind {
  Format format;
  void (*lay_out)(const Chunk *chunk, Writer *writer);
  int element_bytes[LAYOUT_ARRAYS];
  LocalIndex chunk_rows; // a multiple of UNIT_ROWS, up to MOST_CHUNK_ROWS
  // For symmetric blocks only. Chunks hold the upper triangle, and each entry stands for its mirror
  // image too.
  bool half_stored;
  // -format auto tries the layout only if nothing has come below this many bytes a nonzero; with 0,
  // never.
  double least_bytes;
  bool starts_with_diagonal; // array 0 is the main diagonal, so Jacobi need not read another
  bool for_library;          // a vendor's library multiplies by it, so nothing may be left over
  const LayoutKind *by_block_size; // if set, take its place for 1, 2 and more unknowns a node
  const LayoutKind *wide; // takes its place if an array reaches -wide_indices_from elements
};

// The diagonal block, in the form that the kernels read.
typedef struct {
  const LayoutKind *kind;
  DiagonalFacts facts;
  LocalIndex chunks;
  void *array[LAYOUT_ARRAYS]; // in the back end's memory
  LayoutCounts *before;       // on the host: where each chunk starts, and then the totals
  Csr rest;                   // on the host: the entries left over, both triangles of them
  // On the host; see SplitRows. `coupled` is NULL if no row is.
  RowSet *coupled;
  Readers *readers;
} Layout;

// Even an empty block has one chunk.
static inline LocalIndex chunk_count(const LayoutKind *kind, LocalIndex rows) {
  return (LocalIndex)max64(ceil_div(rows, kind->chunk_rows), 1);
}

static inline bool chunk_is_last(const Chunk *chunk) {
  return chunk->first_row + chunk->rows.stored_rows == chunk->facts->rows;
}

double counts_array_bytes(const LayoutKind *kind, const LayoutCounts *counts);
double counts_rest_bytes(const LayoutKind *kind, const LayoutCounts *counts);
size_t layout_array_bytes(const Layout *layout, int array);
double layout_bytes(const Layout *layout);
// All but the arrays, which are in a back end's memory.
void layout_release_rest(Layout *layout);
