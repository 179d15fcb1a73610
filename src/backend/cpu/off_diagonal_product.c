// The off-diagonal pass on a CPU: y += A x, where x is the ghosts.
#include "backend/cpu/cpu.h"

#include "base/memory.h"

// More ghosts than fill a megabyte have left the near caches, and are worth prefetching.
enum { GHOSTS_IN_CACHE = 1 << 17 };
// Threads' shares are cut at multiples of this many stored rows.
enum { CUT_ROWS = 32 };
// Beside its entries, the pass moves a row's number and start, and reads and writes its y.
static const double ROW_BYTES = CSR_LISTED_ROW_BYTES + 2 * sizeof(double);

// One thread's stored rows, of each form.
typedef struct {
  RowRange entries, blocks;
} Share;

struct OffDiagonalMatrix {
  OffDiagonal stored;
  int share_count;
  Share *shares;
  Sums *share_sums;
};

static double bytes_before(const Csr *entries, LocalIndex stored_row) {
  return CSR_ENTRY_BYTES * (double)entries->start[stored_row] + ROW_BYTES * stored_row;
}

// Gives each thread about as many bytes.
static void cut_into_shares(OffDiagonalMatrix *matrix) {
  const Csr *entries = &matrix->stored.entries;
  const LocalIndex rows = entries->stored_rows;
  const LocalIndex block_rows = matrix->stored.blocks.stored_rows;
  const int count = matrix->share_count;
  const double total = bytes_before(entries, rows);

  LocalIndex row = 0;
  for (int i = 0; i < count; i++) {
    const LocalIndex first = row;
    while (row + CUT_ROWS < rows && bytes_before(entries, row) * count < total * (i + 1))
      row += CUT_ROWS;

    matrix->shares[i].entries = (RowRange){.first = first, .end = i + 1 < count ? row : rows};
    matrix->shares[i].blocks = (RowRange){.first = (LocalIndex)even_split(block_rows, count, i),
                                          .end = (LocalIndex)even_split(block_rows, count, i + 1)};
  }
}

OffDiagonalMatrix *cpu_off_diagonal_create(OffDiagonal *off_diagonal) {
  OffDiagonalMatrix *matrix = ALLOCATE(OffDiagonalMatrix, 1);
  matrix->stored = *off_diagonal;
  matrix->share_count =
      cpu_threads_for_product(off_diagonal->entries.stored_rows, off_diagonal->nonzeros);
  matrix->shares = ALLOCATE(Share, matrix->share_count);
  matrix->share_sums = ALLOCATE(Sums, matrix->share_count);
  cut_into_shares(matrix);
  return matrix;
}

void cpu_off_diagonal_destroy(OffDiagonalMatrix *matrix) {
  off_diagonal_destroy(&matrix->stored);
  RELEASE(matrix->shares, matrix->share_sums, matrix);
}

static void add_shares(const OffDiagonalMatrix *matrix, const ProductCall *call) {
  const OffDiagonal *stored = &matrix->stored;
  const bool ghosts_are_far = stored->ghost_count > GHOSTS_IN_CACHE;

#pragma omp for schedule(static, 1) nowait
  for (int i = 0; i < matrix->share_count; i++) {
    const Share share = matrix->shares[i];
    Sums sums = {{0}};
    cpu_csr_add_rows(&stored->entries, share.entries, call->x, ghosts_are_far, &call->output,
                     &sums);
    if (stored->blocks.stored_rows) cpu_blocks_add_rows(stored, share.blocks, call, &sums);
    matrix->share_sums[i] = sums;
  }
}

void cpu_multiply_add(const OffDiagonalMatrix *matrix, const ProductCall *call) {
  ON_THREADS_IF(matrix->share_count > 1, add_shares(matrix, call));
  cpu_add_to_totals(call->sums, output_sums(&call->output), matrix->share_sums,
                    matrix->share_count);
}
