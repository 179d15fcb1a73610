// Allocates the probes' message buffers, and copies between their host and device sides.
#include "probe/buffer.h"

#include "base/error.h"

#include <stdlib.h>
#include <unistd.h>

const char *route_buffers(Route route) {
  static const char *const names[2][2] = {{"H H", "H D"}, {"D H", "D D"}};
  return names[route.send_on_device][route.receive_on_device];
}

// Ordinary pages, like a halo's buffers of up to 2 MiB. On memory_allocate's huge pages, every size
// would look faster as soon as the largest needed a buffer that big.
static char *allocate_on_host(size_t bytes, bool on_page) {
  const size_t alignment = on_page ? (size_t)sysconf(_SC_PAGESIZE) : _Alignof(max_align_t);

  void *host = NULL;
  if (posix_memalign(&host, alignment, bytes) != 0)
    error_abort(STATUS_REFUSED, "out of memory: the system refused %zu bytes", bytes);
  return host;
}

Buffer buffer_create(const Backend *backend, bool on_device, TransportKind transport, size_t bytes,
                     bool on_page) {
  if (bytes == 0) bytes = 1; // a device may answer a request for nothing with NULL

  Buffer buffer = {.backend = backend};
  if (on_device) {
    buffer.host = backend->allocate(MEMORY_PINNED, bytes);
    buffer.device = backend->allocate(MEMORY_DEVICE, bytes);
    buffer.for_mpi = transport == TRANSPORT_GPU_MPI ? buffer.device : buffer.host;
  } else {
    buffer.host = allocate_on_host(bytes, on_page);
    buffer.for_mpi = buffer.host;
  }
  return buffer;
}

void buffer_destroy(const Buffer *buffer) {
  if (buffer->device) {
    buffer->backend->release(MEMORY_DEVICE, buffer->device);
    buffer->backend->release(MEMORY_PINNED, buffer->host);
  } else {
    free(buffer->host);
  }
}

void buffer_copy(const Buffer *buffer, CopyDirection direction, size_t offset, size_t bytes) {
  if (!buffer->device || bytes == 0) return;

  const Backend *backend = buffer->backend;
  char *host = buffer->host + offset;
  char *device = buffer->device + offset;

  if (direction == COPY_TO_DEVICE)
    backend->copy(QUEUE_HALO, direction, device, host, bytes);
  else
    backend->copy(QUEUE_HALO, direction, host, device, bytes);
  backend->wait(QUEUE_HALO);
}
