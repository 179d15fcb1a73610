// The ceiling that a run's rates are set against.
#pragma once

#include "backend/backend.h"

// Bytes per second, over the team.
typedef struct {
  double read, triad;
} Bandwidth;

// Collective over the team. The best of several passes over `rank_bytes` of memory on each rank,
// with the back end's own loops and threads.
Bandwidth bandwidth_measure(const Backend *backend, double rank_bytes);
