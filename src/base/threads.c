// Asks OpenMP and Linux where threads may run.
#include "base/threads.h"

#include <omp.h>

static cpu_set_t pinned; // the main thread's CPUs before threads_unpin

int thread_count(void) { return omp_get_max_threads(); }

// With OMP_PROC_BIND the runtime has already pinned this thread, and only its places tell the rest.
cpu_set_t threads_allowed_cpus(void) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);

  for (int place = 0; place < omp_get_num_places(); place++) {
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) continue;

    int cpus[CPU_SETSIZE];
    omp_get_place_proc_ids(place, cpus);
    for (int i = 0; i < count; i++) CPU_SET(cpus[i], &allowed);
  }
  return allowed;
}

void threads_unpin(void) {
  const cpu_set_t allowed = threads_allowed_cpus();
  sched_getaffinity(0, sizeof pinned, &pinned);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

void threads_repin(void) { sched_setaffinity(0, sizeof pinned, &pinned); }
