// Chooses the lanes of a CSR matrix, cuts its long rows into pieces, and multiplies by it.
#include "backend/device/split_csr.h"

#include "base/memory.h"

// A row is cut if each lane would have more entries than this, which is some twenty batches.
enum { MOST_ENTRIES_PER_LANE = 128 };
// A piece then gives each of MOST_ROW_LANES lanes about five.
enum { PIECE_ENTRIES = 1024 };

// The fewest lanes that take a row of the mean length in one batch.
static int lanes_for(int64_t entries, LocalIndex rows) {
  int lanes = 1;
  while (lanes < MOST_ROW_LANES && (int64_t)lanes * CSR_BATCH * rows < entries) lanes *= 2;
  return lanes;
}

static int64_t longest_uncut_row(int lanes) { return (int64_t)MOST_ENTRIES_PER_LANE * lanes; }

static DeviceCsr describe_csr(Csr on_device, int64_t entries) {
  return (DeviceCsr){.stored_rows = on_device.stored_rows,
                     .lanes = lanes_for(entries, on_device.stored_rows),
                     .longest = INT64_MAX,
                     .row = on_device.row,
                     .column = on_device.column,
                     .start = on_device.start,
                     .end = on_device.start + 1,
                     .value = on_device.value};
}

static DeviceCsr adopt_csr(Allocations *owned, Csr csr) {
  const int64_t entries = csr_nonzeros(&csr);

  csr.row = ADOPT(owned, csr.row, csr.stored_rows);
  csr.start = ADOPT(owned, csr.start, csr.stored_rows + 1);
  csr.column = ADOPT(owned, csr.column, entries);
  csr.value = ADOPT(owned, csr.value, entries);
  return describe_csr(csr, entries);
}

// A matrix with a row for each long row of `shape`, and room for an entry for each of its pieces.
static Csr count_pieces(const Csr *shape, int64_t longest) {
  int64_t *piece_counts = ALLOCATE(int64_t, shape->stored_rows + 1);
  for (LocalIndex i = 0; i < shape->stored_rows; i++) {
    const int64_t length = shape->start[i + 1] - shape->start[i];
    if (length > longest) piece_counts[i + 1] = ceil_div(length, PIECE_ENTRIES);
  }
  return csr_from_lengths(piece_counts, shape->stored_rows);
}

// Reads only the rows and starts of `shape`, on the host. attach_rows completes the result.
static SplitCsr cut_long_rows(Allocations *owned, const Csr *shape, int64_t longest) {
  SplitCsr split = {.piece_sums = NULL};

  Csr totals = count_pieces(shape, longest);
  const int64_t pieces = csr_nonzeros(&totals);
  if (pieces == 0) {
    csr_destroy(&totals);
    return split;
  }

  int64_t *bounds = ALLOCATE(int64_t, 2 * pieces);
  int64_t *piece_start = bounds;
  int64_t *piece_end = bounds + pieces;

  for (LocalIndex i = 0; i < totals.stored_rows; i++) {
    const LocalIndex long_row = totals.row[i];
    const int64_t row_end = shape->start[long_row + 1];
    int64_t entry = shape->start[long_row];

    for (int64_t piece = totals.start[i]; piece < totals.start[i + 1]; piece++) {
      piece_start[piece] = entry;
      entry = min64(entry + PIECE_ENTRIES, row_end);
      piece_end[piece] = entry;

      totals.column[piece] = (LocalIndex)piece;
      totals.value[piece] = 1;
    }

    // So far it was numbered among the stored rows.
    if (shape->row) totals.row[i] = shape->row[long_row];
  }

  const int64_t *device_bounds = ADOPT(owned, bounds, 2 * pieces);
  split.pieces = (DeviceCsr){.stored_rows = (LocalIndex)pieces,
                             .lanes = MOST_ROW_LANES,
                             .longest = INT64_MAX,
                             .start = device_bounds,
                             .end = device_bounds + pieces};
  split.piece_totals = adopt_csr(owned, totals);
  split.piece_sums = allocations_add(owned, sizeof(double) * (size_t)pieces);
  return split;
}

static void attach_rows(SplitCsr *split, DeviceCsr rows) {
  split->rows = rows;
  split->rows.longest = longest_uncut_row(rows.lanes);

  split->pieces.column = rows.column;
  split->pieces.value = rows.value;
}

SplitCsr split_csr_adopt(Allocations *owned, Csr on_host) {
  if (on_host.stored_rows == 0) {
    csr_destroy(&on_host);
    return (SplitCsr){.rows = {.lanes = 1}};
  }

  const int lanes = lanes_for(csr_nonzeros(&on_host), on_host.stored_rows);
  SplitCsr split = cut_long_rows(owned, &on_host, longest_uncut_row(lanes));
  attach_rows(&split, adopt_csr(owned, on_host));
  return split;
}

SplitCsr split_csr_in_place(Allocations *owned, Csr on_device, int64_t entries,
                            int64_t longest_row) {
  const DeviceCsr rows = describe_csr(on_device, entries);
  const int64_t longest = longest_uncut_row(rows.lanes);

  SplitCsr split = {.piece_sums = NULL};
  if (longest_row > longest) {
    const size_t bytes = sizeof(int64_t) * ((size_t)rows.stored_rows + 1);
    const Csr shape = {.stored_rows = rows.stored_rows,
                       .start = fetch_from_device(owned->backend, rows.start, bytes)};
    split = cut_long_rows(owned, &shape, longest);
    memory_release(shape.start);
  }

  attach_rows(&split, rows);
  return split;
}

void split_csr_multiply(const SplitCsr *csr, CsrLoopFunction *loop, ProductCall rows_call,
                        ProductCall totals_call) {
  // Even with no rows, the loop may have sums to start or a halo to hash.
  const bool starts_output = !rows_call.output.add;
  const bool hashes_halo = rows_call.halo_hash.log != NULL;
  if (csr->rows.stored_rows > 0 || starts_output || hashes_halo) loop(&csr->rows, &rows_call);

  if (csr->pieces.stored_rows == 0) return;

  const ProductCall pieces_call = {
      .x = rows_call.x, .output = {.y = csr->piece_sums}, .live = rows_call.live};
  loop(&csr->pieces, &pieces_call);

  totals_call.x = csr->piece_sums;
  loop(&csr->piece_totals, &totals_call);
}

void device_csr_mark_rows(const Backend *backend, const DeviceCsr *csr, RowSet *set) {
  LocalIndex *row = fetch_from_device(backend, csr->row, sizeof *row * (size_t)csr->stored_rows);
  for (LocalIndex i = 0; i < csr->stored_rows; i++)
    set[row[i] / SET_WORD_ROWS] |= row_set_bit(row[i]);
  memory_release(row);
}
