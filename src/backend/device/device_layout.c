// Gets a diagonal block ready for a device's loops, and runs the passes of its product.
#include "backend/device/device_layout.h"

#include <string.h>

#include "base/memory.h"
#include "layout/strips.h"

// A copy on the host of one of the layout's arrays, which the caller releases.
static void *fetch_array(const DeviceLayout *device, int array) {
  const Layout *layout = &device->layout;
  const size_t bytes = layout_array_bytes(layout, array);
  return fetch_from_device(device->owned.backend, layout->array[array], bytes);
}

// The values are most of a matrix, so they come back to the host only if crowded rows need them.
typedef struct {
  const DeviceLayout *device;
  double *values;
} LateFetch;

static const double *fetch_values(void *context) {
  LateFetch *late = context;
  late->values = fetch_array(late->device, OFFSETS_VALUE);
  return late->values;
}

// A row's mirror images lie in other chunks, so they are found afterwards, from the pattern alone.
static void prepare_term_lists(DeviceLayout *device) {
  const Layout *layout = &device->layout;
  int64_t *start = fetch_array(device, OFFSETS_START);
  LocalIndex *offset = fetch_array(device, OFFSETS_OFFSET);
  LateFetch late = {.device = device};
  const Offsets offsets = {.upper_only = layout->kind->half_stored,
                           .rows = layout->facts.rows,
                           .slices = (LocalIndex)ceil_div(layout->facts.rows, SLICE_ROWS),
                           .start = start,
                           .offset = offset,
                           .reach = INT32_MAX,
                           .values = fetch_values,
                           .context = &late};

  Csr crowded;
  const TermLists lists = term_lists_build(&offsets, &crowded);
  LocalIndex *order = strips_order(&offsets, device->cache_bytes);

  Allocations *owned = &device->owned;
  DeviceArrays *arrays = &device->arrays;
  arrays->array[OFFSETS_SLICE_TERMS] = ADOPT(owned, lists.slice, offsets.slices);
  arrays->array[OFFSETS_TERM_BATCHES] = ADOPT(owned, lists.batch, lists.batch_count);
  arrays->thread_block_order = ADOPT(owned, order, ceil_div(offsets.rows, THREAD_BLOCK_ROWS));
  device->has_term_lists = true;
  device->crowded = split_csr_adopt(owned, crowded);

  RELEASE(start, offset, late.values);
}

// For each listed layout, what to do once its arrays are on the device.
#define PREPARATION(format, kind, prepare, ...) prepare,
static void (*const preparations[])(DeviceLayout *device) = {DEVICE_LAYOUT_LIST(PREPARATION)};

static ProductPass first_pass(const DeviceLayout *device) {
  if (device->place != NOT_LISTED || device->layout.kind->for_library) return PASS_LISTED;
  return PASS_CSR_ROWS;
}

// The set as it is now, in the device's memory.
static const RowSet *upload_row_set(Allocations *owned, const RowSet *set, size_t bytes) {
  RowSet *copy = memory_allocate(bytes);
  memcpy(copy, set, bytes);
  return allocations_adopt(owned, copy, bytes);
}

// A pass leaves unfinished the rows that later passes add to, and the coupled rows, which the
// off-diagonal block adds to. So the set grows from the last pass to the first.
static void find_unfinished_rows(DeviceLayout *device) {
  const DeviceCsr *matrix_of[PASS_COUNT] = {[PASS_CSR_ROWS] = &device->csr.rows,
                                            [PASS_CSR_TOTALS] = &device->csr.piece_totals,
                                            [PASS_CROWDED_ROWS] = &device->crowded.rows,
                                            [PASS_CROWDED_TOTALS] = &device->crowded.piece_totals};
  const Layout *layout = &device->layout;
  Allocations *owned = &device->owned;

  const size_t bytes = sizeof(RowSet) * (size_t)row_set_words(layout->facts.rows);
  RowSet *later_rows = memory_allocate(bytes);
  bool has_later_rows = layout->coupled != NULL;
  if (has_later_rows) memcpy(later_rows, layout->coupled, bytes);

  const int first = first_pass(device);
  for (int pass = PASS_COUNT - 1; pass > first; pass--) {
    if (matrix_of[pass]->stored_rows == 0) continue;

    if (has_later_rows) device->unfinished[pass] = upload_row_set(owned, later_rows, bytes);
    device_csr_mark_rows(owned->backend, matrix_of[pass], later_rows);
    has_later_rows = true;
  }
  if (has_later_rows) device->unfinished[first] = upload_row_set(owned, later_rows, bytes);

  memory_release(later_rows);
}

DeviceLayout device_layout_create(const Backend *backend, Layout *layout, double cache_bytes) {
  DeviceLayout device = {.owned = {.backend = backend},
                         .layout = *layout,
                         .cache_bytes = cache_bytes,
                         .place = device_layout_place(layout->kind->format),
                         .arrays = {.rows = layout->facts.rows}};
  for (int k = 0; k < LAYOUT_ARRAYS; k++) device.arrays.array[k] = layout->array[k];

  device.csr = split_csr_adopt(&device.owned, layout->rest);
  device.layout.rest = (Csr){0};

  // -format csr leaves nothing over, and its own arrays take that place.
  if (layout->kind->format == FORMAT_CSR && !layout->kind->for_library) {
    device.csr = split_csr_in_place(&device.owned, csr_of_layout(layout), layout->facts.nonzeros,
                                    layout->facts.longest_row);
  }

  if (device.place != NOT_LISTED && preparations[device.place]) preparations[device.place](&device);
  find_unfinished_rows(&device);

  *layout = (Layout){0};
  return device;
}

void device_layout_destroy(DeviceLayout *device) {
  const Backend *backend = device->owned.backend;
  for (int k = 0; k < LAYOUT_ARRAYS; k++) {
    if (device->layout.array[k]) backend->release(MEMORY_DEVICE, device->layout.array[k]);
  }

  layout_release_rest(&device->layout);
  allocations_release(&device->owned);
}

static ProductCall call_for_pass(const DeviceLayout *device, const ProductCall *whole,
                                 ProductPass pass) {
  ProductCall call = *whole;
  if (pass > first_pass(device)) call.output.add = true;
  if (call.sums) call.output.unfinished = device->unfinished[pass];
  return call;
}

void device_layout_multiply(const DeviceLayout *device, const ProductLoops *loops,
                            const ProductCall *call) {
  if (device->place != NOT_LISTED) {
    const ProductCall listed_call = call_for_pass(device, call, PASS_LISTED);
    loops->listed(device, &listed_call);
  }

  split_csr_multiply(&device->csr, loops->csr, call_for_pass(device, call, PASS_CSR_ROWS),
                     call_for_pass(device, call, PASS_CSR_TOTALS));
  split_csr_multiply(&device->crowded, loops->csr, call_for_pass(device, call, PASS_CROWDED_ROWS),
                     call_for_pass(device, call, PASS_CROWDED_TOTALS));
}
