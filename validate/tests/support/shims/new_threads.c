// Prints how many CPUs each new thread inherits.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t *thread, const pthread_attr_t *settings, void *(*work)(void *),
                   void *context) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  fprintf(stderr, "a thread starts on %d\n", CPU_COUNT(&cpus));
  __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
  return next(thread, settings, work, context);
}
