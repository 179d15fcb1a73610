// The event log. Work is always counted; events are timed only between events_start and
// events_stop. As in PETSc, an event includes the events nested in it.
#pragma once

#include "base/device_times.h"

// The running total of this rank's work.
void work_add(WorkKind kind, double amount);
Work work_so_far(void);
Work work_since(Work earlier);

// Counts `work` as done so many more times.
void work_add_times(Work work, double times);

// Set-up and messages keep the host's clock unless `all_on_device`.
void events_attach(const EventHooks *hooks, bool all_on_device);

void events_start(EventLog *log);
void events_stop(void);
bool events_logging(void);

void event_begin(EventId id);

// Like event_begin, for the second part of an occurrence that was counted already.
void event_resume(EventId id);
void event_end(EventId id);

// Around work that is done inside the open event `from`, but belongs to `to`, which gets its time.
void event_begin_detour(void);
void event_end_detour(EventId from, EventId to);
