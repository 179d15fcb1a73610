// Sends a signal at the METIS_TRAP-th time that METIS sets its traps: 1 is on entry, and 2 is in
// the first partition of the coarsest graph. It is SIGTERM from outside, as a scheduler's, or else
// the METIS_RAISES by which METIS reports an error of its own.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Real signals do not wait for this, but hardly ever come in the moment before it.
static void await_sleep_of_main_thread(void) {
  for (char state = 'R'; gettid() != getpid() && state != 'S'; usleep(1000)) {
    FILE *file = fopen("/proc/self/stat", "r");
    if (!file || fscanf(file, "%*d %*s %c", &state) != 1) abort();
    fclose(file);
  }
}

// The signal is due at the next allocation, by when METIS knows where to jump.
static int traps, due;

int gk_sigtrap(void) {
  int (*real)(void) = NULL;
  *(void **)&real = dlsym(RTLD_NEXT, "gk_sigtrap");
  const char *wanted = getenv("METIS_TRAP");
  due = wanted && ++traps == atoi(wanted);
  return real();
}

void *gk_malloc(size_t bytes, char *purpose) {
  void *(*real)(size_t, char *) = NULL;
  *(void **)&real = dlsym(RTLD_NEXT, "gk_malloc");
  if (due) {
    due = 0;
    await_sleep_of_main_thread();
    const char *own = getenv("METIS_RAISES");
    if (own) raise(atoi(own));
    kill(getpid(), SIGTERM);
    // Work that outlasts the signal's way, unless that is ignored.
    if (!getenv("METIS_GOES_ON")) sleep(60);
  }
  return real(bytes, purpose);
}
