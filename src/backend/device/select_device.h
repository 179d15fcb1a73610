// Finding a rank's GPU, which the Kokkos back end does in the same way.
#pragma once

#include "backend/device/for_cxx.h"
#include "backend/device/vendor.h"

// The runtime reports L2 alone, but AMD's MI300 (gfx94x) and MI350 (gfx950) have 256 MiB beyond it.
static inline double last_cache_bytes(const GPU_PROPERTIES &properties) {
#ifdef WITH_HIP
  const char *architecture = properties.gcnArchName;
  const bool is_mi300 = strncmp(architecture, "gfx94", strlen("gfx94")) == 0;
  const bool is_mi350 = strncmp(architecture, "gfx950", strlen("gfx950")) == 0;
  if (is_mi300 || is_mi350) return 256.0 * 1024 * 1024;
#endif
  return properties.l2CacheSize;
}

// Under some versions of ROCm an MI250X has no name. Its architecture, such as gfx90a, stands in.
static inline void name_device(const GPU_PROPERTIES &properties, DeviceInfo *info) {
  snprintf(info->name, sizeof info->name, "%.127s", properties.name);
  if (info->name[0]) return;

#ifdef WITH_HIP
  const int before_features = (int)strcspn(properties.gcnArchName, ":");
  snprintf(info->name, sizeof info->name, "%.*s", before_features, properties.gcnArchName);
#else
  snprintf(info->name, sizeof info->name, "sm_%d%d", properties.major, properties.minor);
#endif
}

// How many devices this rank can see. Raises an error if there is none.
static inline int count_visible_devices() {
  int visible = 0;
  const GPU(Error_t) outcome = GPU(GetDeviceCount)(&visible);
  if (outcome == GPU(Success) && visible > 0) return visible;

  const char *cause = outcome == GPU(Success) ? "none is visible" : GPU(GetErrorString)(outcome);
  error_raise(STATUS_REFUSED,
              "no " GPU_PLATFORM " device can be used (%s); " GPU_REMEDY ", or use -backend cpu",
              cause);
  return 0;
}

// Makes the device current, and asks how much memory it has. Raises an error if it cannot.
static inline bool enter_device(int device, DeviceInfo *info) {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  GPU(Error_t) outcome = GPU(SetDevice)(device);
  if (outcome == GPU(Success)) outcome = GPU(MemGetInfo)(&free_bytes, &total_bytes);

  if (outcome != GPU(Success)) {
    return error_raise(STATUS_REFUSED,
                       "%s device %d cannot be opened (%s); it may be full, or set to admit one "
                       "process: start one rank for each GPU, or choose with -device_map",
                       GPU_PLATFORM, device, GPU(GetErrorString)(outcome));
  }

  info->memory_total = (double)total_bytes;
  info->memory_free = (double)free_bytes;
  return true;
}

// Makes this rank's device current and returns its number, or raises an error and returns -1.
static inline int select_device(const Options *options, int node_rank, int node_ranks,
                                DeviceInfo *info) {
  const int visible = count_visible_devices();
  if (visible == 0) return -1;

  const int device = backend_choose_device(options, node_rank, node_ranks, visible);
  if (device < 0) return -1;
  if (!enter_device(device, info)) return -1;

  GPU_PROPERTIES properties;
  GPU_CHECK(GPU(GetDeviceProperties)(&properties, device));
  name_device(properties, info);
  info->shares_host_memory = properties.integrated;
  info->cache_bytes = last_cache_bytes(properties);

  GPU_CHECK(GPU(DeviceGetPCIBusId)(info->id, sizeof info->id, device));
  info->meter = gpu_energy_open(GPU_VENDOR, info->id);
  return device;
}
