// Asks Linux and Slurm how much of its node a job may use.
#include "machine/grant.h"

#include "base/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A thread that asks for every CPU gets those of its control group.
static cpu_set_t cpus_of_cgroup(void) {
  cpu_set_t bound;
  sched_getaffinity(0, sizeof bound, &bound);

  cpu_set_t cpus;
  memset(&cpus, 0xff, sizeof cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  sched_getaffinity(0, sizeof cpus, &cpus);

  sched_setaffinity(0, sizeof bound, &bound);
  return cpus;
}

// Some schedulers confine a job only by the mask that its launcher inherits.
cpu_set_t grant_cpus(void) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(getppid(), sizeof cpus, &cpus);

  const cpu_set_t own = threads_allowed_cpus();
  const cpu_set_t of_cgroup = cpus_of_cgroup();
  CPU_AND(&cpus, &cpus, &of_cgroup);
  CPU_OR(&cpus, &cpus, &own);
  return cpus;
}

double grant_allotted_cpus(void) {
  const char *text = getenv("SLURM_CPUS_ON_NODE");
  return text ? strtod(text, NULL) : INFINITY;
}
