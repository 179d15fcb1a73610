// How much of its node a job may use, however narrowly its ranks were then bound.
#pragma once

#include <sched.h>

// The CPUs that this rank's launcher could have given it.
cpu_set_t grant_cpus(void);

// How many CPUs Slurm has allotted on this node, which nothing need enforce; else infinite.
double grant_allotted_cpus(void);
