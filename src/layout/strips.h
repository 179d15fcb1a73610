// The order in which a device takes the thread blocks of a half-stored matrix. Each value is read a
// second time by the row that it mirrors to, in a stencil up to a plane later, and a plane may not
// fit in cache. So the planes are cut into strips, and each strip is swept through all the planes.
#pragma once

#include "layout/offsets_terms.h"

// The rows of one thread block.
enum { THREAD_BLOCK_ROWS = 256 };

// Lists every thread block once. Returns NULL where the order of the rows will do, or for a cache
// of 0.
LocalIndex *strips_order(const Offsets *offsets, double cache_bytes);
