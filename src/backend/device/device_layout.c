#include "backend/device/device_layout.h"

#include <string.h>

#include "base/memory.h"
#include "layout/strips.h"

enum { LONGEST_A_LANE = 128, PIECE_ENTRIES = 1024 };

static void *own(Allocations *owned, void *block) { return owned->list[owned->count++] = block; }

static void release_all(Allocations *owned) {
  while (owned->count) owned->backend->release(MEMORY_DEVICE, owned->list[--owned->count]);
}

// Takes over an array of the host's, and returns it in the back end's memory.
static void *adopt(Allocations *owned, void *host, size_t bytes) {
  const Backend *backend = owned->backend;
  if (host && !backend->on_device) return own(owned, host);
  void *block = host && bytes ? own(owned, backend->allocate(MEMORY_DEVICE, bytes)) : NULL;
  if (block) backend_copy_now(backend, COPY_TO_DEVICE, block, host, bytes);
  memory_release(host);
  return block;
}
#define ADOPT(owned, array, count) adopt(owned, array, sizeof *(array) * (size_t)(count))

// A copy on the host, to be released.
static void *fetch_bytes(const Allocations *owned, const void *block, size_t bytes) {
  void *host = memory_allocate(bytes);
  backend_copy_now(owned->backend, COPY_TO_HOST, host, block, bytes);
  return host;
}

static void *fetch(const DeviceLayout *device, int array) {
  const Layout *layout = &device->layout;
  return fetch_bytes(&device->owned, layout->array[array], layout_array_bytes(layout, array));
}

static int lanes_for(int64_t entries, LocalIndex rows) {
  int lanes = 1;
  while (lanes < MOST_ROW_LANES && (int64_t)lanes * CSR_BATCH * rows < entries) lanes *= 2;
  return lanes;
}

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

// `shape` needs only its rows and starts. The pieces' columns and values are left to the caller.
static SplitCsr cut_long_rows(Allocations *owned, const Csr *shape, int64_t longest) {
  int64_t *counts = ALLOCATE(int64_t, shape->stored_rows + 1);
  for (LocalIndex i = 0; i < shape->stored_rows; i++) {
    const int64_t length = shape->start[i + 1] - shape->start[i];
    if (length > longest) counts[i + 1] = ceil_div(length, PIECE_ENTRIES);
  }
  Csr totals = csr_from_lengths(counts, shape->stored_rows);
  const int64_t pieces = csr_nonzeros(&totals);
  if (pieces == 0) {
    csr_destroy(&totals);
    return (SplitCsr){.piece_sums = NULL};
  }
  int64_t *bounds = ALLOCATE(int64_t, 2 * pieces); // all the starts, then all the ends
  for (LocalIndex i = 0; i < totals.stored_rows; i++) {
    const LocalIndex stored = totals.row[i];
    for (int64_t piece = totals.start[i]; piece < totals.start[i + 1]; piece++) {
      bounds[piece] = shape->start[stored] + (piece - totals.start[i]) * PIECE_ENTRIES;
      bounds[pieces + piece] = min64(bounds[piece] + PIECE_ENTRIES, shape->start[stored + 1]);
      totals.column[piece] = (LocalIndex)piece;
      totals.value[piece] = 1;
    }
    if (shape->row) totals.row[i] = shape->row[stored];
  }
  const int64_t *start = ADOPT(owned, bounds, 2 * pieces);
  SplitCsr split = {.pieces = {(LocalIndex)pieces, MOST_ROW_LANES, INT64_MAX, .start = start,
                               .end = start + pieces}};
  split.piece_totals = adopt_csr(owned, totals);
  split.piece_sums =
      own(owned, owned->backend->allocate(MEMORY_DEVICE, sizeof(double) * (size_t)pieces));
  return split;
}

static SplitCsr with_rows(SplitCsr split, DeviceCsr rows) {
  split.rows = rows;
  split.rows.longest = LONGEST_A_LANE * rows.lanes;
  split.pieces.column = rows.column;
  split.pieces.value = rows.value;
  return split;
}

static SplitCsr adopt_split_csr(Allocations *owned, Csr csr) {
  if (csr.stored_rows == 0) {
    csr_destroy(&csr);
    return (SplitCsr){.rows = {.lanes = 1}};
  }
  const int64_t longest = LONGEST_A_LANE * lanes_for(csr_nonzeros(&csr), csr.stored_rows);
  const SplitCsr split = cut_long_rows(owned, &csr, longest);
  return with_rows(split, adopt_csr(owned, csr));
}

static SplitCsr split_whole_block(DeviceLayout *device) {
  const DiagonalFacts *block = &device->layout.facts;
  const DeviceCsr rows = describe_csr(csr_of_layout(&device->layout), block->nonzeros);
  SplitCsr split = {.piece_sums = NULL};
  if (block->longest_row > LONGEST_A_LANE * rows.lanes) {
    const Csr shape = {block->rows, .start = fetch(device, CSR_START)};
    split = cut_long_rows(&device->owned, &shape, LONGEST_A_LANE * rows.lanes);
    memory_release(shape.start);
  }
  return with_rows(split, rows);
}

typedef struct {
  const DeviceLayout *device;
  double *values;
} LateFetch;

static const double *fetch_values(void *context) {
  LateFetch *late = context;
  return late->values = fetch(late->device, OFFSETS_VALUE);
}

// A row's mirror images lie in other chunks, so they are found afterwards, from the pattern alone.
static void prepare_term_lists(DeviceLayout *device) {
  const Layout *layout = &device->layout;
  int64_t *start = fetch(device, OFFSETS_START);
  LocalIndex *offset = fetch(device, OFFSETS_OFFSET);
  LateFetch late = {device, NULL};
  const Offsets offsets = {.upper_only = layout->kind->half_stored,
                           .rows = layout->facts.rows,
                           .slices = (LocalIndex)ceil_div(layout->facts.rows, SLICE_ROWS),
                           .start = start,
                           .offset = offset,
                           .reach = INT32_MAX,
                           .values = fetch_values,
                           .context = &late};
  Csr crowded;
  const TermLists gather = term_lists_build(&offsets, &crowded);
  LocalIndex *order = strips_order(&offsets, device->cache_bytes);
  device->arrays.array[OFFSETS_SLICE_TERMS] = ADOPT(&device->owned, gather.slice, offsets.slices);
  device->arrays.array[OFFSETS_TERM_BATCHES] =
      ADOPT(&device->owned, gather.batch, gather.batch_count);
  device->arrays.block_order = ADOPT(&device->owned, order, ceil_div(offsets.rows, BLOCK_ROWS));
  device->gathers = true;
  device->crowded = adopt_split_csr(&device->owned, crowded);
  RELEASE(start, offset, late.values);
}

#define DECLARE_KIND(format, kind, ...) extern const LayoutKind kind;
DEVICE_LAYOUT_LIST(DECLARE_KIND)
#define LISTED(format, kind, prepare, ...) {format, &(kind), prepare},
static const struct {
  Format format;
  const LayoutKind *kind;
  void (*prepare)(DeviceLayout *device);
} listed[] = {DEVICE_LAYOUT_LIST(LISTED)};

const LayoutKind *device_layout_for(Format format, Tier tier, const LayoutKind *library_csr) {
  if (format == FORMAT_CSR) return tier == TIER_BASELINE ? library_csr : &csr_layout;
  for (int i = 0; i < COUNT_OF(listed); i++)
    if (listed[i].format == format) return listed[i].kind;
  return NULL;
}

const LayoutKind *hip_layout_for(Format format, Tier tier) {
  return device_layout_for(format, tier, &vendor_csr_layout);
}

const LayoutKind *cuda_layout_for(Format format, Tier tier) {
  return format == FORMAT_CUSPARSE_SELL ? &cusparse_sell_layout : hip_layout_for(format, tier);
}

static RowSet *copy_of_rows(const RowSet *rows, size_t bytes) {
  RowSet *copy = memory_allocate(bytes);
  return rows ? memcpy(copy, rows, bytes) : copy;
}

static void add_rows_of(const Allocations *owned, const DeviceCsr *csr, RowSet *set) {
  LocalIndex *row = fetch_bytes(owned, csr->row, sizeof *row * (size_t)csr->stored_rows);
  for (LocalIndex i = 0; i < csr->stored_rows; i++)
    set[row[i] / SET_WORD_ROWS] |= row_set_bit(row[i]);
  memory_release(row);
}

// A pass leaves unfinished the coupled rows and the rows of later passes.
static void find_unfinished_rows(DeviceLayout *device) {
  const DeviceCsr *passes[PASSES] = {NULL, &device->csr.rows, &device->csr.piece_totals,
                                     &device->crowded.rows, &device->crowded.piece_totals};
  const Layout *layout = &device->layout;
  const int first = device->listed >= 0 || layout->kind->for_library ? PASS_LISTED : PASS_CSR;
  const size_t bytes = sizeof(RowSet) * (size_t)row_set_words(layout->facts.rows);
  RowSet *later = copy_of_rows(layout->coupled, bytes);
  bool any = layout->coupled;
  for (int pass = PASSES - 1; pass >= first; pass--) {
    const LocalIndex count = pass > first ? passes[pass]->stored_rows : 0;
    if (any && (count || pass == first))
      device->unfinished[pass] = adopt(&device->owned, copy_of_rows(later, bytes), bytes);
    if (count == 0) continue;
    add_rows_of(&device->owned, passes[pass], later);
    any = true;
  }
  memory_release(later);
}

DeviceLayout device_layout_create(const Backend *backend, Layout *layout, double cache_bytes) {
  DeviceLayout device = {{.backend = backend},
                         *layout,
                         cache_bytes,
                         .listed = -1,
                         .arrays = {.rows = layout->facts.rows}};
  for (int k = 0; k < LAYOUT_ARRAYS; k++) device.arrays.array[k] = layout->array[k];
  device.layout.rest = (Csr){0};
  device.csr = adopt_split_csr(&device.owned, layout->rest);
  if (layout->kind->format == FORMAT_CSR && !layout->kind->for_library)
    device.csr = split_whole_block(&device);
  for (int i = 0; i < COUNT_OF(listed); i++) {
    if (listed[i].format != layout->kind->format) continue;
    device.listed = i;
    if (listed[i].prepare) listed[i].prepare(&device);
  }
  find_unfinished_rows(&device);
  *layout = (Layout){0};
  return device;
}

void device_layout_destroy(DeviceLayout *device) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++)
    if (device->layout.array[k])
      device->owned.backend->release(MEMORY_DEVICE, device->layout.array[k]);
  layout_release_rest(&device->layout);
  release_all(&device->owned);
}

DeviceOffDiagonal device_off_diagonal_create(const Backend *backend, OffDiagonal *off_diagonal) {
  DeviceOffDiagonal device = {.owned = {.backend = backend}};
  device.csr = adopt_split_csr(&device.owned, off_diagonal->entries);
  if (device.csr.piece_totals.stored_rows == 0) return device;

  const size_t bytes = sizeof(RowSet) * (size_t)row_set_words(off_diagonal->rows);
  RowSet *long_rows = memory_allocate(bytes);
  add_rows_of(&device.owned, &device.csr.piece_totals, long_rows);
  device.long_rows = adopt(&device.owned, long_rows, bytes);
  return device;
}

void device_off_diagonal_destroy(DeviceOffDiagonal *device) { release_all(&device->owned); }

static ProductCall in_pass(const DeviceLayout *device, int pass, ProductCall call) {
  call.output.add |= pass > (device->listed >= 0 ? PASS_LISTED : PASS_CSR);
  if (call.sums) call.output.unfinished = device->unfinished[pass];
  return call;
}

// `rows` is the call for the rows that are not cut, and `totals` that for the others.
static void multiply_split_csr(const SplitCsr *csr, const ProductLoops *loops, ProductCall rows,
                               ProductCall totals) {
  if (csr->rows.stored_rows || !rows.output.add || rows.halo_hash.log)
    loops->rows(&csr->rows, &rows);
  if (csr->pieces.stored_rows == 0) return;

  loops->rows(&csr->pieces,
              &(ProductCall){.x = rows.x, .output = {.y = csr->piece_sums}, .live = rows.live});
  totals.x = csr->piece_sums;
  loops->rows(&csr->piece_totals, &totals);
}

void device_layout_multiply(const DeviceLayout *device, const ProductLoops *loops,
                            const ProductCall *call) {
  const ProductCall first = in_pass(device, PASS_LISTED, *call);
  if (device->listed >= 0) loops->listed(device, &first);
  multiply_split_csr(&device->csr, loops, in_pass(device, PASS_CSR, *call),
                     in_pass(device, PASS_CSR + 1, *call));
  multiply_split_csr(&device->crowded, loops, in_pass(device, PASS_CROWDED, *call),
                     in_pass(device, PASS_CROWDED + 1, *call));
}

void device_off_diagonal_multiply_add(const DeviceOffDiagonal *device, const ProductLoops *loops,
                                      const ProductCall *call) {
  ProductCall rows = *call;
  if (call->sums) rows.output.unfinished = device->long_rows;

  ProductCall totals = *call;
  totals.halo_hash.log = NULL; // the first kernel has hashed it

  multiply_split_csr(&device->csr, loops, rows, totals);
}
