// The countdown has a timer and a signal of its own. SIGALRM would not do, since Flux sends that at
// a time limit, and may send it more than once.
#include "base/countdown.h"

#include "base/error.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TIME_IS_UP SIGRTMIN

static timer_t timer;
static atomic_bool disk_is_busy;

static void on_time_up(int number) {
  (void)number;
  if (!disk_is_busy) _exit(STATUS_INVALID);
}

void countdown_prepare(void) {
  struct sigaction action = {.sa_flags = SA_RESTART};
  action.sa_handler = on_time_up;
  sigaction(TIME_IS_UP, &action, NULL);

  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIME_IS_UP};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
    error_abort(STATUS_REFUSED, "cannot create a timer: %s", strerror(errno));
}

void countdown_start(int seconds) {
  // The timer goes off again every second, in case the disk was busy.
  const struct itimerspec schedule = {.it_value.tv_sec = seconds, .it_interval.tv_sec = 1};
  timer_settime(timer, 0, &schedule, NULL);
}

void countdown_wait_for_disk(bool busy) { disk_is_busy = busy; }
