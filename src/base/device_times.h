// The part of the event log that is timed on a device. Stamps are queued as events begin and end,
// and turned into times later, so that logging does not make the host wait for the device.
#pragma once

#include "base/event_log.h"

// A device runs behind the host, so its events are timed by marks in its queue. There are this
// many, by number. Those from FIRST_HALO_MARK on go in the halo's queue, and time its copies.
enum { FIRST_HALO_MARK = 16384, DEVICE_MARKS = FIRST_HALO_MARK + 2048 };

// A back end that has marks, or a profiler to tell, attaches these when it opens.
typedef struct {
  void (*mark)(int index); // queues a time stamp; may be NULL
  void (*wait_for_mark)(int index);
  double (*seconds_after)(int index);    // from this mark to the next
  void (*range_begin)(const char *name); // tells a profiler; may be NULL
  void (*range_end)(void);
  void (*wait_for_device)(void); // if set, each logged event ends with it
} EventHooks;

void device_times_stamp(const EventHooks *hooks, EventLog *log, EventId id, bool begins);

// Waits for the stamps so far and adds their times to the log.
void device_times_read(const EventHooks *hooks, EventLog *log);
