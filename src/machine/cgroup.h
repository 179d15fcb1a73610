// The limits that Linux's control groups, of version 1 or 2, set for this process. Each is infinite
// if there is none.
#pragma once

double cgroup_memory_limit(void);     // in bytes
double cgroup_memory_available(void); // what is left of them
double cgroup_cpu_quota(void);        // as a number of CPUs
