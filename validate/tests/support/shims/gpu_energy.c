// Stands in for NVML and AMD SMI. Between readings, the GPU on bus b uses 1.5 (b + 1) J.
//
// AMD's eight are the dies of four MI250X. Buses 0 and 1 are one module, and so on; the counter of
// a module is that of its first die or, in the second module, of its last.
#include "smi_table.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { BUSES = 8, FAILED = 1 };
static unsigned long long counters[BUSES];

static long bus_of(const void *device) { return (const unsigned long long *)device - counters; }

int nvmlInit_v2(void) { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, void **device) {
  *device = &counters[strtol(id + sizeof "0000", NULL, 16)];
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules) {
  *millijoules = 1000000 + (counters[bus_of(device)] += 1500 * (bus_of(device) + 1));
  return 0;
}

// As AMD SMI's header has it.
typedef union {
  struct {
    uint64_t function : 3, device : 5, bus : 8, domain : 48;
  };
  uint64_t whole;
} Address;

int amdsmi_init(uint64_t flags) { return flags == 2 ? 0 : FAILED; }

int amdsmi_get_processor_handle_from_bdf(Address address, void **device) {
  if (address.domain || address.bus >= BUSES || address.device || address.function) return FAILED;
  *device = &counters[address.bus];
  return 0;
}

int amdsmi_get_gpu_device_bdf(void *device, Address *address) {
  *address = (Address){.bus = (uint64_t)bus_of(device)};
  return 0;
}

// With HIDE_OTHER_DIES, as in a cgroup that admits one.
int amdsmi_get_socket_handles(uint32_t *count, void **sockets) {
  *count = getenv("HIDE_OTHER_DIES") ? 0 : BUSES;
  for (uint32_t i = 0; i < *count; i++) sockets[i] = &counters[i];
  return 0;
}

int amdsmi_get_processor_handles(void *socket, uint32_t *count, void **devices) {
  *count = 1;
  *devices = socket;
  return 0;
}

int amdsmi_get_minmax_bandwidth_between_processors(void *from, void *to, uint64_t *least,
                                                   uint64_t *most) {
  *least = 50000;
  *most = bus_of(from) / 2 == bus_of(to) / 2 ? 200000 : 100000;
  return from == to ? FAILED : 0;
}

int amdsmi_get_energy_count(void *device, uint64_t *ticks, float *microjoules, uint64_t *time) {
  const long bus = bus_of(device);
  const bool counts = bus % 2 == (bus / 2 == 1);
  *ticks = counts ? counters[bus] += 600000 * (bus + 1) : 0;
  *microjoules = 2.5F;
  *time = 0;
  return 0;
}
