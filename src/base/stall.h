// Notices, from a second thread, that this rank has stopped making the progress of watch.h.
#pragma once

#include "base/types.h"

// Sleeps until the rank has made no progress for `limit` seconds, which with 0 is never. Returns
// false if the file descriptor `wake_up` becomes readable first.
bool stall_await(double limit, int wake_up);

// Lets the rank go this much longer without progress, from now on.
void stall_extend_limit(double seconds);

// For which the rank has now made no progress.
double stall_idle_seconds(void);

// How often the process has been stopped for some seconds, and the time since it was last
// continued.
unsigned stall_pauses(void);
double stall_seconds_since_thaw(void);
