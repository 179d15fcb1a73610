// The watch for a stall adds up its own naps and not the clock's time, since a job that was
// suspended has not stalled.
#include "base/stall.h"

#include "base/watch.h"

#include <math.h>
#include <poll.h>
#include <time.h>

// A stall is noticed at most one nap late. poll counts in whole milliseconds.
enum { NAPS_PER_LIMIT = 8 };
static const double SHORTEST_NAP_SECONDS = 0.001;
static const double LONGEST_NAP_SECONDS = 1;

// Only a process that was stopped takes this long over a nap, by a clock of whole seconds.
enum { PAUSE_SECONDS = 3 };

static _Atomic double extension, idle;
static _Atomic unsigned pauses;
static time_t thawed_at;

static bool is_woken_within(double seconds, int wake_up) {
  struct pollfd request = {.fd = wake_up, .events = POLLIN};
  return poll(&request, 1, (int)(1e3 * seconds)) > 0;
}

bool stall_await(double limit, int wake_up) {
  if (limit == 0) limit = INFINITY;
  const double nap = fmin(fmax(limit / NAPS_PER_LIMIT, SHORTEST_NAP_SECONDS), LONGEST_NAP_SECONDS);
  unsigned last_progress = watch_progress();

  while (idle < limit + extension) {
    const time_t fell_asleep = time(NULL);
    const bool woken = is_woken_within(nap, wake_up);

    if (difftime(time(NULL), fell_asleep) >= PAUSE_SECONDS) {
      thawed_at = time(NULL);
      pauses++;
    }
    if (woken) return false;

    const unsigned progress = watch_progress();
    idle = progress == last_progress ? idle + nap : 0;
    last_progress = progress;
  }
  return true;
}

// The time that the last allowance covered must not count against the next.
void stall_extend_limit(double seconds) {
  watch_go_on();
  idle = 0;
  extension = seconds;
}

double stall_idle_seconds(void) { return idle; }

unsigned stall_pauses(void) { return pauses; }

double stall_seconds_since_thaw(void) { return difftime(time(NULL), thawed_at); }
