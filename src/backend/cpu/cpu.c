// The host as a back end: one memory, and calls that finish before they return.
#include "backend/cpu/cpu.h"

#include "base/memory.h"

#include <string.h>

static bool open_host(const Options *options, int node_rank, int node_ranks, DeviceInfo *info) {
  (void)options;
  (void)node_rank;
  (void)node_ranks;
  *info = (DeviceInfo){0};
  return true;
}

static void close_host(void) {}

static void *allocate(MemorySpace space, size_t bytes) {
  (void)space;
  return memory_allocate(bytes);
}

static void release(MemorySpace space, void *allocation) {
  (void)space;
  memory_release(allocation);
}

static void copy(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes) {
  (void)queue;
  (void)direction;
  memcpy(to, from, bytes);
}

static void order(Queue later, Queue earlier) {
  (void)later;
  (void)earlier;
}

static void wait_for(Queue queue) { (void)queue; }

const Backend cpu_backend = {
    .fuses_direction = true,
    .layout_for = cpu_layout_for,
    .best_overlap = OVERLAP_SCATTER_FIRST,
    .open = open_host,
    .close = close_host,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .order = order,
    .wait = wait_for,
    .diagonal_create = cpu_diagonal_create,
    .diagonal_destroy = cpu_diagonal_destroy,
    .multiply = cpu_multiply,
    .off_diagonal_create = cpu_off_diagonal_create,
    .off_diagonal_destroy = cpu_off_diagonal_destroy,
    .multiply_add = cpu_multiply_add,
    .pack = cpu_pack,
    .kernel = cpu_kernel,
};
