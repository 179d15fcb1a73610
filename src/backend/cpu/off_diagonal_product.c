// The off-diagonal block on a CPU: y += A x, where x is the ghosts.
//
// Where coupled rows lie far apart, each has a cache line to itself in every vector, and to fetch
// those a second time costs more than the entries do. So once the ghosts have arrived, the sweep
// adds such rows as it goes, while they are in cache. The off-diagonal pass does whatever is left.
//
// Which of the two takes a row depends on when the messages arrive, and the result must not. So
// rows are taken in fixed batches. Each batch keeps its own sums, and those are totalled in order.
#include "backend/cpu/cpu.h"

#include "base/memory.h"

// More ghosts than fill a megabyte have left the near caches, and are worth prefetching.
enum { GHOSTS_IN_CACHE = 1 << 17 };

// A batch is closed once it has so many entries, which outweigh the totalling of its sums and leave
// threads many batches to share; or spans so many rows, of which the first are then still in cache.
enum { BATCH_ENTRIES = 4096, BATCH_SPAN_ROWS = CHAIN_SPAN_ROWS / 2 };

// A batch may be added early if at most one row in this many is coupled. A denser one would gain
// little, and might load one thread with a whole face of a grid.
enum { SPARSE_ONE_IN = 4 };

// A place in each of the block's three forms.
typedef struct {
  LocalIndex entries, blocks; // stored rows
  ChainCounts chains;
} Place;

typedef struct {
  Place first, end;
  RowRange rows; // from its first row to its last
  bool is_sparse;
  bool is_added; // in the current product
  Sums sums;
} Batch;

struct OffDiagonalMatrix {
  OffDiagonal stored;
  Batch *batches; // by ascending first row
  int batch_count;
  bool uses_threads;
};

// ---- Set-up

enum { NO_ROW = INT32_MAX };

// What a batch takes whole: a row of CSR, a row of blocks, or a chain.
typedef struct {
  RowRange span; // it starts at NO_ROW if there are no more
  int64_t rows, entries;
  Place after;
} Item;

static LocalIndex row_at(const Csr *csr, LocalIndex stored_row) {
  return stored_row < csr->stored_rows ? csr->row[stored_row] : NO_ROW;
}

// The item with the lowest row, of those from `at` on.
static Item next_item(const OffDiagonal *stored, Place at) {
  const LocalIndex entries_row = row_at(&stored->entries, at.entries);
  const LocalIndex blocks_row = row_at(&stored->blocks, at.blocks);
  const bool has_chain = at.chains.chains < stored->chains.total.chains;
  const Chain *chain = has_chain ? &stored->chains.chain[at.chains.chains] : NULL;
  Item item = {.span = {.first = NO_ROW}, .after = at};

  if (chain && chain->first_row < min64(entries_row, blocks_row)) {
    item.span = (RowRange){.first = chain->first_row, .end = chain_last_row(chain) + 1};
    item.rows = chain->rows;
    item.entries = item.rows * chain->width;
    chain_counts_add(&item.after.chains, chain);
  } else if (blocks_row < entries_row) {
    item.span = (RowRange){.first = blocks_row, .end = blocks_row + stored->block_size};
    item.rows = stored->block_size;
    item.entries = item.rows * item.rows * csr_row_length(&stored->blocks, at.blocks);
    item.after.blocks++;
  } else if (entries_row != NO_ROW) {
    item.span = (RowRange){.first = entries_row, .end = entries_row + 1};
    item.rows = 1;
    item.entries = csr_row_length(&stored->entries, at.entries);
    item.after.entries++;
  }
  return item;
}

// Its rows start at NO_ROW if there is nothing from `first` on.
static Batch next_batch(const OffDiagonal *stored, Place first) {
  Item item = next_item(stored, first);
  Batch batch = {.first = first, .end = first, .rows = item.span};
  int64_t rows = 0;
  int64_t entries = 0;

  while (item.span.first != NO_ROW) {
    if (entries >= BATCH_ENTRIES || item.span.first - batch.rows.first >= BATCH_SPAN_ROWS) break;

    batch.end = item.after;
    batch.rows.end = (LocalIndex)max64(batch.rows.end, item.span.end);
    rows += item.rows;
    entries += item.entries;
    item = next_item(stored, item.after);
  }

  batch.is_sparse = rows * SPARSE_ONE_IN <= batch.rows.end - batch.rows.first;
  return batch;
}

OffDiagonalMatrix *cpu_off_diagonal_create(OffDiagonal *off_diagonal) {
  OffDiagonalMatrix *matrix = ALLOCATE(OffDiagonalMatrix, 1);
  matrix->stored = *off_diagonal;

  const int64_t rows = off_diagonal->entries.stored_rows + off_diagonal->chains.total.rows;
  matrix->uses_threads = cpu_threads_for_product(rows, off_diagonal->nonzeros) > 1;

  Batch batch = next_batch(off_diagonal, (Place){0});
  while (batch.rows.first != NO_ROW) {
    matrix->batches = memory_make_room(matrix->batches, matrix->batch_count, sizeof batch);
    matrix->batches[matrix->batch_count] = batch;
    matrix->batch_count++;
    batch = next_batch(off_diagonal, batch.end);
  }
  return matrix;
}

void cpu_off_diagonal_destroy(OffDiagonalMatrix *matrix) {
  off_diagonal_destroy(&matrix->stored);
  RELEASE(matrix->batches, matrix);
}

// ---- A batch

static void add_batch(const OffDiagonal *stored, Batch *batch, const ProductCall *call) {
  const RowRange entries = {.first = batch->first.entries, .end = batch->end.entries};
  const RowRange blocks = {.first = batch->first.blocks, .end = batch->end.blocks};
  const ChainRange chains = {.first = batch->first.chains, .end = batch->end.chains.chains};
  const bool ghosts_are_far = stored->ghost_count > GHOSTS_IN_CACHE;

  Sums sums = cpu_chains_add_rows(&stored->chains, chains, call);
  cpu_csr_add_rows(&stored->entries, entries, call->x, ghosts_are_far, &call->output, &sums);
  if (blocks.first < blocks.end) cpu_blocks_add_rows(stored, blocks, call, &sums);

  batch->sums = sums;
  batch->is_added = true;
}

// ---- Early, in the sweep

int cpu_first_batch_from(const OffDiagonalMatrix *matrix, LocalIndex row) {
  int low = 0;
  int high = matrix->batch_count;

  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (matrix->batches[middle].rows.first < row)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

int cpu_add_early(const OffDiagonalMatrix *matrix, const ProductCall *call, int next,
                  LocalIndex end_row) {
  for (; next < matrix->batch_count && matrix->batches[next].rows.end <= end_row; next++)
    if (matrix->batches[next].is_sparse) add_batch(&matrix->stored, &matrix->batches[next], call);
  return next;
}

// ---- The off-diagonal pass

// Threads take batches in turn, since those that are left may all lie together.
static void add_the_rest(const OffDiagonalMatrix *matrix, const ProductCall *call) {
#pragma omp for schedule(static, 1) nowait
  for (int i = 0; i < matrix->batch_count; i++)
    if (!matrix->batches[i].is_added) add_batch(&matrix->stored, &matrix->batches[i], call);
}

void cpu_multiply_add(const OffDiagonalMatrix *matrix, const ProductCall *call) {
  ON_THREADS_IF(matrix->uses_threads, add_the_rest(matrix, call));

  for (int i = 0; i < matrix->batch_count; i++) {
    cpu_add_to_totals(call->sums, output_sums(&call->output), &matrix->batches[i].sums, 1);
    matrix->batches[i].is_added = false;
  }
}
