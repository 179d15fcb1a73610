// Gathers rows into a block for as long as they have the same neighbours. Each block size is tried
// on a sample of the rows, and the best is applied to all.
#include "file/mesh_nodes.h"

#include "base/memory.h"
#include "comm/comm.h"

#include <string.h>

// Rows are unlike if one in so many of their neighbours is unshared, as are neighbouring points of
// a grid.
enum { UNLIKE_ONE_IN = 5 };

// The sample is so many stretches of consecutive rows, or all of a smaller matrix.
enum { STRETCHES = 127, STRETCH_ROWS = 32 };

// Rows are judged by this many of their entries, so that a dense one does not outweigh the sample.
enum { JUDGED_ENTRIES = 2048 };

// Blocks of single entries take 12 bytes for each, and larger ones are quicker for their bytes.
static const double MOST_BYTES_PER_NONZERO = 14;

static const GlobalIndex NO_COLUMN = INT64_MAX;

// ---- One block

// How many blocks of this width it takes to hold these rows side by side. That counts their
// neighbouring mesh nodes, whichever of a neighbour's unknowns they have entries for.
static int64_t count_neighbours(const Row *rows, int count, int width) {
  int64_t next[LARGEST_BLOCK_SIZE] = {0}; // each row's first entry that is not yet passed
  GlobalIndex passed = 0;                 // the columns before this one are done

  for (int64_t found = 0;; found++) {
    GlobalIndex least = NO_COLUMN;
    for (int r = 0; r < count; r++) {
      while (next[r] < rows[r].length && rows[r].columns[next[r]] < passed) next[r]++;
      if (next[r] < rows[r].length) least = min64(least, rows[r].columns[next[r]]);
    }
    if (least == NO_COLUMN) return found;
    passed = least + width;
  }
}

static bool have_same_columns(Row a, Row b) {
  return a.length == b.length &&
         memcmp(a.columns, b.columns, sizeof *a.columns * (size_t)a.length) == 0;
}

static bool last_is_like_others(const Row *rows, int count, int size) {
  const int64_t of_others = count_neighbours(rows, count - 1, size);
  const int64_t of_last = count_neighbours(rows + count - 1, 1, size);
  const int64_t unshared = 2 * count_neighbours(rows, count, size) - of_others - of_last;
  return UNLIKE_ONE_IN * unshared < of_others + of_last;
}

// A support leaves a row with its diagonal at most. A multiplier's one entry lies elsewhere.
static bool is_fixed(Row row, GlobalIndex number) {
  return row.length == 0 || (row.length == 1 && row.columns[0] == number);
}

// The rows that would share a row of blocks.
typedef struct {
  LocalIndex end;

  // Of its rows that are not fixed.
  int rows;
  int64_t entries;

  // Those of them whose columns differ from the previous one's.
  int distinct_count;
  Row distinct[LARGEST_BLOCK_SIZE];
  RowScratch scratch[LARGEST_BLOCK_SIZE];
} Block;

// A fixed row fits any block. So a mesh stays in step, whichever of its unknowns are fixed.
static void gather_block(const RowSource *source, LocalIndex first, int size, Block *block) {
  // A rank starts as if the one before had left off in step.
  const int most_rows = first == 0 ? size - (int)(source->first_row % size) : size;
  const LocalIndex limit = (LocalIndex)min64(first + most_rows, source->rows);
  Row *distinct = block->distinct;
  block->rows = 0;
  block->entries = 0;
  block->distinct_count = 0;

  for (block->end = first; block->end < limit; block->end++) {
    const int count = block->distinct_count;
    Row row = source->row(source, block->end, &block->scratch[count]);
    row.length = min64(row.length, JUDGED_ENTRIES);
    if (is_fixed(row, source->first_row + block->end)) continue;

    if (count == 0 || !have_same_columns(distinct[count - 1], row)) {
      distinct[count] = row;
      if (count > 0 && !last_is_like_others(distinct, count + 1, size)) return;
      block->distinct_count++;
    }
    block->rows++;
    block->entries += row.length;
  }
}

// ---- The choice of a size

enum {
  ENTRIES,
  BLOCKS,
  PLACES, // the entries that there would be if a block's rows all had the same columns
  TALLIES
};

static void sample_stretch(const RowSource *source, LocalIndex first, int size,
                           double tally[TALLIES]) {
  const LocalIndex end = (LocalIndex)min64(first + STRETCH_ROWS, source->rows);

  // The stretch may start within a mesh node, so its first block does not count.
  Block block;
  gather_block(source, first, size, &block);
  while (block.end < end) {
    gather_block(source, block.end, size, &block);
    tally[ENTRIES] += (double)block.entries;
    tally[BLOCKS] += (double)count_neighbours(block.distinct, block.distinct_count, size);
    tally[PLACES] += (double)count_neighbours(block.distinct, block.distinct_count, 1) * block.rows;
  }
}

// Collective over the team. The size whose blocks take the fewest bytes.
static int choose_block_size(const RowSource *source, GlobalIndex all_rows) {
  double tallies[LARGEST_BLOCK_SIZE + 1][TALLIES] = {{0}};

  // An odd stride does not fall in step with a mesh whose sides are powers of two.
  const int64_t stride = max64(all_rows / STRETCHES, STRETCH_ROWS) | 1;
  const int64_t first_sampled = ceil_div(source->first_row, stride) * stride - source->first_row;
  for (int64_t first = first_sampled; first < source->rows; first += stride)
    for (int size = 2; size <= LARGEST_BLOCK_SIZE; size++)
      sample_stretch(source, (LocalIndex)first, size, tallies[size]);
  comm_combine(comm_team(), MPI_SUM, &tallies[0][0], COUNT_OF(tallies) * TALLIES);

  int best_size = 1;
  double least_cost = MOST_BYTES_PER_NONZERO;
  for (int size = 2; size <= LARGEST_BLOCK_SIZE; size++) {
    const double *tally = tallies[size];
    const bool enough_for_all_ranks = all_rows / size >= comm_team()->size;
    if (tally[ENTRIES] == 0 || !enough_for_all_ranks) continue;

    // Padding counts twice where a block's rows differ, or neighbouring points of a grid would pass
    // for a mesh node.
    const double bytes_per_nonzero = block_bytes(size) * tally[BLOCKS] / tally[ENTRIES];
    const double cost = bytes_per_nonzero * tally[PLACES] / tally[ENTRIES];
    if (cost < least_cost) {
      least_cost = cost;
      best_size = size;
    }
  }
  return best_size;
}

// ---- All the rows

void mesh_nodes_find(RowSource *source, GlobalIndex all_rows, int stated_size) {
  const int size = stated_size > 0 ? stated_size : choose_block_size(source, all_rows);
  source->block_size = size;
  if (size == 1) return;

  source->opens_block = ALLOCATE(bool, source->rows);
  Block block;
  for (LocalIndex first = 0; first < source->rows; first = block.end) {
    source->opens_block[first] = true;
    if (stated_size > 0)
      block.end = first + size;
    else
      gather_block(source, first, size, &block);
  }
}

void mesh_nodes_single_out_short_rows(RowSource *source) {
  enum { SHORT_ROW = 2 }; // a diagonal, and one entry more

  RowScratch scratch;
  for (LocalIndex i = 0; i < source->rows; i++) {
    if (source->row(source, i, &scratch).length > SHORT_ROW) continue;
    source->opens_block[i] = true;
    if (i + 1 < source->rows) source->opens_block[i + 1] = true;
  }
}

double mesh_nodes_out_of_step(const RowSource *source, GlobalIndex all_rows) {
  const int size = source->block_size;
  if (size == 1) return 0;
  if (all_rows % size != 0) return 1;

  int64_t out_of_step = 0;
  for (LocalIndex i = 1; i < source->rows; i++)
    if (source->opens_block[i] && (source->first_row + i) % size != 0) out_of_step++;
  return (double)comm_sum_counts(comm_team(), out_of_step) * size / (double)all_rows;
}
