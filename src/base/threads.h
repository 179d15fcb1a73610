// A rank's threads, and the CPUs that they may run on.
#pragma once

#include <sched.h>

// This rank's threads, also for C++ that is compiled without OpenMP.
int thread_count(void);

// Every CPU that this rank may use.
cpu_set_t threads_allowed_cpus(void);

// Between these the main thread has all of those CPUs. A helper thread inherits the mask of the one
// that starts it, and under OMP_PROC_BIND would compete with the main thread for its one core.
void threads_unpin(void);
void threads_repin(void);
