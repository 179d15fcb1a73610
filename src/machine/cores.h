// A rank's share of its node's cores and caches. A CPU is what Linux calls one: a hardware thread.
#pragma once

#include "options/options.h"

// Collective over the job. Sets this rank's thread count, asks each thread where it may run, and
// warns if they get in each other's way or leave most cores idle. Writes their CPUs to `list`, as
// in "0-3,8", and returns the bytes of last-level cache that fall to this rank.
double cores_claim(const Options *options, char *list, size_t size);
