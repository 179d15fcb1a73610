// Diagonals as a device reads them: one thread sums all of one row, so that nothing is
// scattered and the order of addition is fixed. The host works out where each term's factors lie.
// Slices with the same terms share one list, which therefore stays in cache; the coefficients
// themselves are never shared.
#pragma once

#include "layout/offsets_device.h"

// For the kernels, these take the places of the slices' starts and offsets.
enum { OFFSETS_SLICE_TERMS = OFFSETS_START, OFFSETS_TERM_BATCHES = OFFSETS_OFFSET };

// The mirror image of a stored diagonal straddles two slices. Lane l takes the value at l + low or,
// from lane `split` on, at l + high, counted from its own slice's first value. Zero means none.
typedef struct __attribute__((aligned(16))) {
  LocalIndex offset;
  int32_t split, low, high;
} MirrorTerm;

// Mirror images come nearest first, after an empty one for the main diagonal. In a stencil each
// then shares a batch with its original, and is read just after an earlier thread block brought
// that in. Places beyond a slice's last term hold zeros, and every slice has a batch.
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
