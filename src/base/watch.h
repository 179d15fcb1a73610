// Whether this rank makes progress, and where it waits for others. Another thread may look.
#pragma once

#include "base/types.h"

// Around a call that returns only once other ranks have done their part. `what` is a constant.
void watch_wait_for(const char *what);
void watch_go_on(void);

// The same inside a sample, where the time is kept apart from the rank's own work.
double watch_begin_wait(const char *what);
void watch_end_wait(double began);
double watch_waited_seconds(void);

const char *watch_waiting_for(void); // NULL while the rank works
unsigned watch_progress(void);       // changes with each watch_go_on
