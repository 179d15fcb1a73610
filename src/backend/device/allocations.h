// Moves arrays between the host and a back end's memory, and keeps a list of them for releasing.
#pragma once

#include "backend/backend.h"

// A diagonal block owns 28 at most: 10 for each of two SplitCsr, 3 of term lists and 5 row sets.
enum { MOST_ALLOCATIONS = 40 };

// Allocations in a back end's memory that are released together.
typedef struct {
  const Backend *backend;
  void *list[MOST_ALLOCATIONS];
  int count;
} Allocations;

// A new allocation, whose contents are undefined.
void *allocations_add(Allocations *owned, size_t bytes);

// Takes over an array of the host's, and returns it in the back end's memory. NULL stays NULL.
void *allocations_adopt(Allocations *owned, void *on_host, size_t bytes);
#define ADOPT(owned, array, count)                                                                 \
  allocations_adopt(owned, array, sizeof *(array) * (size_t)(count))

void allocations_release(Allocations *owned);

// Returns a copy on the host, which the caller releases.
void *fetch_from_device(const Backend *backend, const void *on_device, size_t bytes);
