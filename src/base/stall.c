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

static _Atomic double extension;
static time_t thawed_at;

// A negative time is for ever.
static bool is_woken_within(int milliseconds, int wake_up) {
  struct pollfd request = {.fd = wake_up, .events = POLLIN};
  return poll(&request, 1, milliseconds) > 0;
}

bool stall_await(double limit, int wake_up) {
  if (limit == 0) {
    while (!is_woken_within(-1, wake_up)) continue;
    return false;
  }

  const double nap = fmin(fmax(limit / NAPS_PER_LIMIT, SHORTEST_NAP_SECONDS), LONGEST_NAP_SECONDS);
  unsigned last_progress = watch_progress();
  double idle = 0;
  while (idle < limit + extension) {
    const time_t fell_asleep = time(NULL);
    const bool woken = is_woken_within((int)(1e3 * nap), wake_up);

    // Only a suspended process oversleeps so far. The 1 allows for a clock of whole seconds.
    if (difftime(time(NULL), fell_asleep) > limit + 1) thawed_at = time(NULL);
    if (woken) return false;

    const unsigned progress = watch_progress();
    idle = progress == last_progress ? idle + nap : 0;
    last_progress = progress;
  }
  return true;
}

void stall_extend_limit(double seconds) { extension = seconds; }

double stall_seconds_since_thaw(void) { return difftime(time(NULL), thawed_at); }
