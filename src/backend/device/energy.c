// Reads a GPU's energy counter. Every call of NVML and AMD SMI returns 0 for success.
#include "backend/device/energy.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *library;
static void *metered_device; // the library's handle

// Once a counter is open, one of these reads it.
static int (*nvml_millijoules)(void *device, unsigned long long *energy);
static int (*amd_ticks)(void *device, uint64_t *ticks, float *microjoules_per_tick, uint64_t *time);

// The library must keep to its own symbols. AMD SMI exports a table that ROCm SMI, which RCCL
// links, has too; if they shared it, both would free it at exit.
static void *open_library(const char *name) { return dlopen(name, RTLD_NOW | RTLD_DEEPBIND); }

static void open_nvml(const char *pci_bus_id) {
  library = open_library("libnvidia-ml.so.1");
  if (!library) return;

  int (*start)(void) = dlsym(library, "nvmlInit_v2");
  int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
  if (!start || !find) return;

  if (start() != 0) return;
  if (find(pci_bus_id, &metered_device) != 0) return;
  nvml_millijoules = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
}

static double nvml_joules(void *device) {
  unsigned long long millijoules = 0;
  if (nvml_millijoules(device, &millijoules) != 0) return NAN;
  return 1e-3 * (double)millijoules;
}

static double amd_joules(void *device) {
  uint64_t ticks = 0;
  float microjoules_per_tick = 0;
  uint64_t time = 0;
  if (amd_ticks(device, &ticks, &microjoules_per_tick, &time) != 0) return NAN;
  return 1e-6 * microjoules_per_tick * (double)ticks;
}

// From domain:bus:device.function, in hexadecimal, to the 64 bits of an amdsmi_bdf_t.
static uint64_t pci_number(const char *text) {
  static const int lowest_bit_of_field[] = {16, 8, 3, 0};

  uint64_t number = 0;
  for (int i = 0; i < COUNT_OF(lowest_bit_of_field); i++) {
    char *separator = NULL;
    const uint64_t field = strtoull(text, &separator, 16);
    number |= field << lowest_bit_of_field[i];

    if (*separator == '\0') break;
    text = separator + 1;
  }
  return number;
}

// Finds the other die of the same MI250X module, or NULL if this process cannot see it. AMD SMI
// gives each die a socket of its own, so only the link tells: the dies of one module are joined at
// 200 GB/s, and those of different modules at 100 or less.
static void *other_die_of(void *die) {
  enum { MOST_SOCKETS = 64, MODULE_MB_PER_S = 200000 };

  int (*list_sockets)(uint32_t *, void **) = dlsym(library, "amdsmi_get_socket_handles");
  int (*list_dies)(void *, uint32_t *, void **) = dlsym(library, "amdsmi_get_processor_handles");
  int (*bandwidth_between)(void *, void *, uint64_t *, uint64_t *) =
      dlsym(library, "amdsmi_get_minmax_bandwidth_between_processors");
  if (!list_sockets || !list_dies || !bandwidth_between) return NULL;

  void *sockets[MOST_SOCKETS];
  uint32_t socket_count = MOST_SOCKETS;
  if (list_sockets(&socket_count, sockets) != 0) return NULL;

  for (uint32_t i = 0; i < socket_count; i++) {
    void *other = NULL;
    uint32_t die_count = 1;
    if (list_dies(sockets[i], &die_count, &other) != 0 || other == die) continue;

    uint64_t least = 0;
    uint64_t most = 0;
    if (bandwidth_between(die, other, &least, &most) != 0) continue;
    if (most >= MODULE_MB_PER_S) return other;
  }
  return NULL;
}

// Changes `meter` if another die's counter stands for this one.
static void open_amd_smi(const char *pci_bus_id, uint64_t *meter) {
  enum { INIT_AMD_GPUS = 2 };

  library = open_library("libamd_smi.so");
  if (!library) return;

  int (*start)(uint64_t) = dlsym(library, "amdsmi_init");
  int (*find)(uint64_t, void **) = dlsym(library, "amdsmi_get_processor_handle_from_bdf");
  int (*address_of)(void *, uint64_t *) = dlsym(library, "amdsmi_get_gpu_device_bdf");
  if (!start || !find || !address_of) return;

  if (start(INIT_AMD_GPUS) != 0) return;
  if (find(pci_number(pci_bus_id), &metered_device) != 0) return;
  amd_ticks = dlsym(library, "amdsmi_get_energy_count");
  if (!amd_ticks) return;

  // One die of an MI250X counts for both, and the other's counter stays at zero.
  if (amd_joules(metered_device) == 0) {
    void *counting_die = other_die_of(metered_device);
    if (counting_die && address_of(counting_die, meter) == 0) metered_device = counting_die;
  }
}

uint64_t gpu_energy_open(Vendor vendor, const char *pci_bus_id) {
  uint64_t meter = pci_number(pci_bus_id);
  if (vendor == VENDOR_NVIDIA) open_nvml(pci_bus_id);
  if (vendor == VENDOR_AMD) open_amd_smi(pci_bus_id, &meter);
  return meter;
}

double gpu_energy_joules(void) {
  if (nvml_millijoules) return nvml_joules(metered_device);
  if (amd_ticks) return amd_joules(metered_device);
  return NAN;
}
