#include "backend/vector.h"

#include "base/memory.h"
#include "layout/slice_diagonals.h"

#define KERNEL_COST(id, body, event, sums, flops, doubles, reads_diagonal)                         \
  {EVENT_##event, flops, doubles, reads_diagonal},
static const struct {
  EventId event;
  int flops, doubles;
  bool reads_diagonal;
} costs[] = {KERNEL_LIST(KERNEL_COST)};

EventId kernel_event(KernelId id) { return costs[id].event; }

void kernel_count_work(const KernelCall *call) {
  const int doubles =
      costs[call->id].doubles + (costs[call->id].reads_diagonal && call->operands.diagonal);
  work_add(WORK_FLOPS, (double)call->length * costs[call->id].flops);
  work_add(WORK_BYTES, (double)call->length * doubles * sizeof(double));
}

void kernel_run(const Backend *backend, const KernelCall *call) {
  event_begin(kernel_event(call->id));
  backend->kernel(call);
  kernel_count_work(call);
  event_end(kernel_event(call->id));
}

void vector_set(const Backend *backend, double *vector, int64_t length, double value) {
  kernel_run(backend, &(KernelCall){KERNEL_SET, length, .operands = {.y = vector, .alpha = value}});
}

double *vector_create(const Backend *backend, int64_t length) {
  const int64_t padded = length + 2L * SLICE_ROWS;
  double *block = backend->allocate(MEMORY_DEVICE, (size_t)padded * sizeof(double));
  backend->kernel(&(KernelCall){KERNEL_SET, padded, .operands = {.y = block}});
  return block + SLICE_ROWS;
}

void vector_destroy(const Backend *backend, double *vector) {
  if (vector) backend->release(MEMORY_DEVICE, vector - SLICE_ROWS);
}

Window window_open(const Backend *backend, double *vector, int64_t length) {
  return (Window){backend, vector, length,
                  .host =
                      backend->on_device ? ALLOCATE(double, min64(length, WINDOW_LENGTH)) : vector};
}

bool window_next(Window *window) {
  const bool on_device = window->backend->on_device;
  window->first += window->count;
  window->count = min64(window->length - window->first, on_device ? WINDOW_LENGTH : INT64_MAX);
  if (window->count == 0 && on_device) memory_release(window->host);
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
