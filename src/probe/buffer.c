#include "probe/buffer.h"

#include "base/error.h"

#include <stdlib.h>
#include <unistd.h>

const char *route_buffers(Route route) {
  static const char *const names[2][2] = {{"H H", "H D"}, {"D H", "D D"}};
  return names[route.send_on_device][route.receive_on_device];
}

Buffer buffer_create(const Backend *backend, bool on_device, TransportKind transport, size_t bytes,
                     bool on_page) {
  bytes += bytes == 0; // a device may answer a request for nothing with NULL
  if (!on_device) {
    // Ordinary pages, like a halo's buffers of up to 2 MiB. On memory_allocate's huge pages, every
    // size would look faster as soon as the largest needed a buffer that big.
    void *host = NULL;
    const size_t alignment = on_page ? (size_t)sysconf(_SC_PAGESIZE) : _Alignof(max_align_t);
    if (posix_memalign(&host, alignment, bytes))
      error_abort(STATUS_REFUSED, "out of memory: the system refused %zu bytes", bytes);
    return (Buffer){backend, host, NULL, host};
  }
  char *host = backend->allocate(MEMORY_PINNED, bytes);
  char *device = backend->allocate(MEMORY_DEVICE, bytes);
  return (Buffer){backend, host, device, transport == TRANSPORT_GPU_MPI ? device : host};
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
  char *host = buffer->host + offset, *device = buffer->device + offset;
  const bool up = direction == COPY_TO_DEVICE;
  buffer->backend->copy(QUEUE_HALO, direction, up ? device : host, up ? host : device, bytes);
  buffer->backend->wait(QUEUE_HALO);
}
