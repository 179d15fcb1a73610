#include "machine/host.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { LINE_BYTES = 1024 };
static const double KIB = 1024;

static bool read_field(const char *folder, const char *name, const char *label,
                       char value[LINE_BYTES]) {
  char path[PATH_MAX + 64];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "r");
  if (!file) return false;
  const size_t skip = strlen(label);
  bool found = false;
  while (!found && fgets(value, LINE_BYTES, file)) found = strncmp(value, label, skip) == 0;
  fclose(file);
  if (!found) return false;
  const char *start = value + skip + strspn(value + skip, " \t:");
  memmove(value, start, strlen(start) + 1);
  value[strcspn(value, "\n")] = '\0';
  return true;
}

bool host_has_line(const char *folder, const char *file, const char *label) {
  char value[LINE_BYTES];
  return read_field(folder, file, label, value);
}

double host_read_number(const char *folder, const char *file, const char *label, double otherwise) {
  char value[LINE_BYTES], *end = NULL;
  if (!read_field(folder, file, label, value)) return otherwise;
  const double number = strtod(value, &end);
  return end == value ? otherwise : number;
}

void host_processor_name(char *name, size_t size) {
  char value[LINE_BYTES];
  const bool found = read_field("/proc", "cpuinfo", "model name", value) || // x86
                     read_field("/proc", "cpuinfo", "CPU part", value) ||   // Arm
                     read_field("/proc", "cpuinfo", "cpu\t", value);        // POWER
  snprintf(name, size, "%.*s", (int)size - 1, found ? value : "unknown");
}

static double number_of_cpu(int cpu, const char *file, double otherwise) {
  char folder[64];
  snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d", cpu);
  return host_read_number(folder, file, "", otherwise);
}

static const char SIBLINGS[] = "topology/thread_siblings_list";

// Every thread asks about each CPU that it may use, so the answers are kept.
int host_core_of(int cpu) {
  static int one_more[CPU_SETSIZE];
  if (!one_more[cpu]) one_more[cpu] = 1 + (int)number_of_cpu(cpu, SIBLINGS, cpu);
  return one_more[cpu] - 1;
}

int host_core_count(void) {
  int cores = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) cores += number_of_cpu(cpu, SIBLINGS, -1) == cpu;
  return cores;
}

static double number_of_last_cache(int cpu, const char *name, double otherwise) {
  for (int index = 4; index >= 0; index--) {
    char file[64];
    snprintf(file, sizeof file, "cache/index%d/%s", index, name);
    const double number = number_of_cpu(cpu, file, NAN);
    if (!isnan(number)) return number;
  }
  return otherwise;
}

int host_cache_of(int cpu) { return (int)number_of_last_cache(cpu, "shared_cpu_list", cpu); }
double host_cache_bytes(int cpu) { return KIB * number_of_last_cache(cpu, "size", 0); }

static bool lists(const char *list, const char *word) {
  const size_t length = strlen(word);
  for (const char *at = list; (at = strstr(at, word)); at++)
    if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ',')) return true;
  return false;
}

// Our group in the controller's hierarchy of version 1 or, for "", in that of version 2.
static bool own_group(const char *controller, char group[PATH_MAX]) {
  FILE *groups = fopen("/proc/self/cgroup", "r");
  if (!groups) return false;
  bool found = false;
  for (char line[PATH_MAX]; !found && fgets(line, sizeof line, groups);) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    found = rest && (*controller ? lists(controllers, controller) : !*controllers);
    if (found) snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
  }
  fclose(groups);
  return found;
}

// mountinfo writes a space or backslash as a backslash and three octal digits.
static void unescape(char *path) {
  for (char *at = path; (at = strchr(at, '\\')) && strlen(at) > 3; at++) {
    *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
    memmove(at + 1, at + 4, strlen(at + 3));
  }
}

// A cgroup's limits apply to all below it, so take the tightest from ours up to the mount's root.
static double tightest_in_mount(const char *line, const char *controller,
                                double (*limit)(const char *folder)) {
  char root[LINE_BYTES], point[LINE_BYTES], type[16], options[LINE_BYTES], group[PATH_MAX];
  const char *after_tags = strstr(line, " - cgroup");
  if (!after_tags || sscanf(line, "%*s %*s %*s %1023s %1023s", root, point) != 2 ||
      sscanf(after_tags, " - %15s %*s %1023s", type, options) != 2)
    return INFINITY;
  const bool unified = strcmp(type, "cgroup2") == 0;
  if (!(unified || lists(options, controller)) || !own_group(unified ? "" : controller, group))
    return INFINITY;
  unescape(root);
  unescape(point);
  // A container's mount shows only its own part of the hierarchy.
  const size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
  if (strncmp(group, root, hidden) != 0) return INFINITY;
  double tightest = INFINITY;
  char *shown = group + hidden;
  for (char *cut = shown + strlen(shown); cut; cut = strrchr(shown, '/')) {
    *cut = '\0';
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", point, shown) < PATH_MAX)
      tightest = fmin(tightest, limit(folder));
  }
  return tightest;
}

static double tightest_cgroup(const char *controller, double (*limit)(const char *folder)) {
  FILE *mounts = fopen("/proc/self/mountinfo", "r");
  if (!mounts) return INFINITY;
  double tightest = INFINITY;
  for (char line[PATH_MAX]; fgets(line, sizeof line, mounts);)
    tightest = fmin(tightest, tightest_in_mount(line, controller, limit));
  fclose(mounts);
  return tightest;
}

// Above memory.high a job is not killed, but it all but stops.
static double memory_limit(const char *folder) {
  return fmin(fmin(host_read_number(folder, "memory.max", "", INFINITY),
                   host_read_number(folder, "memory.high", "", INFINITY)),
              host_read_number(folder, "memory.limit_in_bytes", "", INFINITY));
}

// Cached files count as free, since the kernel drops them on demand.
static double memory_left(const char *folder) {
  return memory_limit(folder) - host_read_number(folder, "memory.stat", "anon ", 0) -
         host_read_number(folder, "memory.stat", "total_rss ", 0);
}

static double cpu_quota(const char *folder) {
  char value[LINE_BYTES], *period = NULL;
  if (read_field(folder, "cpu.max", "", value)) {
    const double quota = strtod(value, &period);
    return quota > 0 ? quota / strtod(period, NULL) : INFINITY;
  }
  const double quota = host_read_number(folder, "cpu.cfs_quota_us", "", -1);
  return quota > 0 ? quota / host_read_number(folder, "cpu.cfs_period_us", "", 1e5) : INFINITY;
}

double host_memory_total(void) {
  return fmin(KIB * host_read_number("/proc", "meminfo", "MemTotal", INFINITY),
              tightest_cgroup("memory", memory_limit));
}

double host_memory_available(void) {
  return KIB * host_read_number("/proc", "meminfo", "MemAvailable", INFINITY);
}

double host_commit_available(void) {
  enum { NEVER_OVERCOMMIT = 2 };
  if (host_read_number("/proc/sys/vm", "overcommit_memory", "", 0) != NEVER_OVERCOMMIT)
    return INFINITY;
  return KIB * (host_read_number("/proc", "meminfo", "CommitLimit", INFINITY) -
                host_read_number("/proc", "meminfo", "Committed_AS", 0));
}

double host_cgroup_memory_available(void) { return tightest_cgroup("memory", memory_left); }
double host_cgroup_cpus(void) { return tightest_cgroup("cpu", cpu_quota); }

static double own_bytes(const char *label) {
  return KIB * host_read_number("/proc/self", "status", label, 0);
}

static double left_under(int resource, const char *used) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return (double)limit.rlim_cur - own_bytes(used);
}

double host_address_space_available(void) {
  return fmin(left_under(RLIMIT_AS, "VmSize"), left_under(RLIMIT_DATA, "VmData"));
}

double host_resident_bytes(void) { return own_bytes("VmRSS"); }
double host_peak_resident_bytes(void) { return own_bytes("VmHWM"); }
