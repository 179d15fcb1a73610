// The emulated device's parts. It takes its settings from the environment:
//
//   EMULATED_WARP       threads in a warp, 32 (default) or 64
//   EMULATED_SCHEDULE   when queued work runs: late (default; only once something waits for it),
//                       early, early_compute, early_halo, or a number that seeds a random order
//   EMULATED_DEVICES    how many each rank sees (default 8); -1 for no driver
//   EMULATED_MEGABYTES  of each device (default 2000)
//   EMULATED_TAKEN      megabytes that it reports as free too, but another process takes
//   EMULATED_CACHE      its L2 in bytes (default 1024)
//   EMULATED_INTEGRATED 1: the device says that it shares the host's memory
//   EMULATED_GPU_MPI    1: MPI takes device buffers; 2: it does, but denies it
//   EMULATED_CLOCK      N: time passes only as the device works, N ns a thread, so timings repeat
//   EMULATED_WRONG_ARCH 1: the build has no code for the device
//   EMULATED_NAME       what the device calls itself, which may be nothing
//   EMULATED_ARCH       what HIP calls the device's architecture (default gfx90a)
//   EMULATED_NCCL       the library's version (default 22105)
//   EMULATED_FLIP       "RANK N": that rank's Nth halo arrives with the last bit of its last value
//                       flipped
//   EMULATED_REPORT     a file name; each process appends a line of JSON that counts its calls
//   EMULATED_DROP       addresses, as in the report's `waits`, whose waits are to be ignored
#pragma once

#include <cuda_runtime.h>

#include <string>

namespace emulator {

using Task = std::function<void()>;

long setting(const char *name, long otherwise);
// Ends the program with status 70 if halocg has broken one of the runtime's rules.
void require(bool holds, const char *rule);
void count(const std::string &what);
void note_peak(const std::string &what, long amount);
// Notes how many CPUs the calling thread has, which a thread that it started would inherit.
void note_cpus(const std::string &when);
int current_device();
// Notes the place that called the back end to make it wait, and says if that wait is to be ignored.
bool wait_is_dropped();

bool clock_is_virtual();
double now();
// A kernel takes a nanosecond a thread, and its first launch a millisecond more.
void spend_time(const void *kernel, double threads);

bool on_device(const void *pointer, size_t bytes = 0);
// The same memory at an address that the host may use at any time, as a network card could.
void *through_the_bus(const void *pointer);
void set_device_accessible(bool accessible);

// Call this for each halo once it has arrived, with the host's address of its last value.
void maybe_flip(double *last_value);

void enqueue(cudaStream_t stream, Task task);
void synchronize_device();
bool has_queued_work();
bool has_graphs();
bool is_running_a_graph(); // for all that the host knows
bool is_capturing();
// Whether blocks and warps run last to first in the next kernel.
bool schedule_reverses_threads();

} // namespace emulator
