// Reads a node's processor, caches and memory from /proc and /sys.
#include "machine/host.h"

#include "machine/cgroup.h"
#include "machine/system_files.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

static const double KIB = 1024;

// Lists the CPUs of a core, in ascending order.
static const char SIBLINGS[] = "topology/thread_siblings_list";

// A CPU's caches are numbered from the innermost. It may have two at level 1, and one at each of
// levels 2 to 4.
enum { LAST_CACHE_INDEX = 4 };

void host_processor_name(char *name, size_t size) {
  char value[SYSTEM_LINE_BYTES];
  const bool found = system_file_text("/proc", "cpuinfo", "model name", value) || // x86
                     system_file_text("/proc", "cpuinfo", "CPU part", value) ||   // Arm
                     system_file_text("/proc", "cpuinfo", "cpu\t", value);        // POWER
  snprintf(name, size, "%.*s", (int)size - 1, found ? value : "unknown");
}

static double number_of_cpu(int cpu, const char *file, double otherwise) {
  char folder[64];
  snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d", cpu);
  return system_file_number(folder, file, "", otherwise);
}

// Every thread asks about each CPU that it may use, so the answers are kept.
int host_core_of(int cpu) {
  static bool known[CPU_SETSIZE];
  static int core[CPU_SETSIZE];
  if (!known[cpu]) {
    core[cpu] = (int)number_of_cpu(cpu, SIBLINGS, cpu);
    known[cpu] = true;
  }
  return core[cpu];
}

int host_core_count(void) {
  int cores = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    const bool is_first_of_core = number_of_cpu(cpu, SIBLINGS, -1) == cpu;
    if (is_first_of_core) cores++;
  }
  return cores;
}

static double number_of_last_cache(int cpu, const char *name, double otherwise) {
  for (int index = LAST_CACHE_INDEX; index >= 0; index--) {
    char file[64];
    snprintf(file, sizeof file, "cache/index%d/%s", index, name);
    const double number = number_of_cpu(cpu, file, NAN);
    if (!isnan(number)) return number;
  }
  return otherwise;
}

int host_cache_of(int cpu) { return (int)number_of_last_cache(cpu, "shared_cpu_list", cpu); }

double host_cache_bytes(int cpu) { return KIB * number_of_last_cache(cpu, "size", 0); }

static double node_bytes(const char *label, double otherwise) {
  return KIB * system_file_number("/proc", "meminfo", label, otherwise);
}

double host_memory_total(void) {
  return fmin(node_bytes("MemTotal", INFINITY), cgroup_memory_limit());
}

double host_memory_available(void) { return node_bytes("MemAvailable", INFINITY); }

double host_commit_available(void) {
  enum { NEVER_OVERCOMMIT = 2 };
  const double policy = system_file_number("/proc/sys/vm", "overcommit_memory", "", 0);
  if (policy != NEVER_OVERCOMMIT) return INFINITY;

  return node_bytes("CommitLimit", INFINITY) - node_bytes("Committed_AS", 0);
}

static double own_bytes(const char *label) {
  return KIB * system_file_number("/proc/self", "status", label, 0);
}

static double left_under_ulimit(int resource, const char *label_of_used) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return (double)limit.rlim_cur - own_bytes(label_of_used);
}

double host_address_space_available(void) {
  return fmin(left_under_ulimit(RLIMIT_AS, "VmSize"), left_under_ulimit(RLIMIT_DATA, "VmData"));
}

double host_resident_bytes(void) { return own_bytes("VmRSS"); }

double host_peak_resident_bytes(void) { return own_bytes("VmHWM"); }
