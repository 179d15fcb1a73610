// Works out each slice's terms: its stored diagonals, and the mirror images that fall on it.
#include "layout/offsets_terms.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>
#include <string.h>

// More mirror images than this would keep a slice's threads long after the others have finished.
enum { MOST_MIRRORS = 1024 };
// The slots of the hash table through which slices find an earlier list that equals theirs.
enum { REMEMBERED_LISTS = 1 << 16 };
enum { NO_DIAGONAL = -1 };

// For each slice, the negative offsets at which mirror images fall on it, ascending.
typedef struct {
  int64_t *start;
  int64_t *count;
  LocalIndex *offset;
} Mirrors;

// Counts the mirror images of each slice and, once there is room, lists them.
static void deal_mirrors(const Offsets *offsets, Mirrors *mirrors) {
  if (!offsets->upper_only) return;

  for (LocalIndex slice = 0; slice < offsets->slices; slice++) {
    for (int64_t k = offsets->start[slice]; k < offsets->start[slice + 1]; k++) {
      const LocalIndex offset = offsets->offset[k];
      if (offset == 0) continue;

      // The image falls on two slices, unless the offset is a whole number of them.
      const int64_t first = slice + offset / SLICE_ROWS;
      const int64_t last = min64(slice + ceil_div(offset, SLICE_ROWS), offsets->slices - 1);
      for (int64_t target = first; target <= last; target++) {
        const int64_t at = mirrors->start[target] + mirrors->count[target];
        if (mirrors->offset) mirrors->offset[at] = -offset;
        mirrors->count[target]++;
      }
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
  Mirrors mirrors = {.start = ALLOCATE(int64_t, slices + 1), .count = ALLOCATE(int64_t, slices)};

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

// The stored diagonal that holds the mirror image of an entry below the main one, or NO_DIAGONAL.
static int64_t mirrored_diagonal(const Offsets *offsets, int64_t row, LocalIndex offset) {
  const int64_t column = row + offset;
  if (column < 0) return NO_DIAGONAL;

  const int64_t slice = column / SLICE_ROWS;
  const LocalIndex *stored = offsets->offset + offsets->start[slice];
  const size_t count = (size_t)(offsets->start[slice + 1] - offsets->start[slice]);

  const LocalIndex wanted = -offset;
  const LocalIndex *found = bsearch(&wanted, stored, count, sizeof wanted, ascending_int32);
  return found ? found - offsets->offset : NO_DIAGONAL;
}

static MirrorTerm locate_mirror(const Offsets *offsets, LocalIndex slice, LocalIndex offset) {
  const int64_t first_row = (int64_t)slice * SLICE_ROWS;
  const int64_t own = offsets->start[slice];
  const int64_t low = mirrored_diagonal(offsets, first_row, offset);
  const int64_t high = mirrored_diagonal(offsets, first_row + SLICE_ROWS - 1, offset);

  // The lane that holds the image of the first row's entry: a remainder that is never negative.
  const int shift = offset & (SLICE_ROWS - 1);
  MirrorTerm term = {.offset = offset, .split = SLICE_ROWS - shift};
  if (low != NO_DIAGONAL) term.low = (int32_t)((low - own) * SLICE_ROWS + shift);
  if (high != NO_DIAGONAL && shift != 0)
    term.high = (int32_t)((high - own) * SLICE_ROWS - term.split);
  return term;
}

// Whether a slice's mirror images are too many, or their values lie too far back, to be its terms.
static bool is_crowded(const Offsets *offsets, const Mirrors *mirrors, LocalIndex slice) {
  if (mirrors->count[slice] == 0) return false;
  if (mirrors->count[slice] > MOST_MIRRORS) return true;

  const int64_t farthest_row = (int64_t)slice * SLICE_ROWS + mirrors->offset[mirrors->start[slice]];
  const int64_t farthest_slice = max64(farthest_row, 0) / SLICE_ROWS;
  const int64_t diagonals_back = offsets->start[slice] - offsets->start[farthest_slice];
  return (diagonals_back + 1) * SLICE_ROWS > offsets->reach;
}

// Returns how many entries a row of a crowded slice has; stores them too if there are arrays.
static int64_t take_crowded_row(const Offsets *offsets, const Mirrors *mirrors,
                                const double *stored, LocalIndex row, LocalIndex *column,
                                double *value) {
  const LocalIndex slice = row / SLICE_ROWS;
  if (!is_crowded(offsets, mirrors, slice)) return 0;

  int64_t length = 0;
  for (int64_t i = 0; i < mirrors->count[slice]; i++) {
    const LocalIndex offset = mirrors->offset[mirrors->start[slice] + i];
    const int64_t k = mirrored_diagonal(offsets, row, offset);
    if (k == NO_DIAGONAL) continue;

    const double found = stored[k * SLICE_ROWS + (row + offset) % SLICE_ROWS];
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
    if (is_crowded(offsets, mirrors, slice)) any = true;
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

// Keeps the batches just written past the end, unless the same were kept before. Returns where
// they are.
static int32_t share_batches(TermLists *lists, int32_t *remembered, int count) {
  TermBatch *fresh = lists->batch + lists->batch_count;
  const size_t bytes = sizeof *fresh * (size_t)count;
  int32_t *earlier = &remembered[fingerprint_add(0, fresh, bytes) % REMEMBERED_LISTS];

  const bool is_among_kept = *earlier + count <= lists->batch_count;
  if (is_among_kept && memcmp(lists->batch + *earlier, fresh, bytes) == 0) {
    memset(fresh, 0, bytes);
    return *earlier;
  }

  *earlier = (int32_t)lists->batch_count;
  lists->batch_count += count;
  return *earlier;
}

static SliceTerms measure_slice(const Offsets *offsets, const Mirrors *mirrors, LocalIndex slice) {
  const int64_t first = offsets->start[slice];
  const int64_t images = is_crowded(offsets, mirrors, slice) ? 0 : mirrors->count[slice];

  SliceTerms terms = {.first_value = first * SLICE_ROWS,
                      .diagonals = (uint16_t)(offsets->start[slice + 1] - first)};
  if (images > 0) terms.mirrors = (uint16_t)(images + 1); // with the main diagonal's empty one
  return terms;
}

static int batches_of(const SliceTerms *slice) {
  const int64_t terms = max64(slice->diagonals, slice->mirrors);
  return (int)ceil_div(max64(terms, 1), OFFSETS_BATCH);
}

static void write_batches(const Offsets *offsets, const Mirrors *mirrors, LocalIndex index,
                          const SliceTerms *slice, TermBatch *batch) {
  const LocalIndex *own = offsets->offset + offsets->start[index];
  for (int k = 0; k < slice->diagonals; k++)
    batch[k / OFFSETS_BATCH].offset[k % OFFSETS_BATCH] = own[k];

  // The images are listed farthest first, and wanted nearest first.
  const LocalIndex *images = mirrors->offset + mirrors->start[index];
  for (int k = 1; k < slice->mirrors; k++)
    batch[k / OFFSETS_BATCH].mirror[k % OFFSETS_BATCH] =
        locate_mirror(offsets, index, images[slice->mirrors - 1 - k]);
}

TermLists term_lists_build(const Offsets *offsets, Csr *crowded) {
  Mirrors mirrors = find_mirrors(offsets);
  *crowded = take_crowded(offsets, &mirrors);

  TermLists lists = {.slice = ALLOCATE(SliceTerms, offsets->slices)};
  int64_t most_batches = 0;
  for (LocalIndex index = 0; index < offsets->slices; index++) {
    lists.slice[index] = measure_slice(offsets, &mirrors, index);
    most_batches += batches_of(&lists.slice[index]);
  }

  lists.batch = ALLOCATE(TermBatch, most_batches); // only the pages used are ever touched
  int32_t *remembered = ALLOCATE(int32_t, REMEMBERED_LISTS);
  for (LocalIndex index = 0; index < offsets->slices; index++) {
    SliceTerms *slice = &lists.slice[index];
    write_batches(offsets, &mirrors, index, slice, lists.batch + lists.batch_count);
    slice->first_batch = share_batches(&lists, remembered, batches_of(slice));
  }

  RELEASE(remembered, mirrors.start, mirrors.count, mirrors.offset);
  return lists;
}
