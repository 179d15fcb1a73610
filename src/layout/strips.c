// Finds a stencil's planes from its offsets, and orders the thread blocks by strip; see strips.h.
#include "layout/strips.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>

// One plane of a strip takes a sixth of the cache. The rest is for the thread blocks in flight.
enum { CACHE_SHARE = 6 };
enum { SAMPLED_SLICES = 1024 };

// The commonest value in a sorted list, if it occurs more than `least` times; otherwise 0.
static LocalIndex commonest(const LocalIndex *list, int count, int least) {
  LocalIndex found = 0;
  int most = least;

  int first = 0;
  while (first < count) {
    int end = first;
    while (end < count && list[end] == list[first]) end++;
    if (end - first > most) {
      most = end - first;
      found = list[first];
    }
    first = end;
  }
  return found;
}

// A plane's rows: the commonest offset beyond `near`, if over a quarter of the slices have it.
static LocalIndex find_plane(const Offsets *offsets, int64_t near) {
  LocalIndex *far = ALLOCATE(LocalIndex, SAMPLED_SLICES * MOST_DIAGONALS);
  int count = 0;
  for (uint64_t sample = 1; sample <= SAMPLED_SLICES; sample++) {
    const uint64_t slice = mix64(sample) % (uint64_t)offsets->slices;
    for (int64_t k = offsets->start[slice]; k < offsets->start[slice + 1]; k++)
      if (offsets->offset[k] > near) far[count++] = offsets->offset[k];
  }

  qsort(far, (size_t)count, sizeof *far, ascending_int32);
  const LocalIndex plane_rows = commonest(far, count, SAMPLED_SLICES / 4);
  memory_release(far);
  return plane_rows;
}

static int64_t strip_of(int64_t thread_block, int64_t plane_rows, int64_t strips) {
  const int64_t row_in_plane = thread_block * THREAD_BLOCK_ROWS % plane_rows;
  return row_in_plane * strips / plane_rows;
}

LocalIndex *strips_order(const Offsets *offsets, double cache_bytes) {
  if (!offsets->upper_only || offsets->rows == 0 || cache_bytes == 0) return NULL;

  const double row_values = (double)offsets->start[offsets->slices] / offsets->slices;
  const double row_bytes = sizeof(double) * (row_values + 2); // with its x and y
  const int64_t strip_rows =
      max64((int64_t)(cache_bytes / CACHE_SHARE / row_bytes), THREAD_BLOCK_ROWS);
  const int64_t plane_rows = find_plane(offsets, strip_rows);
  if (plane_rows == 0) return NULL;

  // A counting sort of the thread blocks by strip.
  const int64_t strips = ceil_div(plane_rows, strip_rows);
  const int64_t thread_blocks = ceil_div(offsets->rows, THREAD_BLOCK_ROWS);
  LocalIndex *next = ALLOCATE(LocalIndex, strips + 1);
  for (LocalIndex i = 0; i < thread_blocks; i++) next[strip_of(i, plane_rows, strips) + 1]++;
  for (int64_t strip = 0; strip < strips; strip++) next[strip + 1] += next[strip];

  LocalIndex *order = ALLOCATE(LocalIndex, thread_blocks);
  for (LocalIndex i = 0; i < thread_blocks; i++) {
    const int64_t strip = strip_of(i, plane_rows, strips);
    order[next[strip]++] = i;
  }
  memory_release(next);
  return order;
}
