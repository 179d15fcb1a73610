// Small allocations come from the heap. Each large one has a mapping of its own.
#include "base/memory.h"

#include "base/error.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef malloc // under SimGrid it is a macro, which this header cannot bear
#include <malloc.h>
#endif

enum { CACHE_LINE = 64 };

// A smaller allocation would leave most of a huge page empty.
enum { LEAST_MAPPED_BYTES = HUGE_PAGE / 2 };

// Vectors that all started on a huge page would fight over the same cache sets. So each starts a
// page and a few lines further in than the one before, in a cycle.
enum { STAGGER_BYTES = 4096 + 7 * CACHE_LINE, STAGGER_CYCLE = 16 };

// Stands in the cache line just before each allocation.
typedef struct {
  void *base;
  size_t mapped_bytes; // 0 for an allocation from the heap
} Origin;

static Origin *origin_of(void *allocation) { return (Origin *)allocation - 1; }

static size_t page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

// What `value` lacks to be a multiple of `unit`.
static size_t padding(uintptr_t value, size_t unit) { return (unit - value % unit) % unit; }

static char *from_heap(size_t bytes) {
  void *base = NULL;
  if (posix_memalign(&base, CACHE_LINE, CACHE_LINE + bytes) != 0) return NULL;
  memset(base, 0, CACHE_LINE + bytes);

  char *allocation = (char *)base + CACHE_LINE;
  *origin_of(allocation) = (Origin){.base = base};
  return allocation;
}

// Maps a huge page too much, and unmaps what is left over at both ends, which would count against
// a ulimit.
static char *map_from_huge_page(size_t bytes) {
  char *start =
      mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;

  const size_t skipped = padding((uintptr_t)start, HUGE_PAGE);
  char *aligned = start + skipped;
  munmap(start, skipped);
  munmap(aligned + bytes, HUGE_PAGE - skipped);
  return aligned;
}

static char *from_pages(size_t bytes) {
  static atomic_uint mappings_made;
  const size_t turn = atomic_fetch_add(&mappings_made, 1) % STAGGER_CYCLE;
  const size_t offset = CACHE_LINE + turn * STAGGER_BYTES;
  const size_t used = offset + bytes;
  const size_t mapped = used + padding(used, page_bytes());

  char *base = map_from_huge_page(mapped);
  if (!base) return NULL;
#ifdef MADV_HUGEPAGE
  madvise(base, used, MADV_HUGEPAGE);
#endif

  char *allocation = base + offset;
  *origin_of(allocation) = (Origin){.base = base, .mapped_bytes = mapped};
  return allocation;
}

void *memory_allocate(size_t bytes) {
  char *allocation = bytes < LEAST_MAPPED_BYTES ? from_heap(bytes) : from_pages(bytes);
  if (!allocation)
    error_abort(STATUS_REFUSED, "out of memory: the system refused %zu bytes", bytes);
  return allocation;
}

void memory_release(void *allocation) {
  if (!allocation) return;

  const Origin origin = *origin_of(allocation);
  if (origin.mapped_bytes)
    munmap(origin.base, origin.mapped_bytes);
  else
    free(origin.base);
}

void memory_release_all(void *const allocations[], int count) {
  for (int i = 0; i < count; i++) memory_release(allocations[i]);
}

void *memory_grow(void *allocation, size_t old_bytes, size_t new_bytes) {
  void *grown = memory_allocate(new_bytes);
  if (allocation) memcpy(grown, allocation, old_bytes);
  memory_release(allocation);
  return grown;
}

// The list doubles whenever its count is 0 or a power of two, so its capacity need not be kept.
void *memory_make_room(void *list, int64_t count, size_t item_bytes) {
  const bool is_due = (count & (count - 1)) == 0;
  if (!is_due) return list;

  const size_t used = item_bytes * (size_t)count;
  return memory_grow(list, used, 2 * used + item_bytes);
}

void memory_use_small_pages(void *allocation) {
  const Origin origin = *origin_of(allocation);
  if (origin.mapped_bytes) madvise(origin.base, origin.mapped_bytes, MADV_NOHUGEPAGE);
}

void memory_discard(void *from, size_t bytes) {
  const size_t page = page_bytes();
  const size_t skipped = padding((uintptr_t)from, page);
  if (bytes < skipped + page) return;

  const size_t whole_pages = (bytes - skipped) / page;
  madvise((char *)from + skipped, whole_pages * page, MADV_DONTNEED);
}

void memory_share_one_heap(void) {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 1);
#endif
}

void memory_trim_heap(void) {
#ifdef M_TRIM_THRESHOLD
  malloc_trim(0);
#endif
}
