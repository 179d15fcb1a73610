// Message buffers on the host or the device. MPI gets a device buffer's own address if it is
// GPU-aware, and otherwise a pinned copy, which is filled before a send and emptied after a
// receive.
#pragma once

#include "backend/backend.h"

// Where every rank's two buffers lie, and how MPI reaches those on a device.
typedef struct {
  bool send_on_device, receive_on_device;
  TransportKind transport;
} Route;

static inline bool route_uses_device(Route route) {
  return route.send_on_device || route.receive_on_device;
}

static inline bool same_route(Route a, Route b) {
  return a.send_on_device == b.send_on_device && a.receive_on_device == b.receive_on_device &&
         a.transport == b.transport;
}

// "H H", "H D", "D H" or "D D", the send buffer first.
const char *route_buffers(Route route);

typedef struct {
  const Backend *backend;
  char *host, *device; // `device` is NULL for a buffer on the host
  char *for_mpi;       // one of the two
} Buffer;

// With `on_page`, a host buffer starts on a page.
Buffer buffer_create(const Backend *backend, bool on_device, TransportKind transport, size_t bytes,
                     bool on_page);
void buffer_destroy(const Buffer *buffer);

// Copies between the two sides, if there are two, and waits.
void buffer_copy(const Buffer *buffer, CopyDirection direction, size_t offset, size_t bytes);

static inline bool buffer_is_staged(const Buffer *buffer) {
  return buffer->device != NULL && buffer->for_mpi != buffer->device;
}

// The address to send from, once the bytes are there.
static inline char *buffer_outgoing(const Buffer *buffer, size_t offset, size_t bytes) {
  if (buffer_is_staged(buffer)) buffer_copy(buffer, COPY_TO_HOST, offset, bytes);
  return buffer->for_mpi + offset;
}

// Completes a receive into for_mpi + offset.
static inline void buffer_arrived(const Buffer *buffer, size_t offset, size_t bytes) {
  if (buffer_is_staged(buffer)) buffer_copy(buffer, COPY_TO_DEVICE, offset, bytes);
}
