// One sweep over the diagonal block, in chunks small enough to stay in cache. Around each chunk's
// product go whatever else the sweep carries: CG's direction update just before x is read, the
// sums behind it, and a poll of the messages in flight.
#include "backend/cpu/cpu.h"

#include "base/memory.h"
#include "layout/slice_diagonals.h"

#include <stdlib.h>
#include <string.h>

// A poll may cost a system call. Early ones answer the neighbours' handshakes at once, and the gap
// then doubles up to a limit.
enum { FIRST_POLL_NONZEROS = 100000, POLL_DOUBLINGS = 3 };

#define LISTED(format, kind, kernel) [format] = {&(kind), kernel},
static const struct {
  const LayoutKind *kind;
  void (*multiply)(const ChunkProduct *chunk);
} layouts[FORMAT_COUNT] = {CPU_LAYOUT_LIST(LISTED)};

const LayoutKind *cpu_layout_for(Format format, Tier tier) {
  (void)tier;
  return layouts[format].kind;
}

typedef struct {
  LocalIndex reader, first_row;
} Unit;

// A thread's range of rows, and of x and y.
typedef struct {
  RowRange owned;
  Unit *units; // in the order in which the sweep first reads them
  int unit_count, reread_count;
  LocalIndex *reread; // the first rows of the earlier chunks whose mirror images may fall here
  double *partial;    // for sum_chunk
} Part;

struct DiagonalMatrix {
  Layout layout;
  void (*multiply)(const ChunkProduct *chunk);
  int part_count;
  Part *parts;
  Sums *part_sums;
};

// The bytes that a product moves for the rows before `row`, which starts a chunk or ends the last.
static double cost_before(const Layout *layout, LocalIndex row) {
  const Csr *rest = &layout->rest;
  return counts_array_bytes(layout->kind,
                            &layout->before[ceil_div(row, layout->kind->chunk_rows)]) +
         16.0 * row + (rest->start ? 12.0 * (double)rest->start[csr_find_row(rest, row)] : 0);
}

static int by_reader(const void *left, const void *right) {
  const Unit *a = left, *b = right;
  return a->reader != b->reader ? a->reader - b->reader : a->first_row - b->first_row;
}

// Each unit has its own readers, so a far entry disturbs only the two at its ends.
static void schedule(const Layout *layout, Part *part) {
  const RowRange owned = part->owned;
  const LocalIndex step = layout->kind->chunk_rows;
  part->units = ALLOCATE(Unit, ceil_div(owned.end - owned.first, UNIT_ROWS));
  for (LocalIndex row = owned.first; row < owned.end; row += UNIT_ROWS)
    part->units[part->unit_count++] = (Unit){layout->readers[row / UNIT_ROWS].first, row};
  qsort(part->units, (size_t)part->unit_count, sizeof(Unit), by_reader);
  part->partial = ALLOCATE(double, layout->coupled ? step : 0);
  if (!layout->kind->half_stored || owned.first == owned.end) return;
  part->reread = ALLOCATE(LocalIndex, owned.first / step);
  for (LocalIndex row = 0; row < owned.first; row += UNIT_ROWS) {
    if (layout->readers[row / UNIT_ROWS].last < owned.first) continue;
    part->reread[part->reread_count++] = row -= row % step;
    row += step - UNIT_ROWS;
  }
}

DiagonalMatrix *cpu_diagonal_create(Layout *layout) {
  DiagonalMatrix *matrix = ALLOCATE(DiagonalMatrix, 1);
  matrix->layout = *layout;
  *layout = (Layout){0};
  layout = &matrix->layout;
  matrix->multiply = layouts[layout->kind->format].multiply;
  const LocalIndex rows = layout->facts.rows;
  const LocalIndex step = layout->kind->chunk_rows;
  const int parts = matrix->part_count = cpu_team_size(rows + layout->facts.nonzeros / 4);
  matrix->parts = ALLOCATE(Part, parts);
  matrix->part_sums = ALLOCATE(Sums, parts);

  const double total = cost_before(layout, rows);
  for (LocalIndex part = 0, row = 0; part < parts; part++) {
    const LocalIndex first = row;
    while (row + step < rows && cost_before(layout, row) * parts < total * (part + 1)) row += step;
    matrix->parts[part].owned = (RowRange){first, part + 1 < parts ? row : rows};
    schedule(layout, &matrix->parts[part]);
  }
  return matrix;
}

void cpu_diagonal_destroy(DiagonalMatrix *matrix) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++) memory_release(matrix->layout.array[k]);
  layout_release_rest(&matrix->layout);
  for (Part *part = matrix->parts; part < matrix->parts + matrix->part_count; part++)
    RELEASE(part->units, part->reread, part->partial);
  RELEASE(matrix->parts, matrix->part_sums, matrix);
}

// Updates the direction in a unit if other threads read it, or if none does.
static void update_unit(const DiagonalMatrix *matrix, const ProductCall *call, RowRange owned,
                        LocalIndex first, bool if_shared) {
  const Readers readers = matrix->layout.readers[first / UNIT_ROWS];
  if ((readers.first < owned.first || readers.last >= owned.end) == if_shared)
    cpu_kernel_range(call->direction, first, min64(first + UNIT_ROWS, owned.end), NULL);
}

static void update_shared_units(const DiagonalMatrix *matrix, const ProductCall *call,
                                RowRange owned) {
  for (LocalIndex row = owned.first; row < owned.end; row += UNIT_ROWS)
    update_unit(matrix, call, owned, row, true);
}

static RowRange chunk_from(const Layout *layout, int64_t first) {
  return (RowRange){(LocalIndex)first,
                    (LocalIndex)min64(first + layout->kind->chunk_rows, layout->facts.rows)};
}

static void multiply_chunk(const DiagonalMatrix *matrix, const ProductCall *call, RowRange rows,
                           RowRange owned) {
  const Layout *layout = &matrix->layout;
  matrix->multiply(&(ChunkProduct){.layout = layout,
                                   .start = &layout->before[rows.first / layout->kind->chunk_rows],
                                   .rows = rows,
                                   .owned = owned,
                                   .x = call->x,
                                   .y = call->output.y});
  if (layout->rest.stored_rows == 0 || rows.first < owned.first) return;
  const RowRange left_over = {csr_find_row(&layout->rest, rows.first),
                              csr_find_row(&layout->rest, rows.end)};
  cpu_csr_add_rows(&layout->rest, left_over, call->x, false,
                   &(RowOutput){call->output.y, .add = true}, &(Sums){{0}});
}

// Makes the units from `next` on ready for the product up to `row`, and a slice further for the
// lanes that are padding. The direction's update comes first, since it reads the y of the last
// sweep.
static int prepare_units(const DiagonalMatrix *matrix, const ProductCall *call, const Part *part,
                         int next, int64_t row) {
  for (; next < part->unit_count && part->units[next].reader < row + SLICE_ROWS; next++) {
    const LocalIndex first = part->units[next].first_row;
    const size_t rows = (size_t)min64(UNIT_ROWS, part->owned.end - first);
    if (call->direction) update_unit(matrix, call, part->owned, first, false);
    if (matrix->layout.kind->half_stored) memset(call->output.y + first, 0, rows * sizeof(double));
  }
  return next;
}

static inline double *swap_values(double *restrict a, double *restrict b, int count) {
  for (int i = 0; i < count; i++) {
    const double was = a[i];
    a[i] = b[i];
    b[i] = was;
  }
  return b + count;
}

// Swaps the y of a chunk's coupled rows with `values`, and returns how many there are.
static int swap_coupled(const DiagonalMatrix *matrix, const ProductCall *call, RowRange chunk,
                        double *values) {
  const RowSet *coupled = matrix->layout.coupled;
  double *next = values;
  for (LocalIndex first = chunk.first; coupled && first < chunk.end; first += SET_WORD_ROWS) {
    RowSet left = coupled[first / SET_WORD_ROWS];
    double *y = call->output.y + first;
    if (left == UINT32_MAX) // as on a face of a grid
      next = swap_values(y, next, SET_WORD_ROWS);
    else
      for (; left; left &= left - 1) next = swap_values(y + __builtin_ctz(left), next, 1);
  }
  return (int)(next - values);
}

// The kernel sees zeros for the coupled rows, which are unfinished, and leaves `partial` zeros
// again.
static void sum_chunk(const DiagonalMatrix *matrix, const ProductCall *call,
                      const KernelCall *summing, RowRange chunk, double *partial, Sums *sums) {
  const int hidden = swap_coupled(matrix, call, chunk, partial);
  cpu_kernel_range(summing, chunk.first, chunk.end, sums);
  if (hidden) swap_coupled(matrix, call, chunk, partial);
}

static Sums sweep(const DiagonalMatrix *matrix, const ProductCall *call, const Part *part) {
  const Layout *layout = &matrix->layout;
  const RowRange owned = part->owned;
  // Rather than let the threads before it write here, a thread rereads their rows and takes what
  // they scatter into its part. The result is then the same for any number of threads.
  int ready = prepare_units(matrix, call, part, 0, owned.first);
  for (int i = 0; i < part->reread_count; i++)
    multiply_chunk(matrix, call, chunk_from(layout, part->reread[i]), owned);

  const KernelCall summing = sums_after_product(call, layout->facts.rows);
  const int64_t poll_rows =
      FIRST_POLL_NONZEROS / (1 + layout->facts.nonzeros / max64(layout->facts.rows, 1));
  bool polling = part == matrix->parts && call->poll;
  int polls = 0;
  Sums sums = {{0}};
  for (LocalIndex first = owned.first, polled = first; first < owned.end;) {
    const RowRange chunk = chunk_from(layout, first);
    ready = prepare_units(matrix, call, part, ready, chunk.end);
    multiply_chunk(matrix, call, chunk, owned);
    if (call->sums) sum_chunk(matrix, call, &summing, chunk, part->partial, &sums);
    if (polling && chunk.end - polled >= poll_rows << min64(polls, POLL_DOUBLINGS)) {
      polls++;
      polling = call->poll(call->poll_context);
      polled = chunk.end;
    }
    first = chunk.end;
  }
  return sums;
}

// Part 0 falls to the calling thread, which alone may poll.
static void multiply_parts(const DiagonalMatrix *matrix, const ProductCall *call) {
  const int parts = matrix->part_count;
  if (call->direction && parts > 1) {
#pragma omp for schedule(static, 1)
    for (int part = 0; part < parts; part++)
      update_shared_units(matrix, call, matrix->parts[part].owned);
  }
#pragma omp for schedule(static, 1) nowait
  for (int part = 0; part < parts; part++)
    matrix->part_sums[part] = sweep(matrix, call, &matrix->parts[part]);
}

void cpu_multiply(const DiagonalMatrix *matrix, const ProductCall *call) {
  ON_THREADS_IF(matrix->part_count > 1, multiply_parts(matrix, call));
  cpu_add_parts(matrix->part_sums, matrix->part_count, output_sums(&call->output), false,
                call->sums);
}
