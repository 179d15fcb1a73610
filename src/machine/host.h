// What Linux says about this node. Unknown amounts are 0 and unknown limits are infinite.
#pragma once

#include "base/types.h"

void host_processor_name(char *name, size_t size);
int host_core_count(void);

// A core, or a last-level cache, goes by its lowest-numbered CPU (hardware thread).
int host_core_of(int cpu);
int host_cache_of(int cpu);
double host_cache_bytes(int cpu); // of that whole cache

// In bytes.
double host_memory_total(void);            // the node's, or its cgroup's limit if lower
double host_memory_available(void);        // the node's
double host_commit_available(void);        // what the node will still map, if it never overcommits
double host_address_space_available(void); // under ulimit -v and -d

// Of this process.
double host_resident_bytes(void);
double host_peak_resident_bytes(void);
