// Host memory: zeroed, aligned to a cache line, and on huge pages where the system offers them. A
// large allocation is left untouched, so that the first thread to write a page decides where it
// lives.
#pragma once

#include "base/types.h"

enum { HUGE_PAGE = 2 << 20 };

// Ends the job with STATUS_REFUSED instead of returning NULL: sizes are checked beforehand.
void *memory_allocate(size_t bytes);
#define ALLOCATE(type, count) ((type *)memory_allocate(sizeof(type) * (size_t)(count)))

// An allocation may be NULL. RELEASE takes any number of them.
void memory_release(void *allocation);
void memory_release_all(void *const allocations[], int count);
#define RELEASE(...)                                                                               \
  memory_release_all((void *[]){__VA_ARGS__}, COUNT_OF(((void *[]){__VA_ARGS__})))

// Moves the first `old_bytes` of an allocation, which may be NULL, to a larger one.
void *memory_grow(void *allocation, size_t old_bytes, size_t new_bytes);

// Returns the list with room for one more item. For a list that grows one at a time, from NULL.
void *memory_make_room(void *list, int64_t count, size_t item_bytes);

// For an allocation that will be touched in many places long before it is full.
void memory_use_small_pages(void *allocation);

// Gives back the whole pages within this part of an allocation. Their contents are lost.
void memory_discard(void *from, size_t bytes);

// glibc otherwise maps 64 MiB for each thread, which counts against a ulimit.
void memory_share_one_heap(void);

// The heap keeps what was released resident, where a large allocation cannot use it.
void memory_trim_heap(void);
