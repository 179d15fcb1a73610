// Moves arrays between the host and a back end's memory.
#include "backend/device/allocations.h"

#include "base/memory.h"

static void *own(Allocations *owned, void *allocation) {
  owned->list[owned->count] = allocation;
  owned->count++;
  return allocation;
}

void *allocations_add(Allocations *owned, size_t bytes) {
  return own(owned, owned->backend->allocate(MEMORY_DEVICE, bytes));
}

void *allocations_adopt(Allocations *owned, void *on_host, size_t bytes) {
  if (!on_host) return NULL;
  if (!owned->backend->on_device) return own(owned, on_host);

  void *on_device = NULL;
  if (bytes > 0) {
    on_device = allocations_add(owned, bytes);
    backend_copy_now(owned->backend, COPY_TO_DEVICE, on_device, on_host, bytes);
  }

  memory_release(on_host);
  return on_device;
}

void allocations_release(Allocations *owned) {
  for (int i = owned->count - 1; i >= 0; i--)
    owned->backend->release(MEMORY_DEVICE, owned->list[i]);
  owned->count = 0;
}

void *fetch_from_device(const Backend *backend, const void *on_device, size_t bytes) {
  void *on_host = memory_allocate(bytes);
  backend_copy_now(backend, COPY_TO_HOST, on_host, on_device, bytes);
  return on_host;
}
