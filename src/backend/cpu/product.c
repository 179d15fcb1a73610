// y = A x on the diagonal block, as one sweep in chunks small enough to stay in cache. Each thread
// has a share of the rows, and for each of its chunks in turn it:
//
//   1. updates CG's direction in the units of x that the chunk is the first to read;
//   2. multiplies, with the layout's kernel and then by the entries left over;
//   3. adds the chunk's rows to CG's sums, in chunk_sums.c;
//   4. now and then polls the messages in flight;
//   5. once those have arrived, adds the off-diagonal block in rows that it has passed.
//
// A thread writes only its own rows of y. With a half-stored layout it therefore rereads the
// earlier chunks whose mirror images fall there. y is then the same for any number of threads.
#include "backend/cpu/cpu.h"

#include "base/events.h"
#include "base/memory.h"
#include "layout/blocks.h"
#include "layout/slice_diagonals.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// A poll may cost a system call. Early ones answer the neighbours' handshakes at once, and the gap
// then doubles up to a limit.
enum { FIRST_POLL_NONZEROS = 100000, POLL_DOUBLINGS = 3 };

// Beside the matrix, a product moves a row's x and y.
static const double ROW_BYTES = 2 * sizeof(double);

#define LISTED(format, layout, kernel) [format] = {.kind = &(layout), .multiply = (kernel)},
static const struct {
  const LayoutKind *kind;
  void (*multiply)(const ChunkProduct *chunk);
} layouts[FORMAT_COUNT] = {CPU_LAYOUT_LIST(LISTED)};

const LayoutKind *cpu_layout_for(Format format, Tier tier) {
  (void)tier;
  return layouts[format].kind;
}

// UNIT_ROWS elements of x and y.
typedef struct {
  LocalIndex first_reader; // the first row whose product needs them
  LocalIndex first_row;
} Unit;

// One thread's range of rows, and of x and y.
typedef struct {
  RowRange owned;
  Unit *units; // in the order in which the sweep first reads them
  int unit_count;
  LocalIndex *reread; // the first rows of the earlier chunks whose mirror images may fall here
  int reread_count;
} Share;

struct DiagonalMatrix {
  Layout layout;
  void (*multiply)(const ChunkProduct *chunk);
  int share_count;
  Share *shares;
  Sums *share_sums;
};

// ---- Set-up

// The bytes that a product moves for the rows before `row`, which starts a chunk or ends the last.
static double bytes_before(const Layout *layout, LocalIndex row) {
  const LayoutCounts *counts = &layout->before[ceil_div(row, layout->kind->chunk_rows)];
  const double bytes = counts_array_bytes(layout->kind, counts) + ROW_BYTES * row;

  const Csr *rest = &layout->rest;
  if (!rest->start) return bytes;
  return bytes + CSR_ENTRY_BYTES * (double)rest->start[csr_find_row(rest, row)];
}

// Gives each thread whole chunks, of about as many bytes.
static void cut_into_shares(DiagonalMatrix *matrix) {
  const Layout *layout = &matrix->layout;
  const LocalIndex rows = layout->facts.rows;
  const LocalIndex chunk_rows = layout->kind->chunk_rows;
  const int count = matrix->share_count;
  const double total = bytes_before(layout, rows);

  LocalIndex row = 0;
  for (int i = 0; i < count; i++) {
    const LocalIndex first = row;
    while (row + chunk_rows < rows && bytes_before(layout, row) * count < total * (i + 1))
      row += chunk_rows;
    matrix->shares[i].owned = (RowRange){.first = first, .end = i + 1 < count ? row : rows};
  }
}

static int by_first_reader(const void *left, const void *right) {
  const Unit *a = left;
  const Unit *b = right;
  if (a->first_reader != b->first_reader) return a->first_reader - b->first_reader;
  return a->first_row - b->first_row;
}

// Each unit has its own readers, so a far entry disturbs only the two at its ends.
static void order_units(const Layout *layout, Share *share) {
  const RowRange owned = share->owned;
  share->unit_count = (int)ceil_div(owned.end - owned.first, UNIT_ROWS);
  share->units = ALLOCATE(Unit, share->unit_count);

  for (int i = 0; i < share->unit_count; i++) {
    const LocalIndex row = owned.first + i * UNIT_ROWS;
    share->units[i] =
        (Unit){.first_reader = layout->readers[row / UNIT_ROWS].first, .first_row = row};
  }
  qsort(share->units, (size_t)share->unit_count, sizeof(Unit), by_first_reader);
}

// Whether the whole chunk from `first` on has mirror images in `row` or beyond.
static bool chunk_reaches(const Layout *layout, LocalIndex first, LocalIndex row) {
  bool is_read_there = false;
  for (LocalIndex unit = first; unit < first + layout->kind->chunk_rows; unit += UNIT_ROWS)
    if (layout->readers[unit / UNIT_ROWS].last >= row) is_read_there = true;

  // A constraint's row reads every chunk, but blocks leave its column to the remainder.
  if (is_read_there && layout->kind->format == FORMAT_SYMMETRIC_BLOCKS)
    return blocks_reach(layout, first / layout->kind->chunk_rows, row);
  return is_read_there;
}

static void list_rereads(const Layout *layout, Share *share) {
  const RowRange owned = share->owned;
  const LocalIndex chunk_rows = layout->kind->chunk_rows;
  if (owned.first == owned.end) return;

  share->reread = ALLOCATE(LocalIndex, owned.first / chunk_rows);
  for (LocalIndex first = 0; first < owned.first; first += chunk_rows)
    if (chunk_reaches(layout, first, owned.first)) share->reread[share->reread_count++] = first;
}

DiagonalMatrix *cpu_diagonal_create(Layout *given) {
  DiagonalMatrix *matrix = ALLOCATE(DiagonalMatrix, 1);
  matrix->layout = *given;
  *given = (Layout){0};

  const Layout *layout = &matrix->layout;
  matrix->multiply = layouts[layout->kind->format].multiply;
  matrix->share_count = cpu_threads_for_product(layout->facts.rows, layout->facts.nonzeros);
  matrix->shares = ALLOCATE(Share, matrix->share_count);
  matrix->share_sums = ALLOCATE(Sums, matrix->share_count);
  cut_into_shares(matrix);

  for (int i = 0; i < matrix->share_count; i++) {
    Share *share = &matrix->shares[i];
    order_units(layout, share);
    if (layout->kind->half_stored) list_rereads(layout, share);
  }
  return matrix;
}

void cpu_diagonal_destroy(DiagonalMatrix *matrix) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++) memory_release(matrix->layout.array[k]);
  layout_release_rest(&matrix->layout);

  for (int i = 0; i < matrix->share_count; i++) {
    const Share *share = &matrix->shares[i];
    RELEASE(share->units, share->reread);
  }
  RELEASE(matrix->shares, matrix->share_sums, matrix);
}

// ---- Step 1: the direction

static bool other_threads_read(const DiagonalMatrix *matrix, RowRange owned, LocalIndex unit_row) {
  const Readers readers = matrix->layout.readers[unit_row / UNIT_ROWS];
  return readers.first < owned.first || readers.last >= owned.end;
}

static void update_unit(const ProductCall *call, RowRange owned, LocalIndex unit_row) {
  cpu_kernel_range(call->direction, unit_row, min64(unit_row + UNIT_ROWS, owned.end), NULL);
}

// These cannot wait for the sweep, since another thread may get to them first.
static void update_shared_units(const DiagonalMatrix *matrix, const ProductCall *call,
                                RowRange owned) {
  for (LocalIndex row = owned.first; row < owned.end; row += UNIT_ROWS)
    if (other_threads_read(matrix, owned, row)) update_unit(call, owned, row);
}

// Makes the units from `next` on ready for the product up to `row`, and a slice further for the
// lanes that are padding. Returns the first unit that is not ready yet.
static int prepare_units(const DiagonalMatrix *matrix, const ProductCall *call, const Share *share,
                         int next, int64_t row) {
  const RowRange owned = share->owned;

  for (; next < share->unit_count && share->units[next].first_reader < row + SLICE_ROWS; next++) {
    const LocalIndex first = share->units[next].first_row;

    // The update reads the y of the last sweep, so it comes before y is cleared.
    if (call->direction && !other_threads_read(matrix, owned, first))
      update_unit(call, owned, first);
    if (matrix->layout.kind->half_stored) {
      const size_t rows = (size_t)min64(UNIT_ROWS, owned.end - first);
      memset(call->output.y + first, 0, rows * sizeof(double));
    }
  }
  return next;
}

// ---- Step 2: the product

static RowRange chunk_from(const Layout *layout, LocalIndex first) {
  const int64_t end = min64((int64_t)first + layout->kind->chunk_rows, layout->facts.rows);
  return (RowRange){.first = first, .end = (LocalIndex)end};
}

static void multiply_chunk(const DiagonalMatrix *matrix, const ProductCall *call, RowRange rows,
                           RowRange owned) {
  const Layout *layout = &matrix->layout;
  const ChunkProduct chunk = {.layout = layout,
                              .start = &layout->before[rows.first / layout->kind->chunk_rows],
                              .rows = rows,
                              .owned = owned,
                              .x = call->x,
                              .y = call->output.y};
  matrix->multiply(&chunk);
}

// ---- Step 4: the polls

typedef struct {
  bool wanted;
  int count;
  int64_t first_gap; // in rows
  LocalIndex last_row;
  atomic_bool *have_arrived; // the messages; every thread reads this
} Polling;

static void poll_if_due(Polling *polling, const ProductCall *call, LocalIndex row) {
  const int64_t gap = polling->first_gap << min64(polling->count, POLL_DOUBLINGS);
  if (row - polling->last_row < gap) return;

  polling->wanted = call->poll(call->poll_context);
  if (!polling->wanted) atomic_store(polling->have_arrived, true);
  polling->count++;
  polling->last_row = row;
}

// ---- Step 5: the off-diagonal block; see off_diagonal_product.c

// Returns the first batch that lies beyond `end_row`.
static int add_early(const ProductCall *call, int next_batch, LocalIndex end_row, bool is_caller) {
  const EarlyAdding *early = &call->early;
  ProductCall adding = {.x = early->ghosts, .output = call->output};
  adding.output.add = true;

  if (is_caller) event_begin_detour();
  next_batch = cpu_add_early(early->matrix, &adding, next_batch, end_row);
  if (is_caller) event_end_detour(early->event, EVENT_MULT_OFF_DIAG);
  return next_batch;
}

// ---- The sweep

static Sums sweep(const DiagonalMatrix *matrix, const ProductCall *call, const Share *share,
                  atomic_bool *have_arrived) {
  const Layout *layout = &matrix->layout;
  const RowRange owned = share->owned;

  int ready = prepare_units(matrix, call, share, 0, owned.first);
  for (int i = 0; i < share->reread_count; i++)
    multiply_chunk(matrix, call, chunk_from(layout, share->reread[i]), owned);

  // The first share falls to the calling thread, which alone may poll and log.
  const bool is_caller = share == &matrix->shares[0];
  const int64_t row_nonzeros = 1 + layout->facts.nonzeros / max64(layout->facts.rows, 1);
  Polling polling = {.wanted = call->poll && is_caller,
                     .first_gap = FIRST_POLL_NONZEROS / row_nonzeros,
                     .last_row = owned.first,
                     .have_arrived = have_arrived};

  const OffDiagonalMatrix *early = call->early.matrix;
  int next_batch = early ? cpu_first_batch_from(early, owned.first) : 0;

  // The coupled rows are unfinished until the off-diagonal block is added, which sums them.
  RowOutput summed = call->output;
  summed.unfinished = layout->coupled;
  Sums sums = {{0}};

  LocalIndex next_rest = csr_find_row(&layout->rest, owned.first);
  for (LocalIndex first = owned.first; first < owned.end; first += layout->kind->chunk_rows) {
    const RowRange chunk = chunk_from(layout, first);
    ready = prepare_units(matrix, call, share, ready, chunk.end);
    multiply_chunk(matrix, call, chunk, owned);
    next_rest = cpu_csr_add_rest(&layout->rest, next_rest, chunk.end, call->x, call->output.y);
    if (call->sums) cpu_sum_chunk(&summed, chunk, &sums);
    if (polling.wanted) poll_if_due(&polling, call, chunk.end);
    if (early && atomic_load(have_arrived))
      next_batch = add_early(call, next_batch, chunk.end, is_caller);
  }
  return sums;
}

static void multiply_shares(const DiagonalMatrix *matrix, const ProductCall *call,
                            atomic_bool *have_arrived) {
  const int count = matrix->share_count;

  if (call->direction && count > 1) {
#pragma omp for schedule(static, 1)
    for (int i = 0; i < count; i++) update_shared_units(matrix, call, matrix->shares[i].owned);
  }

#pragma omp for schedule(static, 1) nowait
  for (int i = 0; i < count; i++)
    matrix->share_sums[i] = sweep(matrix, call, &matrix->shares[i], have_arrived);
}

void cpu_multiply(const DiagonalMatrix *matrix, const ProductCall *call) {
  atomic_bool have_arrived = false;
  ON_THREADS_IF(matrix->share_count > 1, multiply_shares(matrix, call, &have_arrived));
  cpu_set_totals(call->sums, output_sums(&call->output), matrix->share_sums, matrix->share_count);
}
