// Only the main thread writes here, so relaxed stores will do, and they cost a sample nothing.
#include "base/watch.h"

#include "base/clock.h"

#include <stdatomic.h>

static _Atomic(const char *) awaited;
static atomic_uint progress;
static double waited;

void watch_wait_for(const char *what) {
  atomic_store_explicit(&awaited, what, memory_order_relaxed);
}

void watch_go_on(void) {
  watch_wait_for(NULL);
  atomic_store_explicit(&progress, progress + 1, memory_order_relaxed);
}

double watch_begin_wait(const char *what) {
  watch_wait_for(what);
  return clock_seconds();
}

void watch_end_wait(double began) {
  waited += clock_seconds() - began;
  watch_go_on();
}

double watch_waited_seconds(void) { return waited; }

const char *watch_waiting_for(void) { return awaited; }

unsigned watch_progress(void) { return progress; }
