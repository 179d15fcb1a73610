// Diagonals as a device reads them: one thread sums all of one row, so that nothing is
// scattered and the order of addition is fixed. The host works out where each term's factors lie.
// Slices with the same terms share one list, which therefore stays in cache; the coefficients
// themselves are never shared.
#pragma once

#include "layout/offsets_device.h"

// The kernels need neither the layout's array of starts nor that of offsets. So on the device those
// two places in its table of arrays hold the SliceTerms and the TermBatches instead.
enum { OFFSETS_SLICE_TERMS = OFFSETS_START, OFFSETS_TERM_BATCHES = OFFSETS_OFFSET };

// A diagonal below the main one, which a half-stored matrix does not store. A row finds its entry
// A[row, row + offset] as the mirror image, A[row + offset, row]. Those earlier rows may straddle
// two slices, so the slice's row number l (its lane) reads:
//
//   values[first_value + l + low]    if l < split
//   values[first_value + l + high]   otherwise
typedef struct __attribute__((aligned(16))) {
  LocalIndex offset; // column - row, which is negative
  int32_t split;
  int32_t low, high; // 0 if those lanes have no such entry
} MirrorTerm;

// The terms that a thread loads at once. Places beyond a slice's last term hold zeros, and every
// slice has at least one batch.
//
// A half-stored stencil's offsets run 0, +a, +b, and its mirror terms run none, -a, -b and so on.
// So each mirror term shares a batch with its original, and reads values just after an earlier
// thread block has brought them into cache.
typedef struct __attribute__((aligned(16))) {
  LocalIndex offset[OFFSETS_BATCH];
  MirrorTerm mirror[OFFSETS_BATCH];
} TermBatch;

typedef struct __attribute__((aligned(16))) {
  int64_t first_value;
  int32_t first_batch;
  uint16_t diagonals, mirrors;
} SliceTerms;

typedef struct {
  SliceTerms *slice;
  TermBatch *batch;
  int64_t batch_count;
} TermLists;

// A layout's pattern, on the host.
typedef struct {
  bool upper_only;
  LocalIndex rows, slices;
  const int64_t *start;
  const LocalIndex *offset;
  int64_t reach; // how many values back a mirror image may lie; at most INT32_MAX
  const double *(*values)(void *context); // fetches them; needed only for crowded rows
  void *context;
} Offsets;

// A slice's mirror images go to `crowded` instead if they are out of reach, or if a dense row draws
// too many for one thread.
TermLists term_lists_build(const Offsets *offsets, Csr *crowded);
