#include "layout/offsets_terms.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MIRRORS = 1024, REMEMBERED_LISTS = 1 << 16 };

// For each slice, the negative offsets at which mirror images fall on it, ascending.
typedef struct {
  int64_t *start, *count;
  LocalIndex *offset;
} Mirrors;

// Counts the mirror images of each slice and, once there is room, lists them.
static void deal_mirrors(const Offsets *offsets, Mirrors *mirrors) {
  for (LocalIndex slice = 0; slice < offsets->slices && offsets->upper_only; slice++)
    for (int64_t k = offsets->start[slice]; k < offsets->start[slice + 1]; k++) {
      const LocalIndex offset = offsets->offset[k];
      const int64_t last = min64(slice + ceil_div(offset, SLICE_ROWS), offsets->slices - 1);
      for (int64_t target = slice + offset / SLICE_ROWS; offset && target <= last; target++) {
        const int64_t at = mirrors->start[target] + mirrors->count[target]++;
        if (mirrors->offset) mirrors->offset[at] = -offset;
      }
    }
}

static int64_t sort_distinct(LocalIndex *list, int64_t count) {
  qsort(list, (size_t)count, sizeof *list, ascending_int32);
  int64_t kept = 0;
  for (int64_t i = 0; i < count; i++)
    if (kept == 0 || list[i] != list[kept - 1]) list[kept++] = list[i];
  return kept;
}

static Mirrors find_mirrors(const Offsets *offsets) {
  const LocalIndex slices = offsets->slices;
  Mirrors mirrors = {ALLOCATE(int64_t, slices + 1), ALLOCATE(int64_t, slices), NULL};
  deal_mirrors(offsets, &mirrors);
  for (LocalIndex slice = 0; slice < slices; slice++) {
    mirrors.start[slice + 1] = mirrors.start[slice] + mirrors.count[slice];
    mirrors.count[slice] = 0;
  }
  mirrors.offset = ALLOCATE(LocalIndex, mirrors.start[slices]);
  deal_mirrors(offsets, &mirrors);
#pragma omp parallel for schedule(static)
  for (LocalIndex slice = 0; slice < slices; slice++)
    mirrors.count[slice] =
        sort_distinct(mirrors.offset + mirrors.start[slice], mirrors.count[slice]);
  return mirrors;
}

// The stored diagonal that holds the mirror image of an entry below the main one, or -1.
static int64_t mirrored_diagonal(const Offsets *offsets, int64_t row, LocalIndex offset) {
  if (row + offset < 0) return -1;
  const int64_t *start = offsets->start + (row + offset) / SLICE_ROWS;
  const LocalIndex *found = bsearch(&(LocalIndex){-offset}, offsets->offset + start[0],
                                    (size_t)(start[1] - start[0]), sizeof offset, ascending_int32);
  return found ? found - offsets->offset : -1;
}

static MirrorTerm locate_mirror(const Offsets *offsets, LocalIndex slice, LocalIndex offset) {
  const int64_t first_row = (int64_t)slice * SLICE_ROWS, own = offsets->start[slice];
  const int64_t low = mirrored_diagonal(offsets, first_row, offset);
  const int64_t high = mirrored_diagonal(offsets, first_row + SLICE_ROWS - 1, offset);
  const int shift = offset & (SLICE_ROWS - 1), split = SLICE_ROWS - shift;
  return (MirrorTerm){offset, split, low < 0 ? 0 : (int32_t)((low - own) * SLICE_ROWS + shift),
                      high < 0 || shift == 0 ? 0 : (int32_t)((high - own) * SLICE_ROWS - split)};
}

static bool is_crowded(const Offsets *offsets, const Mirrors *mirrors, LocalIndex slice) {
  if (mirrors->count[slice] == 0) return false;
  const int64_t farthest_row = (int64_t)slice * SLICE_ROWS + mirrors->offset[mirrors->start[slice]];
  const int64_t back = offsets->start[slice] - offsets->start[max64(farthest_row, 0) / SLICE_ROWS];
  return mirrors->count[slice] > MOST_MIRRORS || (back + 1) * SLICE_ROWS > offsets->reach;
}

// Returns how many entries a row of a crowded slice has; stores them too if there are arrays.
static int64_t take_crowded_row(const Offsets *offsets, const Mirrors *mirrors,
                                const double *stored, LocalIndex row, LocalIndex *column,
                                double *value) {
  const LocalIndex slice = row / SLICE_ROWS;
  int64_t length = 0;
  if (!is_crowded(offsets, mirrors, slice)) return 0;
  for (int64_t i = 0; i < mirrors->count[slice]; i++) {
    const LocalIndex offset = mirrors->offset[mirrors->start[slice] + i];
    const int64_t k = mirrored_diagonal(offsets, row, offset);
    const double found = k < 0 ? 0 : stored[k * SLICE_ROWS + (row + offset) % SLICE_ROWS];
    if (found == 0) continue;
    if (column) column[length] = row + offset;
    if (value) value[length] = found;
    length++;
  }
  return length;
}

static Csr take_crowded(const Offsets *offsets, const Mirrors *mirrors) {
  bool any = false;
  for (LocalIndex slice = 0; slice < offsets->slices; slice++)
    any |= is_crowded(offsets, mirrors, slice);
  if (!any) return (Csr){0};
  const double *stored = offsets->values(offsets->context);
  const LocalIndex rows = offsets->rows;
  int64_t *lengths = ALLOCATE(int64_t, rows + 1);
  for (LocalIndex row = 0; row < rows; row++)
    lengths[row + 1] = take_crowded_row(offsets, mirrors, stored, row, NULL, NULL);
  Csr csr = csr_from_lengths(lengths, rows);
  for (LocalIndex i = 0; i < csr.stored_rows; i++)
    take_crowded_row(offsets, mirrors, stored, csr.row[i], csr.column + csr.start[i],
                     csr.value + csr.start[i]);
  return csr;
}

// Keeps the batches just written past the end, unless the same were kept before.
static int32_t share_batches(TermLists *gather, int32_t *remembered, int count) {
  TermBatch *fresh = gather->batch + gather->batch_count;
  const size_t bytes = sizeof *fresh * (size_t)count;
  int32_t *earlier = &remembered[fingerprint_add(0, fresh, bytes) % REMEMBERED_LISTS];
  if (*earlier + count <= gather->batch_count &&
      memcmp(gather->batch + *earlier, fresh, bytes) == 0) {
    memset(fresh, 0, bytes);
    return *earlier;
  }
  *earlier = (int32_t)gather->batch_count;
  gather->batch_count += count;
  return *earlier;
}

static SliceTerms measure_slice(const Offsets *offsets, const Mirrors *mirrors, LocalIndex slice) {
  const int64_t first = offsets->start[slice];
  const int64_t images = is_crowded(offsets, mirrors, slice) ? 0 : mirrors->count[slice];
  return (SliceTerms){first * SLICE_ROWS,
                      .diagonals = (uint16_t)(offsets->start[slice + 1] - first),
                      .mirrors = (uint16_t)(images ? images + 1 : 0)};
}

static int batches_of(const SliceTerms *slice) {
  return (int)ceil_div(max64(max64(slice->diagonals, slice->mirrors), 1), OFFSETS_BATCH);
}

TermLists term_lists_build(const Offsets *offsets, Csr *crowded) {
  Mirrors mirrors = find_mirrors(offsets);
  *crowded = take_crowded(offsets, &mirrors);
  TermLists gather = {.slice = ALLOCATE(SliceTerms, offsets->slices)};
  int64_t most_batches = 0;
  for (LocalIndex index = 0; index < offsets->slices; index++) {
    gather.slice[index] = measure_slice(offsets, &mirrors, index);
    most_batches += batches_of(&gather.slice[index]);
  }
  gather.batch = ALLOCATE(TermBatch, most_batches); // only the pages used are ever touched
  int32_t *remembered = ALLOCATE(int32_t, REMEMBERED_LISTS);
  for (LocalIndex index = 0; index < offsets->slices; index++) {
    SliceTerms *slice = &gather.slice[index];
    TermBatch *batch = gather.batch + gather.batch_count;
    const LocalIndex *own = offsets->offset + offsets->start[index];
    const LocalIndex *images = mirrors.offset + mirrors.start[index];
    for (int k = 0; k < slice->diagonals; k++)
      batch[k / OFFSETS_BATCH].offset[k % OFFSETS_BATCH] = own[k];
    for (int k = 1; k < slice->mirrors; k++)
      batch[k / OFFSETS_BATCH].mirror[k % OFFSETS_BATCH] =
          locate_mirror(offsets, index, images[slice->mirrors - 1 - k]);
    slice->first_batch = share_batches(&gather, remembered, batches_of(slice));
  }
  RELEASE(remembered, mirrors.start, mirrors.count, mirrors.offset);
  return gather;
}
