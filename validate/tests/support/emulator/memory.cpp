// Device memory faults when the host touches it, starts out as NaN, and has guard bytes around each
// block. It is mapped a second time for copies by MPI.
#include "emulator.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace emulator {

enum { GUARD = 256, PAGE = 1 << 16, POISON = 0xff };

static char *memory, *bus;
static size_t capacity, used, high_water;
static std::map<const char *, size_t> blocks, pinned_blocks;

// The host's own pages are anonymous, and the device's are not. They are counted at each
// allocation and each copy of a matrix or vector.
static void note_host_memory() {
  if (!getenv("EMULATED_REPORT")) return;
  std::ifstream status("/proc/self/status");
  long kibibytes = 0;
  for (std::string label; status >> label;)
    if (label == "RssAnon:") status >> kibibytes;
  note_peak("host bytes", 1024 * kibibytes);
}

static void map_memory() {
  require(current_device() >= 0, "a device must be chosen before it is used");
  capacity = (size_t)setting("EMULATED_MEGABYTES", 2000) * 1000000;
  const int file = memfd_create("device", 0);
  require(file >= 0 && ftruncate(file, (off_t)(capacity + PAGE)) == 0, "memory must be granted");
  memory = (char *)mmap(nullptr, capacity + PAGE, PROT_NONE, MAP_SHARED, file, 0);
  bus = (char *)mmap(nullptr, capacity + PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(memory != MAP_FAILED && bus != MAP_FAILED, "memory must be mapped");
  close(file);
}

static bool lies_in(const std::map<const char *, size_t> &list, const void *pointer, size_t bytes) {
  auto after = list.upper_bound((const char *)pointer);
  if (after == list.begin()) return false;
  const auto &[start, size] = *std::prev(after);
  return (const char *)pointer + bytes <= start + size;
}

bool on_device(const void *pointer, size_t bytes) { return lies_in(blocks, pointer, bytes); }
void *through_the_bus(const void *pointer) { return bus + ((const char *)pointer - memory); }

void set_device_accessible(bool accessible) {
  if (memory) mprotect(memory, high_water, accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

// Any word in the range where Linux puts a program's memory is taken for a pointer.
void refuse_host_pointers(const void *argument, size_t bytes) {
  for (size_t at = 0; at + sizeof(void *) <= bytes; at += sizeof(void *)) {
    const char *word = nullptr;
    memcpy(&word, (const char *)argument + at, sizeof word);
    const uintptr_t top_bits = (uintptr_t)word >> 44;
    require(top_bits == 0 || top_bits > 15 || on_device(word) || lies_in(pinned_blocks, word, 0),
            "a kernel must not be given pageable memory or a freed block");
  }
}

static size_t footprint(size_t bytes) { return (bytes + 3 * GUARD - 1) / GUARD * GUARD; }

static bool is_poison(const char *from, size_t bytes) {
  return std::all_of(from, from + bytes, [](char byte) { return byte == (char)POISON; });
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  if (!memory) map_memory();
  *total_bytes = capacity + (size_t)setting("EMULATED_TAKEN", 0) * 1000000;
  *free_bytes = *total_bytes - used;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **block, size_t bytes) {
  if (!memory) map_memory();
  require(!is_capturing(), "nothing may be allocated during a capture");
  count("allocations");
  size_t at = 0;
  for (const auto &[start, size] : blocks) {
    if (at + footprint(bytes) <= (size_t)(start - GUARD - memory)) break;
    at = (size_t)(start - GUARD - memory) + footprint(size);
  }
  if (at + footprint(bytes) > capacity) return cudaErrorMemoryAllocation;
  memset(bus + at, POISON, footprint(bytes));
  used += footprint(bytes);
  note_peak("device bytes", (long)used);
  note_host_memory();
  high_water = std::max(high_water, (at + footprint(bytes) + PAGE - 1) / PAGE * PAGE);
  *block = memory + at + GUARD;
  blocks[memory + at + GUARD] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void *block) {
  synchronize_device();
  const auto found = blocks.find((char *)block);
  require(found != blocks.end(), "only a device block may be freed as one");
  char *start = (char *)through_the_bus(block);
  require(is_poison(start - GUARD, GUARD) && is_poison(start + found->second, GUARD),
          "nothing may be written outside a block");
  memset(start, POISON, found->second);
  used -= footprint(found->second);
  blocks.erase(found);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void **block, size_t bytes) {
  count("allocations");
  *block = memset(aligned_alloc(GUARD, footprint(bytes)), POISON, bytes);
  pinned_blocks[(char *)*block] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void *block) {
  synchronize_device();
  require(pinned_blocks.erase((char *)block) == 1, "only a pinned block may be freed as one");
  free(block);
  return cudaSuccess;
}

// Stricter than CUDA, which copies pageable memory before it returns.
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool up = kind == cudaMemcpyHostToDevice;
  require(on_device(up ? to : from, bytes) && !on_device(up ? from : to),
          "a copy must run between the host and one device block");
  count("copies");
  if (!lies_in(pinned_blocks, up ? from : to, bytes)) {
    count("pageable copies");
    note_host_memory();
  }
  enqueue(stream, [=] { memcpy(to, from, bytes); });
  return cudaSuccess;
}
