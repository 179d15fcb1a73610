// Vectors, and the work that kernels on them are credited with.
#include "backend/vector.h"

#include "base/memory.h"
#include "layout/slice_diagonals.h"

// For each element; see KERNEL_LIST.
typedef struct {
  EventId event;
  int flops, doubles;
  bool reads_diagonal;
} KernelCost;

#define KERNEL_COST(id, body, event, sums, flops, doubles, reads_diagonal)                         \
  {EVENT_##event, flops, doubles, reads_diagonal},
static const KernelCost costs[] = {KERNEL_LIST(KERNEL_COST)};

EventId kernel_event(KernelId id) { return costs[id].event; }

void kernel_count_work(const KernelCall *call) {
  const KernelCost cost = costs[call->id];
  int doubles = cost.doubles;
  if (cost.reads_diagonal && call->operands.diagonal) doubles += 1;

  work_add(WORK_FLOPS, (double)call->length * cost.flops);
  work_add(WORK_BYTES, (double)call->length * doubles * sizeof(double));
}

void kernel_run(const Backend *backend, const KernelCall *call) {
  event_begin(kernel_event(call->id));
  backend->kernel(call);
  kernel_count_work(call);
  event_end(kernel_event(call->id));
}

void vector_set(const Backend *backend, double *vector, int64_t length, double value) {
  const KernelCall set = {
      .id = KERNEL_SET, .length = length, .operands = {.y = vector, .alpha = value}};
  kernel_run(backend, &set);
}

double *vector_create(const Backend *backend, int64_t length) {
  const int64_t padded = length + 2L * SLICE_ROWS;
  double *start = backend->allocate(MEMORY_DEVICE, (size_t)padded * sizeof(double));

  // The threads that will use each part touch it first. That is not counted as work.
  backend->kernel(&(KernelCall){.id = KERNEL_SET, .length = padded, .operands = {.y = start}});
  return start + SLICE_ROWS;
}

void vector_destroy(const Backend *backend, double *vector) {
  if (vector) backend->release(MEMORY_DEVICE, vector - SLICE_ROWS);
}

Window window_open(const Backend *backend, double *vector, int64_t length) {
  Window window = {.backend = backend, .vector = vector, .length = length, .host = vector};
  if (backend->on_device) window.host = ALLOCATE(double, min64(length, WINDOW_LENGTH));
  return window;
}

bool window_next(Window *window) {
  window->first += window->count;
  window->count = window->length - window->first;

  if (window->backend->on_device) {
    window->count = min64(window->count, WINDOW_LENGTH);
    if (window->count == 0) memory_release(window->host);
  }
  return window->count > 0;
}

void window_read(const Window *window) {
  backend_copy_now(window->backend, COPY_TO_HOST, window->host, window->vector + window->first,
                   sizeof(double) * (size_t)window->count);
}

void window_write(const Window *window) {
  backend_copy_now(window->backend, COPY_TO_DEVICE, window->vector + window->first, window->host,
                   sizeof(double) * (size_t)window->count);
}
