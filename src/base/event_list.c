// What is known of each event in the list.
#include "base/event_list.h"

#define EVENT_NAME(id, name, is_kernel) name,
#define EVENT_IS_KERNEL(id, name, is_kernel) is_kernel,

static const char *const names[] = {EVENT_LIST(EVENT_NAME)};
static const bool kernels[] = {EVENT_LIST(EVENT_IS_KERNEL)};

const char *event_name(EventId id) { return names[id]; }

bool event_is_kernel(EventId id) { return kernels[id]; }

bool event_is_halo_copy(EventId id) {
  return id == EVENT_COPY_FROM_DEVICE || id == EVENT_COPY_TO_DEVICE;
}
