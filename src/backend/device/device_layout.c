#include "backend/device/device_layout.h"

#include <string.h>

#include "base/memory.h"
#include "layout/strips.h"

enum { LONGEST_A_LANE = 128, PIECE_ENTRIES = 1024 };

static void *own(DeviceLayout *device, void *block) {
  return device->blocks[device->block_count++] = block;
}

// Takes over an array of the host's, and returns it in the back end's memory.
static void *adopt(DeviceLayout *device, void *host, size_t bytes) {
  const Backend *backend = device->backend;
  if (host && !backend->on_device) return own(device, host);
  void *block = host && bytes ? own(device, backend->allocate(MEMORY_DEVICE, bytes)) : NULL;
  if (block) backend_copy_now(backend, COPY_TO_DEVICE, block, host, bytes);
  memory_release(host);
  return block;
}
#define ADOPT(device, array, count) adopt(device, array, sizeof *(array) * (size_t)(count))

// A copy on the host, to be released.
static void *fetch_bytes(const DeviceLayout *device, const void *block, size_t bytes) {
  void *host = memory_allocate(bytes);
  backend_copy_now(device->backend, COPY_TO_HOST, host, block, bytes);
  return host;
}

static void *fetch(const DeviceLayout *device, int array) {
  const Layout *layout = &device->layout;
  return fetch_bytes(device, layout->array[array], layout_array_bytes(layout, array));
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

static DeviceCsr adopt_csr(DeviceLayout *device, Csr csr) {
  const int64_t entries = csr_nonzeros(&csr);
  csr.row = ADOPT(device, csr.row, csr.stored_rows);
  csr.start = ADOPT(device, csr.start, csr.stored_rows + 1);
  csr.column = ADOPT(device, csr.column, entries);
  csr.value = ADOPT(device, csr.value, entries);
  return describe_csr(csr, entries);
}

// `shape` needs only its rows and starts. The pieces' columns and values are left to the caller.
static SplitCsr cut_long_rows(DeviceLayout *device, const Csr *shape, int64_t longest) {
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
  const int64_t *start = ADOPT(device, bounds, 2 * pieces);
  SplitCsr split = {.pieces = {(LocalIndex)pieces, MOST_ROW_LANES, INT64_MAX, .start = start,
                               .end = start + pieces}};
  split.piece_totals = adopt_csr(device, totals);
  split.piece_sums =
      own(device, device->backend->allocate(MEMORY_DEVICE, sizeof(double) * (size_t)pieces));
  return split;
}

static SplitCsr with_rows(SplitCsr split, DeviceCsr rows) {
  split.rows = rows;
  split.rows.longest = LONGEST_A_LANE * rows.lanes;
  split.pieces.column = rows.column;
  split.pieces.value = rows.value;
  return split;
}

static SplitCsr adopt_split_csr(DeviceLayout *device, Csr csr) {
  if (csr.stored_rows == 0) {
    csr_destroy(&csr);
    return (SplitCsr){.rows = {.lanes = 1}};
  }
  const int64_t longest = LONGEST_A_LANE * lanes_for(csr_nonzeros(&csr), csr.stored_rows);
  const SplitCsr split = cut_long_rows(device, &csr, longest);
  return with_rows(split, adopt_csr(device, csr));
}

static SplitCsr split_whole_block(DeviceLayout *device) {
  const BlockFacts *block = &device->layout.block;
  const DeviceCsr rows = describe_csr(csr_of_layout(&device->layout), block->nonzeros);
  SplitCsr split = {.piece_sums = NULL};
  if (block->longest_row > LONGEST_A_LANE * rows.lanes) {
    const Csr shape = {block->rows, .start = fetch(device, CSR_START)};
    split = cut_long_rows(device, &shape, LONGEST_A_LANE * rows.lanes);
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
  return late->values = fetch(late->device, DIAGONALS_VALUE);
}

// A row's mirror images lie in other chunks, so they are found afterwards, from the pattern alone.
static void prepare_gather(DeviceLayout *device) {
  const Layout *layout = &device->layout;
  int64_t *start = fetch(device, DIAGONALS_START);
  LocalIndex *offset = fetch(device, DIAGONALS_OFFSET);
  LateFetch late = {device, NULL};
  const Offsets offsets = {.upper_only = layout->kind->half_stored,
                           .rows = layout->block.rows,
                           .slices = (LocalIndex)ceil_div(layout->block.rows, SLICE_ROWS),
                           .start = start,
                           .offset = offset,
                           .reach = INT32_MAX,
                           .values = fetch_values,
                           .context = &late};
  Csr crowded;
  const Gather gather = gather_build(&offsets, &crowded);
  LocalIndex *order = strips_order(&offsets, device->cache_bytes);
  device->arrays.array[GATHER_SLICES] = ADOPT(device, gather.slice, offsets.slices);
  device->arrays.array[GATHER_BATCHES] = ADOPT(device, gather.batch, gather.batch_count);
  device->arrays.block_order = ADOPT(device, order, ceil_div(offsets.rows, BLOCK_ROWS));
  device->gathers = true;
  device->crowded = adopt_split_csr(device, crowded);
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
  return format == FORMAT_CUSPARSE_SELL ? &vendor_sliced_ell_layout : hip_layout_for(format, tier);
}

static RowSet *copy_of_rows(const RowSet *rows, size_t bytes) {
  RowSet *copy = memory_allocate(bytes);
  return rows ? memcpy(copy, rows, bytes) : copy;
}

// A pass leaves unfinished the coupled rows and the rows of later passes.
static void find_unfinished_rows(DeviceLayout *device) {
  const DeviceCsr *passes[PASSES] = {NULL, &device->csr.rows, &device->csr.piece_totals,
                                     &device->crowded.rows, &device->crowded.piece_totals};
  const Layout *layout = &device->layout;
  const int first = device->listed >= 0 || layout_is_for_library(layout) ? PASS_LISTED : PASS_CSR;
  const size_t bytes = sizeof(RowSet) * (size_t)row_set_words(layout->block.rows);
  RowSet *later = copy_of_rows(layout->coupled, bytes);
  bool any = layout->coupled;
  for (int pass = PASSES - 1; pass >= first; pass--) {
    const LocalIndex count = pass > first ? passes[pass]->stored_rows : 0;
    if (any && (count || pass == first))
      device->unfinished[pass] = adopt(device, copy_of_rows(later, bytes), bytes);
    if (count == 0) continue;
    LocalIndex *row = fetch_bytes(device, passes[pass]->row, sizeof *row * (size_t)count);
    for (LocalIndex i = 0; i < count; i++) later[row[i] / SET_WORD_ROWS] |= row_set_bit(row[i]);
    memory_release(row);
    any = true;
  }
  memory_release(later);
}

DeviceLayout device_layout_create(const Backend *backend, Layout *layout, double cache_bytes) {
  DeviceLayout device = {backend, *layout, cache_bytes, .listed = -1,
                         .arrays = {.rows = layout->block.rows}};
  for (int k = 0; k < LAYOUT_ARRAYS; k++) device.arrays.array[k] = layout->array[k];
  device.layout.rest = (Csr){0};
  device.csr = adopt_split_csr(&device, layout->rest);
  if (layout->kind == &csr_layout) device.csr = split_whole_block(&device);
  for (int i = 0; i < COUNT_OF(listed); i++) {
    if (listed[i].kind != layout->kind) continue;
    device.listed = i;
    if (listed[i].prepare) listed[i].prepare(&device);
  }
  find_unfinished_rows(&device);
  *layout = (Layout){0};
  return device;
}

void device_layout_destroy(DeviceLayout *device) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++)
    if (device->layout.array[k]) device->backend->release(MEMORY_DEVICE, device->layout.array[k]);
  layout_release_rest(&device->layout);
  while (device->block_count)
    device->backend->release(MEMORY_DEVICE, device->blocks[--device->block_count]);
}

static ProductCall in_pass(const DeviceLayout *device, int pass, ProductCall call) {
  call.output.add |= pass > (device->listed >= 0 ? PASS_LISTED : PASS_CSR);
  if (call.sums) call.output.unfinished = device->unfinished[pass];
  return call;
}

static void multiply_split_csr(const DeviceLayout *device, int pass, const ProductLoops *loops,
                               const ProductCall *call) {
  const SplitCsr *csr = pass == PASS_CSR ? &device->csr : &device->crowded;
  ProductCall rows = in_pass(device, pass, *call), totals = in_pass(device, pass + 1, *call);
  // Only the first pass hashes the halo, and it does so even if it has no rows.
  totals.halo_hash.log = NULL;
  if (pass != PASS_CSR) rows.halo_hash.log = NULL;

  if (csr->rows.stored_rows || !rows.output.add || rows.halo_hash.log)
    loops->rows(&csr->rows, &rows);
  if (csr->pieces.stored_rows == 0) return;
  loops->rows(&csr->pieces,
              &(ProductCall){.x = call->x, .output = {.y = csr->piece_sums}, .live = call->live});
  totals.x = csr->piece_sums;
  loops->rows(&csr->piece_totals, &totals);
}

void device_layout_multiply(const DeviceLayout *device, const ProductLoops *loops,
                            const ProductCall *call) {
  const ProductCall first = in_pass(device, PASS_LISTED, *call);
  if (device->listed >= 0) loops->listed(device, &first);
  multiply_split_csr(device, PASS_CSR, loops, call);
  multiply_split_csr(device, PASS_CROWDED, loops, call);
}
