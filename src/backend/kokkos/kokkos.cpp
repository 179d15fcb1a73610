// The Kokkos back end's memory and queues. Kokkos has neither events nor graphs that every
// execution space shares, so queues are ordered, and logged events timed, by fences.
#include "backend/kokkos/kokkos.hpp"

#if defined(KOKKOS_ENABLE_HIP)
#define WITH_HIP
#endif
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#include "backend/device/allocate.h"
#include "backend/device/select_device.h"
#endif

namespace on_kokkos {

#if KOKKOS_VERSION >= 40000
using Pinned = Kokkos::SharedHostPinnedSpace;
#else
using Pinned = Kokkos::HostSpace;
static_assert(ON_HOST, "on a device, halocg needs Kokkos 4 or later");
#endif

static double marks[DEVICE_MARKS];

void wait_for(Queue queue) { spaces[queue].fence(); }

void order(Queue, Queue earlier) { wait_for(earlier); }

#ifdef GPU
// Some releases of Kokkos allocate from a stream's pool, whose memory an MPI such as Cray's cannot
// share between ranks.
void *allocate(MemorySpace space, size_t bytes) { return gpu_allocate(space, bytes); }

void release(MemorySpace space, void *block) {
  Kokkos::fence();
  GPU_CHECK(space == MEMORY_DEVICE ? GPU(Free)(block) : GPU_RELEASE_PINNED(block));
}
#else
void *allocate(MemorySpace space, size_t bytes) {
  if (ON_HOST) return memory_allocate(bytes);
  if (bytes == 0) bytes = 1;
  try {
    return space == MEMORY_DEVICE ? Kokkos::kokkos_malloc<Memory>("halocg", bytes)
                                  : Kokkos::kokkos_malloc<Pinned>("halocg", bytes);
  } catch (const std::exception &refusal) {
    error_abort(STATUS_REFUSED, "%s; use a smaller size, -memory_fraction or more GPUs",
                refusal.what());
  }
}

void release(MemorySpace space, void *block) {
  Kokkos::fence();
  if (ON_HOST)
    memory_release(block);
  else if (space == MEMORY_DEVICE)
    Kokkos::kokkos_free<Memory>(block);
  else
    Kokkos::kokkos_free<Pinned>(block);
}
#endif

template <typename To, typename From>
static void copy_between(Queue queue, void *to, const void *from, size_t bytes) {
  Kokkos::deep_copy(spaces[queue], Kokkos::View<char *, To, Unmanaged>((char *)to, bytes),
                    Kokkos::View<const char *, From, Unmanaged>((const char *)from, bytes));
}

void copy(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes) {
  if (direction == COPY_TO_DEVICE)
    copy_between<Memory, Kokkos::HostSpace>(queue, to, from, bytes);
  else
    copy_between<Kokkos::HostSpace, Memory>(queue, to, from, bytes);
  backend_count_copy(direction, bytes);
  finish_if_on_host();
}

static void attach_event_hooks() {
  EventHooks hooks = {};
  if (!ON_HOST) {
    hooks.mark = [](int index) {
      wait_for(QUEUE_COMPUTE);
      marks[index] = clock_seconds();
    };
    hooks.wait_for_mark = [](int) {};
    hooks.seconds_after = [](int index) { return marks[index + 1] - marks[index]; };
  }
  if (Kokkos::Profiling::profileLibraryLoaded()) {
    hooks.range_begin = [](const char *name) { Kokkos::Profiling::pushRegion(name); };
    hooks.range_end = [] { Kokkos::Profiling::popRegion(); };
  }
  events_attach(&hooks, options->log_view_gpu_time);
}

#ifdef KOKKOS_ENABLE_SYCL
#define GPU_VENDOR VENDOR_INTEL
static void describe_sycl_device(DeviceInfo *info) {
  namespace about = sycl::info::device;
  const sycl::device device = spaces[QUEUE_COMPUTE].sycl_queue().get_device();
  snprintf(info->name, sizeof info->name, "%s", device.get_info<about::name>().c_str());
  info->memory_free = info->memory_total = (double)device.get_info<about::global_mem_size>();
  info->cache_bytes = (double)device.get_info<about::global_mem_cache_size>();
  if (!device.has(sycl::aspect::ext_intel_device_info_uuid)) return;
  char *id = info->id;
  for (unsigned byte : device.get_info<sycl::ext::intel::info::device::uuid>())
    id += snprintf(id, 3, "%02x", byte);
}
#elif !defined(GPU)
#define GPU_VENDOR VENDOR_OTHER
#endif

#ifndef GPU
// On other devices Kokkos chooses, by the rank that the launcher puts in the environment.
static int select_device(const Options *given, int, int, DeviceInfo *info) {
  if (ON_HOST) return 0;
  snprintf(info->name, sizeof info->name, "%s", Space::name());
  info->memory_free = INFINITY;
  if (!given->device_map[0]) return 0;
  error_raise(STATUS_BAD_INPUT,
              "-device_map needs CUDA or HIP; set KOKKOS_VISIBLE_DEVICES instead");
  return -1;
}
#endif

bool open_device(const Options *given, int node_rank, int node_ranks, DeviceInfo *info) {
  options = given;
  const int device = select_device(options, node_rank, node_ranks, info);
  if (device < 0) return false;
#if KOKKOS_VERSION >= 40000
  Kokkos::InitializationSettings settings;
  settings.set_num_threads(thread_count()).set_disable_warnings(true);
#ifdef GPU
  settings.set_device_id(device);
#endif
  Kokkos::initialize(settings);
  spaces = {Space(), Space()};
  if (!ON_HOST) {
    std::vector<int> weights = {1, 1}; // Kokkos 4.0 takes neither a temporary nor a constant
    spaces[QUEUE_HALO] = Kokkos::Experimental::partition_space(Space(), weights)[0];
  }
#else
  Kokkos::initialize(Kokkos::InitArguments(thread_count(), -1, -1, true));
  spaces = {Space(), Space()};
#endif
#ifdef KOKKOS_ENABLE_SYCL
  describe_sycl_device(info);
#endif
  spare_sums = (double *)allocate(MEMORY_DEVICE, SUM_COUNT * sizeof(double));
  cache_bytes = info->cache_bytes;
  attach_event_hooks();
  atexit(close_device); // a refused job just exits, which an open Kokkos may not survive
  return true;
}

void close_device() {
  if (spaces.empty()) return;
  const EventHooks none = {};
  events_attach(&none, false);
  release(MEMORY_DEVICE, spare_sums);
  spaces.clear();
  Kokkos::finalize();
}

static const LayoutKind *layout_for(Format format, Tier tier) {
  return device_layout_for(format, tier, &kokkos_csr_layout);
}

extern "C" {
Backend kokkos_backend = device_table(GPU_VENDOR, !ON_HOST, layout_for);
}
const Backend &backend = kokkos_backend;

} // namespace on_kokkos
