// Lets slurmd bind tasks to CPUs that this machine does not have.
#include <stddef.h>
#include <sys/types.h>

int sched_setaffinity(pid_t process, size_t size, const void *cpus) {
  (void)process, (void)size, (void)cpus;
  return 0;
}
