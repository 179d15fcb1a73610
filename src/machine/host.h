// What Linux says about this node. Unknown amounts are 0 and unknown limits are infinite.
#pragma once

#include "base/types.h"

// The number after `label` at the start of a line of the file; "" takes the first line.
double host_read_number(const char *folder, const char *file, const char *label, double otherwise);
bool host_has_line(const char *folder, const char *file, const char *label);

void host_processor_name(char *name, size_t size);
int host_core_count(void);
// The lowest-numbered CPU, or hardware thread, on the same core; on the same last-level cache.
int host_core_of(int cpu);
int host_cache_of(int cpu);
double host_cache_bytes(int cpu); // of that whole cache

double host_memory_total(void);     // the node's, or its cgroup's limit if lower
double host_memory_available(void); // the node's
double host_commit_available(void); // what the node will still map, if it never overcommits
double host_cgroup_memory_available(void);
double host_cgroup_cpus(void);
double host_address_space_available(void); // under ulimit -v and -d

double host_resident_bytes(void);
double host_peak_resident_bytes(void);
