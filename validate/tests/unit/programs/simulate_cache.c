// Counts the bytes that the half-stored product moves between a device's memory and its cache, for
// the 27-point stencil, from the layout and the order of blocks that a device would get.
// Usage: simulate_cache NX NY NZ CACHE_BYTES RESIDENT_BLOCKS
// Prints bytes a row: the least possible, with the blocks in the order of the rows, and in strips.
#include "base/memory.h"
#include "layout/strips.h"
#include "problem/stencil.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const LayoutKind device_symmetric_layout;

enum { LINE_BYTES = 128, WAYS = 16, MOST_STEPS = 2 };
enum { VALUES = 1, X, Y, SLICES, BATCHES };

// Each set holds its lines from the last used to the next to go.
typedef struct {
  uint32_t (*set)[WAYS];
  uint64_t sets;
  double misses;
} Cache;

static void touch(Cache *cache, int array, int64_t first_byte, int64_t bytes) {
  const int64_t address = ((int64_t)array << 36) + first_byte;
  for (int64_t line = address / LINE_BYTES; line * LINE_BYTES < address + bytes; line++) {
    uint32_t *set = cache->set[(mix64((uint64_t)line) >> 32) * cache->sets >> 32];
    int way = 0;
    while (way < WAYS - 1 && set[way] != line) way++;
    cache->misses += set[way] != line;
    memmove(set + 1, set, sizeof *set * (size_t)way);
    set[0] = (uint32_t)line;
  }
}

static void touch_lanes(Cache *cache, int array, int64_t of_lane_0, int first, int end) {
  if (first < end) touch(cache, array, 8 * (of_lane_0 + first), 8L * (end - first));
}

// A step is the loads of one batch, as in terms_sum.
static void take_step(Cache *cache, const TermLists *lists, int64_t index, int step) {
  const SliceTerms *slice = &lists->slice[index];
  const int64_t at = slice->first_batch + step, row = index * SLICE_ROWS;
  const int first = step * OFFSETS_BATCH;
  if (step == 0) touch(cache, SLICES, index * (int64_t)sizeof *slice, sizeof *slice);
  if (step == MOST_STEPS - 1) touch_lanes(cache, Y, row, 0, SLICE_ROWS);
  if (first >= max64(slice->diagonals, slice->mirrors)) return;
  const TermBatch *batch = &lists->batch[at];
  touch(cache, BATCHES, at * (int64_t)sizeof *batch, sizeof *batch);
  const int64_t own = slice->first_value + (first < slice->diagonals ? first * SLICE_ROWS : 0);
  touch_lanes(cache, VALUES, own, 0, OFFSETS_BATCH * SLICE_ROWS);
  for (int j = 0; j < OFFSETS_BATCH; j++) {
    const MirrorTerm *mirror = &batch->mirror[j];
    touch_lanes(cache, VALUES, slice->first_value + mirror->low, 0, mirror->split);
    touch_lanes(cache, VALUES, slice->first_value + mirror->high, mirror->split, SLICE_ROWS);
    touch_lanes(cache, X, row + batch->offset[j], 0, SLICE_ROWS);
    touch_lanes(cache, X, row + mirror->offset, 0, SLICE_ROWS);
  }
}

// Blocks start at even intervals and take equally long over each step, `resident` of them at once.
static double bytes_moved(const Offsets *offsets, const TermLists *lists, const LocalIndex *order,
                          int64_t cache_bytes, int64_t resident) {
  const uint64_t sets = (uint64_t)cache_bytes / LINE_BYTES / WAYS;
  Cache cache = {memory_allocate(sets * sizeof *cache.set), sets, 0};
  const int64_t blocks = ceil_div(offsets->rows, THREAD_BLOCK_ROWS),
                height = THREAD_BLOCK_ROWS / SLICE_ROWS;
  for (int64_t time = 0; time < blocks + resident; time++)
    for (int step = 0; step < MOST_STEPS; step++) {
      const int64_t turn = time - resident * step / MOST_STEPS;
      if (turn < 0 || turn >= blocks) continue;
      const int64_t first = height * (order ? order[turn] : turn);
      for (int64_t slice = first; slice < min64(first + height, offsets->slices); slice++)
        take_step(&cache, lists, slice, step);
    }
  memory_release(cache.set);
  return cache.misses * LINE_BYTES;
}

// Lays the matrix out a chunk at a time, and keeps all but the values.
static Offsets find_pattern(const int64_t sides[3]) {
  const LayoutKind *kind = &device_symmetric_layout;
  const Partition partition = partition_grid(PARTITION_ROWS, sides, 1);
  RowSource *source = stencil_rows(STENCIL_27, NO_SEED, &partition, 0);
  const SplitRows blocks = {source, .diagonal = {source->rows, .symmetric = true}};
  const LocalIndex slices = (LocalIndex)ceil_div(source->rows, SLICE_ROWS);
  int64_t *start = ALLOCATE(int64_t, slices + 1);
  LocalIndex *offset = ALLOCATE(LocalIndex, 14L * slices);
  double *values = ALLOCATE(double, 2 * 14 * kind->chunk_rows);
  Writer writer = {kind, .filling = true, .next = {(char *)start, (char *)offset}};
  Chunk chunk = {0};
  for (LocalIndex index = 0; index < chunk_count(kind, source->rows); index++) {
    split_rows_read_chunk(&blocks, (Reading){kind->chunk_rows, true, false}, index, &chunk);
    writer.next[OFFSETS_VALUE] = (char *)values;
    kind->lay_out(&chunk, &writer);
  }
  return (Offsets){true, source->rows, slices, start, offset, .reach = INT32_MAX};
}

int main(int argc, char **argv) {
  int64_t given[5];
  if (argc != 1 + COUNT_OF(given)) return 2;
  for (int i = 0; i < COUNT_OF(given); i++) given[i] = strtol(argv[1 + i], NULL, 10);
  const int64_t cache_bytes = given[3], resident = given[4];
  const Offsets offsets = find_pattern(given);
  Csr crowded;
  const TermLists lists = term_lists_build(&offsets, &crowded);
  const LocalIndex *strips = strips_order(&offsets, (double)cache_bytes);
  printf("%.1f %.1f %.1f\n",
         16 + 8.0 * SLICE_ROWS * (double)offsets.start[offsets.slices] / offsets.rows,
         bytes_moved(&offsets, &lists, NULL, cache_bytes, resident) / offsets.rows,
         bytes_moved(&offsets, &lists, strips, cache_bytes, resident) / offsets.rows);
  return 0;
}
