// Shows halocg another node. Files about CPUs and cgroups come from under MADE_UP_ROOT, as does any
// other that is there. MADE_UP_MASKS has a hexadecimal mask of CPUs for each rank.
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

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
  (void)process;
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  char *masks = getenv("MADE_UP_MASKS");
  unsigned long mask = 0;
  for (long i = rank ? strtol(rank, NULL, 10) : 0; masks && i >= 0; i--)
    mask = strtoul(masks, &masks, 16);
  CPU_ZERO_S(size, cpus);
  for (int cpu = 0; mask; cpu++, mask >>= 1)
    if (mask & 1) CPU_SET_S(cpu, size, cpus);
  return 0;
}
