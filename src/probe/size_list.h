// The items of -probe_sizes.
#pragma once

#include "probe/probe.h"

// Adds a size such as "8", or a doubling range such as "1K:4M". Raises STATUS_BAD_INPUT and returns
// false if it cannot.
bool size_list_read_item(SizeList *sizes, const char *item);
