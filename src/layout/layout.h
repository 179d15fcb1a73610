// The layout seam. A layout is a few arrays and one function that turns a chunk of rows into its
// part of them. The function sees only the assembled coefficients, and keeps each in FP64.
//
// It is called twice for each chunk. In the survey it only says how much it takes; that predicts
// its bytes and places every chunk. Then it fills what it takes.
#pragma once

#include "options/choices.h"
#include "problem/split_rows.h"

enum { LAYOUT_ARRAYS = 7, MOST_CHUNK_ROWS = 16384 };

// How much some chunks take. The rest, or remainder, is the entries that the layout leaves to CSR.
typedef struct {
  int64_t array[LAYOUT_ARRAYS]; // elements
  int64_t rest_rows, rest_entries;
  int64_t mirrored_rows; // of the rest together with its mirror image
} LayoutCounts;

typedef struct LayoutKind LayoutKind;

// A prime, so that the rows of a grid's strides do not fall on one slot.
enum { RECENT_ROW_SLOTS = 1021 };

// Through which a layout takes room in its arrays.
typedef struct {
  const LayoutKind *kind;
  LayoutCounts at; // the index that the next element will have in the whole array
  double penalty;  // a layout may add what it costs beyond reading its bytes, in bytes
  int threads;     // that will share the product, in a survey
  bool filling;    // false in a survey
  char *next[LAYOUT_ARRAYS];
  const Csr *rest;
  // Rows of the remainder, each plus 1 so that 0 means none.
  LocalIndex after_last_rest_row;
  LocalIndex after_recent_row[RECENT_ROW_SLOTS];
} Writer;

// Room for the next `count` elements of an array, all to be written; NULL in a survey.
void *writer_take(Writer *writer, int array, int64_t count);
// The same for an array of doubles, which are set to zero.
double *writer_take_zeros(Writer *writer, int array, int64_t count);
// Leaves an entry that fits badly to a CSR remainder. Rows must come in order.
void writer_leave(Writer *writer, LocalIndex row, LocalIndex column, double value);

struct LayoutKind {
  Format format;
  void (*lay_out)(const Chunk *chunk, Writer *writer);
  int element_bytes[LAYOUT_ARRAYS]; // 0 beyond its last array
  LocalIndex chunk_rows;            // a multiple of UNIT_ROWS, up to MOST_CHUNK_ROWS

  // For a symmetric diagonal block only. Chunks hold the upper triangle, and each entry stands for
  // its mirror image too.
  bool half_stored;
  // -format auto tries the layout only if nothing has come below this many bytes per nonzero; with
  // 0, never.
  double least_bytes;
  bool starts_with_diagonal; // array 0 is the main diagonal, so Jacobi need not read another
  bool with_chains;     // the off-diagonal block beside it keeps its chains as such; see chains.h
  bool for_library;     // a vendor's library multiplies by it, so nothing may be left over
  bool surveys_pattern; // its survey uses no value, so none is copied for it

  // If set, the kinds that take its place for block sizes 1 to LARGEST_BLOCK_SIZE.
  const LayoutKind *by_block_size;
  const LayoutKind *wide; // takes its place if an array reaches -wide_indices_from elements
};

// Sets element `at` of what was taken from an array of 32-bit or 64-bit indices.
static inline void writer_put_index(const Writer *writer, int array, void *taken, int64_t at,
                                    int64_t index) {
  if (writer->kind->element_bytes[array] == sizeof(int64_t))
    ((int64_t *)taken)[at] = index;
  else
    ((int32_t *)taken)[at] = (int32_t)index;
}

// Takes one element of such an array, and sets it in a filling.
static inline void writer_append_index(Writer *writer, int array, int64_t index) {
  void *taken = writer_take(writer, array, 1);
  if (taken) writer_put_index(writer, array, taken, 0, index);
}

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

// Even an empty diagonal block has one chunk.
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
