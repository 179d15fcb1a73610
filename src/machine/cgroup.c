// Finds the folders of this process's control groups, and reads their limits.
#include "machine/cgroup.h"

#include "machine/system_files.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Reads one limit from the folder of one group.
typedef double (*LimitReader)(const char *folder);

// Where a hierarchy of groups is mounted. Version 2 has one for all controllers.
typedef struct {
  char root[1024];    // the group that the mount starts at; in a container, not the top one
  char point[1024];   // that group's folder
  char options[1024]; // in version 1, these name the controllers
  bool is_version_2;
} Mount;

// `list` is separated by commas.
static bool lists(const char *list, const char *word) {
  while (*list) {
    const size_t length = strcspn(list, ",");
    if (length == strlen(word) && strncmp(list, word, length) == 0) return true;

    list += length;
    list += strspn(list, ",");
  }
  return false;
}

// mountinfo writes a space or backslash as a backslash and three octal digits.
static void unescape(char *path) {
  for (char *at = strchr(path, '\\'); at; at = strchr(at + 1, '\\')) {
    if (strlen(at) < strlen("\\040")) return;

    const char digits[] = {at[1], at[2], at[3], '\0'};
    const char *rest = at + strlen("\\040");
    *at = (char)strtol(digits, NULL, 8);
    memmove(at + 1, rest, strlen(rest) + 1);
  }
}

// A line of mountinfo reads "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". Returns false
// for any other mount than a cgroup's.
static bool parse_mount(const char *line, Mount *mount) {
  const char *second_half = strstr(line, " - cgroup");
  if (!second_half) return false;

  char type[16];
  if (sscanf(line, "%*s %*s %*s %1023s %1023s", mount->root, mount->point) != 2) return false;
  if (sscanf(second_half, " - %15s %*s %1023s", type, mount->options) != 2) return false;

  unescape(mount->root);
  unescape(mount->point);
  mount->is_version_2 = strcmp(type, "cgroup2") == 0;
  return true;
}

// Our group in the mount's hierarchy. A line of the file reads "ID:CONTROLLERS:GROUP", with no
// controllers for version 2.
static bool find_own_group(const Mount *mount, const char *controller, char group[PATH_MAX]) {
  FILE *groups = fopen("/proc/self/cgroup", "r");
  if (!groups) return false;

  bool found = false;
  char line[PATH_MAX];
  while (!found && fgets(line, sizeof line, groups)) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    if (!rest) continue;

    found = mount->is_version_2 ? controllers[0] == '\0' : lists(controllers, controller);
    if (found) snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
  }
  fclose(groups);
  return found;
}

// A group's limits apply to all below it, so take the tightest from ours up to the mount's root.
static double tightest_in_mount(const Mount *mount, const char *controller, LimitReader read) {
  if (!mount->is_version_2 && !lists(mount->options, controller)) return INFINITY;

  char group[PATH_MAX];
  if (!find_own_group(mount, controller, group)) return INFINITY;

  // A container's mount shows only its own part of the hierarchy.
  const size_t hidden = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
  if (strncmp(group, mount->root, hidden) != 0) return INFINITY;
  char *shown = group + hidden;

  double tightest = INFINITY;
  while (true) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", mount->point, shown) < PATH_MAX)
      tightest = fmin(tightest, read(folder));

    char *last_slash = strrchr(shown, '/');
    if (!last_slash) return tightest;
    *last_slash = '\0';
  }
}

static double tightest_limit(const char *controller, LimitReader read) {
  FILE *mounts = fopen("/proc/self/mountinfo", "r");
  if (!mounts) return INFINITY;

  double tightest = INFINITY;
  char line[PATH_MAX];
  while (fgets(line, sizeof line, mounts)) {
    Mount mount;
    if (parse_mount(line, &mount))
      tightest = fmin(tightest, tightest_in_mount(&mount, controller, read));
  }
  fclose(mounts);
  return tightest;
}

// Above memory.high a job is not killed, but it all but stops.
static double read_memory_limit(const char *folder) {
  const double max = system_file_number(folder, "memory.max", "", INFINITY);
  const double high = system_file_number(folder, "memory.high", "", INFINITY);
  const double in_version_1 = system_file_number(folder, "memory.limit_in_bytes", "", INFINITY);
  return fmin(fmin(max, high), in_version_1);
}

// Cached files count as free, since the kernel drops them on demand.
static double read_memory_left(const char *folder) {
  const double used_in_version_2 = system_file_number(folder, "memory.stat", "anon ", 0);
  const double used_in_version_1 = system_file_number(folder, "memory.stat", "total_rss ", 0);
  return read_memory_limit(folder) - used_in_version_2 - used_in_version_1;
}

// A group may have `quota` microseconds of CPU time in each period.
static double read_cpu_quota(const char *folder) {
  enum { DEFAULT_PERIOD = 100000 };

  // Version 2 writes "QUOTA PERIOD", with "max" for no quota.
  char line[SYSTEM_LINE_BYTES];
  if (system_file_text(folder, "cpu.max", "", line)) {
    char *period = NULL;
    const double quota = strtod(line, &period);
    return quota > 0 ? quota / strtod(period, NULL) : INFINITY;
  }

  // Version 1 has two files, and -1 for no quota.
  const double quota = system_file_number(folder, "cpu.cfs_quota_us", "", -1);
  if (quota <= 0) return INFINITY;
  return quota / system_file_number(folder, "cpu.cfs_period_us", "", DEFAULT_PERIOD);
}

double cgroup_memory_limit(void) { return tightest_limit("memory", read_memory_limit); }

double cgroup_memory_available(void) { return tightest_limit("memory", read_memory_left); }

double cgroup_cpu_quota(void) { return tightest_limit("cpu", read_cpu_quota); }
