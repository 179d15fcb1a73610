// Each begin and end of an event puts a time stamp in one of the device's queues. The interval
// between two stamps is later added to every event that was open during it.
#include "base/device_times.h"

typedef struct {
  EventId id;
  bool begins;
} Stamp;

// The stamps in one of the device's queues, which has the marks from `first` to before `end`.
typedef struct {
  int first;
  int end;
  int count;              // of stamps that are not read yet
  int depth[EVENT_COUNT]; // how often each event is open, as of the last stamp read
} Timeline;

static Stamp stamps[DEVICE_MARKS];
static Timeline compute = {.first = 0, .end = FIRST_HALO_MARK};
static Timeline halo = {.first = FIRST_HALO_MARK, .end = DEVICE_MARKS};

static void add_interval(const Timeline *line, EventLog *log, double seconds, bool in_kernel) {
  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (line->depth[id] == 0) continue;

    log->event[id].seconds += seconds;
    if (in_kernel) log->event[id].device_seconds += seconds;
  }
}

// A kernel runs between the beginning and the end of an event that has no other inside it.
static bool encloses_kernel(Stamp before, Stamp after) {
  return before.begins && !after.begins && event_is_kernel(before.id);
}

// The last stamp opens no interval yet, and is left unread.
static void read_intervals(Timeline *line, const EventHooks *hooks, EventLog *log) {
  const int last = line->first + line->count - 1;
  hooks->wait_for_mark(last);

  for (int i = line->first; i < last; i++) {
    const Stamp stamp = stamps[i];
    line->depth[stamp.id] += stamp.begins ? 1 : -1;
    add_interval(line, log, hooks->seconds_after(i), encloses_kernel(stamp, stamps[i + 1]));
  }
  line->count = 0;
}

static void queue_stamp(Timeline *line, const EventHooks *hooks, Stamp stamp) {
  const int index = line->first + line->count;
  hooks->mark(index);
  stamps[index] = stamp;
  line->count++;
}

void device_times_stamp(const EventHooks *hooks, EventLog *log, EventId id, bool begins) {
  Timeline *line = event_is_halo_copy(id) ? &halo : &compute;
  const Stamp stamp = {.id = id, .begins = begins};
  queue_stamp(line, hooks, stamp);

  const bool out_of_marks = line->first + line->count >= line->end;
  if (out_of_marks) {
    read_intervals(line, hooks, log);
    // Stamping the same point again keeps the pause for reading out of the times.
    queue_stamp(line, hooks, stamp);
  }
}

static void finish_timeline(Timeline *line, const EventHooks *hooks, EventLog *log) {
  if (line->count > 0) read_intervals(line, hooks, log);
  for (EventId id = 0; id < EVENT_COUNT; id++) line->depth[id] = 0;
}

void device_times_read(const EventHooks *hooks, EventLog *log) {
  finish_timeline(&compute, hooks, log);
  finish_timeline(&halo, hooks, log);
}
