// Shows halocg another node. Files about CPUs and cgroups come from under MADE_UP_ROOT, as does any
// other that is there. MADE_UP_MASKS has a hexadecimal mask of CPUs for each rank.
// MADE_UP_LAUNCHER and MADE_UP_CPUSET, if set, are the masks of its parent and of its cgroup.
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FILE *fopen(const char *path, const char *mode) {
  FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
  char moved[PATH_MAX];
  snprintf(moved, sizeof moved, "%s%s", getenv("MADE_UP_ROOT"), path);
  const bool hidden = strstr(path, "/sys/devices/system/cpu/cpu") || strstr(path, "/cgroup");
  return next(hidden || access(moved, F_OK) == 0 ? moved : path, mode);
}

static bool asked_for_all;

int sched_setaffinity(pid_t process, size_t size, const cpu_set_t *cpus) {
  (void)process;
  asked_for_all = CPU_COUNT_S(size, cpus) == CPU_SETSIZE;
  return 0;
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  char *masks = getenv("MADE_UP_MASKS");
  unsigned long mask = 0;
  for (long i = rank ? strtol(rank, NULL, 10) : 0; masks && i >= 0; i--)
    mask = strtoul(masks, &masks, 16);

  const char *launcher = getenv("MADE_UP_LAUNCHER");
  const char *cpuset = getenv("MADE_UP_CPUSET");
  if (launcher && process == getppid()) mask = strtoul(launcher, NULL, 16);
  if (cpuset && asked_for_all) mask = strtoul(cpuset, NULL, 16);

  CPU_ZERO_S(size, cpus);
  for (int cpu = 0; mask; cpu++, mask >>= 1)
    if (mask & 1) CPU_SET_S(cpu, size, cpus);
  return 0;
}
