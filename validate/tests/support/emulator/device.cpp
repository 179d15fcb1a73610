// The devices, the clock, and the report of what was called.
#include "emulator.h"

#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <execinfo.h>
#include <map>
#include <sched.h>
#include <set>
#include <unistd.h>

extern "C" int __real_clock_gettime(clockid_t clock, timespec *time);

namespace emulator {

static int device = -1, range_depth;
static int64_t virtual_nanoseconds;

static struct Report {
  std::map<std::string, long> counts;
  std::set<std::string> waits;

  ~Report() {
    const char *path = getenv("EMULATED_REPORT");
    if (!path) return;
    std::string line = "{";
    for (const auto &[what, times] : counts)
      line += '"' + what + "\": " + std::to_string(times) + ", ";
    line += "\"open ranges\": " + std::to_string(range_depth) + ", \"waits\": \"";
    for (const std::string &wait : waits) line += wait + " ";
    FILE *file = fopen(path, "a");
    require(file, "the report must be writable");
    fprintf(file, "%s\"}\n", line.c_str());
    fclose(file);
  }
} report;

long setting(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text ? atol(text) : otherwise;
}

void require(bool holds, const char *rule) {
  if (holds) return;
  fprintf(stderr, "emulated device: %s\n", rule);
  _exit(70);
}

void count(const std::string &what) { report.counts[what]++; }
void note_peak(const std::string &what, long amount) {
  if (amount > report.counts[what]) report.counts[what] = amount;
}

void note_cpus(const std::string &when) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  note_peak("CPUs at " + when, CPU_COUNT(&cpus));
}

int current_device() { return device; }

bool wait_is_dropped() {
  static const char *const dropped = getenv("EMULATED_DROP");
  if (!dropped && !getenv("EMULATED_REPORT")) return false;
  enum { CALLER = 3 }; // above this function, the runtime's and the back end's
  void *frames[CALLER + 1];
  Dl_info program;
  require(backtrace(frames, CALLER + 1) == CALLER + 1 && dladdr(frames[CALLER], &program),
          "a wait must have a caller");
  char address[32];
  snprintf(address, sizeof address, "0x%012tx",
           (char *)frames[CALLER] - 1 - (char *)program.dli_fbase);
  report.waits.insert(address);
  return dropped && strstr(dropped, address);
}

bool clock_is_virtual() {
  static const bool is_virtual = setting("EMULATED_CLOCK", 0);
  return is_virtual;
}

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void spend_time(const void *kernel, double threads) {
  static std::set<const void *> loaded;
  virtual_nanoseconds += (int64_t)threads * setting("EMULATED_CLOCK", 0) +
                         (loaded.insert(kernel).second ? 1000000 : 0);
}

} // namespace emulator

using namespace emulator;

extern "C" int __wrap_clock_gettime(clockid_t clock, timespec *time) {
  if (!clock_is_virtual()) return __real_clock_gettime(clock, time);
  virtual_nanoseconds++;
  *time = {virtual_nanoseconds / 1000000000, virtual_nanoseconds % 1000000000};
  return 0;
}

const char *cudaGetErrorString(cudaError_t error) {
  static const char *const texts[] = {"no error", "out of memory", "the driver is insufficient",
                                      "no kernel image is available"};
  return texts[error];
}

cudaError_t cudaGetDeviceCount(int *devices) {
  if (setting("EMULATED_DEVICES", 8) < 0) return cudaErrorInsufficientDriver;
  *devices = (int)setting("EMULATED_DEVICES", 8);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int chosen) {
  require(chosen >= 0 && chosen < setting("EMULATED_DEVICES", 8), "the device must exist");
  device = chosen;
  note_cpus("opening the device");
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
  *properties = {};
  properties->l2CacheSize = (int)setting("EMULATED_CACHE", 1024);
  snprintf(properties->name, sizeof properties->name, "%s",
           getenv("EMULATED_NAME") ?: "Emulated GPU");
  properties->major = 8;
  snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s:sramecc+:xnack-",
           getenv("EMULATED_ARCH") ?: "gfx90a");
  properties->integrated = (int)setting("EMULATED_INTEGRATED", 0);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int length, int of) {
  snprintf(id, (size_t)length, "0000:%02X:00.0", of);
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, const void *) {
  return setting("EMULATED_WRONG_ARCH", 0) ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

int nvtxRangePushA(const char *name) {
  count(std::string("range ") + name);
  return range_depth++;
}

int nvtxRangePop() {
  require(range_depth > 0, "a range must be open to be closed");
  return --range_depth;
}
