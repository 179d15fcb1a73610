// The Kokkos back end's device, memory and queues. Kokkos has neither events nor graphs that every
// execution space shares, so queues are ordered, and logged events timed, by fences.
#include "backend/kokkos/shared.hpp"
#include "backend/kokkos/versions.hpp"

// On CUDA and HIP, the device and its memory come straight from the vendor's runtime.
#if defined(KOKKOS_ENABLE_HIP)
#define WITH_HIP
#endif
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#define ON_CUDA_OR_HIP
#include "backend/device/gpu_memory.h"
#include "backend/device/select_device.h"
#elif defined(KOKKOS_ENABLE_SYCL)
#define GPU_VENDOR VENDOR_INTEL
#else
#define GPU_VENDOR VENDOR_OTHER
#endif

namespace on_kokkos {

void wait_for(Queue queue) { spaces[queue].fence(); }

void order(Queue /*later*/, Queue earlier) { wait_for(earlier); }

// ---- Memory ----

#ifdef ON_CUDA_OR_HIP
// Some releases of Kokkos allocate from a stream's pool, whose memory an MPI such as Cray's cannot
// share between ranks.
void *allocate(MemorySpace space, size_t bytes) { return gpu_allocate(space, bytes); }

void release(MemorySpace space, void *allocation) {
  Kokkos::fence();
  gpu_release(space, allocation);
}
#else
void *allocate(MemorySpace space, size_t bytes) {
  if (ON_HOST) return memory_allocate(bytes);
  if (bytes == 0) bytes = 1; // so that every allocation has an address

  try {
    if (space == MEMORY_DEVICE) return Kokkos::kokkos_malloc<Memory>("halocg", bytes);
    return Kokkos::kokkos_malloc<PinnedMemory>("halocg", bytes);
  } catch (const std::exception &refusal) {
    error_abort(STATUS_REFUSED, "%s; use a smaller size, -memory_fraction or more GPUs",
                refusal.what());
  }
}

void release(MemorySpace space, void *allocation) {
  Kokkos::fence();

  if (ON_HOST)
    memory_release(allocation);
  else if (space == MEMORY_DEVICE)
    Kokkos::kokkos_free<Memory>(allocation);
  else
    Kokkos::kokkos_free<PinnedMemory>(allocation);
}
#endif

template <typename To, typename From>
static void copy_between(Queue queue, void *to, const void *from, size_t bytes) {
  const Kokkos::View<char *, To, Unmanaged> destination((char *)to, bytes);
  const Kokkos::View<const char *, From, Unmanaged> source((const char *)from, bytes);
  Kokkos::deep_copy(spaces[queue], destination, source);
}

void copy(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes) {
  if (direction == COPY_TO_DEVICE)
    copy_between<Memory, Kokkos::HostSpace>(queue, to, from, bytes);
  else
    copy_between<Kokkos::HostSpace, Memory>(queue, to, from, bytes);

  backend_count_copy(direction, bytes);
  finish_if_on_host();
}

// ---- The event log: see base/events.h ----

// Time stamps by the host's clock, each taken once the device is idle.
static double marks[DEVICE_MARKS];

static void mark(int index) {
  wait_for(QUEUE_COMPUTE);
  marks[index] = clock_seconds();
}

static void attach_event_hooks() {
  EventHooks hooks = {};
  if (!ON_HOST) {
    hooks.mark = mark;
    hooks.wait_for_mark = [](int) {}; // `mark` has waited
    hooks.seconds_after = [](int index) { return marks[index + 1] - marks[index]; };
  }

  if (Kokkos::Profiling::profileLibraryLoaded()) {
    hooks.range_begin = [](const char *name) { Kokkos::Profiling::pushRegion(name); };
    hooks.range_end = [] { Kokkos::Profiling::popRegion(); };
  }

  events_attach(&hooks, options->log_view_gpu_time);
}

// ---- The device ----

#ifdef KOKKOS_ENABLE_SYCL
static void describe_sycl_device(DeviceInfo *info) {
  namespace about = sycl::info::device;
  const sycl::device device = spaces[QUEUE_COMPUTE].sycl_queue().get_device();

  snprintf(info->name, sizeof info->name, "%s", device.get_info<about::name>().c_str());
  info->memory_total = (double)device.get_info<about::global_mem_size>();
  info->memory_free = info->memory_total;
  info->cache_bytes = (double)device.get_info<about::global_mem_cache_size>();

  if (!device.has(sycl::aspect::ext_intel_device_info_uuid)) return;

  char *id = info->id;
  for (unsigned byte : device.get_info<sycl::ext::intel::info::device::uuid>())
    id += snprintf(id, sizeof "ff", "%02x", byte);
}
#endif

// Starts Kokkos on this rank's device, or raises an error and returns false.
#ifdef ON_CUDA_OR_HIP
static bool start_kokkos(int node_rank, int node_ranks, DeviceInfo *info) {
  const int device = select_device(options, node_rank, node_ranks, info);
  if (device < 0) return false;

  initialize_kokkos(thread_count(), device);
  return true;
}
#else
// On other devices Kokkos chooses, by the rank that the launcher puts in the environment.
static bool start_kokkos(int /*node_rank*/, int /*node_ranks*/, DeviceInfo *info) {
  if (!ON_HOST) {
    snprintf(info->name, sizeof info->name, "%s", Space::name());
    info->memory_free = INFINITY;

    if (options->device_map[0]) {
      return error_raise(STATUS_BAD_INPUT,
                         "-device_map needs CUDA or HIP; set KOKKOS_VISIBLE_DEVICES instead");
    }
  }

  initialize_kokkos(thread_count(), ANY_DEVICE);
  return true;
}
#endif

bool open_device(const Options *given, int node_rank, int node_ranks, DeviceInfo *info) {
  options = given;
  if (!start_kokkos(node_rank, node_ranks, info)) return false;

  spaces = {Space(), Space()};
  spaces[QUEUE_HALO] = second_queue();
#ifdef KOKKOS_ENABLE_SYCL
  describe_sycl_device(info);
#endif
  cache_bytes = info->cache_bytes;

  spare_sums = (double *)allocate(MEMORY_DEVICE, SUM_COUNT * sizeof(double));
  attach_event_hooks();
  atexit(close_device); // a refused job just exits, which an open Kokkos may not survive
  return true;
}

void close_device() {
  if (spaces.empty()) return; // closed already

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
Backend kokkos_backend = device_table(GPU_VENDOR, /*on_device=*/!ON_HOST, layout_for);
}
const Backend &backend = kokkos_backend;

} // namespace on_kokkos
