// Counts work, and times events on the host or hands them to device_times.c.
#include "base/events.h"

#include "base/clock.h"

typedef struct {
  int depth; // an event opened inside itself counts once
  double started;
  Work before; // the total when it was opened
} OpenEvent;

static Work total;
static EventLog *active; // NULL while nothing is logged
static OpenEvent open_events[EVENT_COUNT];
static OpenEvent open_whole;
static double detour_started;
static EventHooks hooks;
static bool all_on_device;

void work_add(WorkKind kind, double amount) { total.amount[kind] += amount; }

Work work_so_far(void) { return total; }

bool events_logging(void) { return active != NULL; }

Work work_since(Work earlier) {
  Work since = total;
  for (int kind = 0; kind < WORK_KINDS; kind++) since.amount[kind] -= earlier.amount[kind];
  return since;
}

void work_add_times(Work work, double times) {
  for (int kind = 0; kind < WORK_KINDS; kind++) total.amount[kind] += times * work.amount[kind];
}

void events_attach(const EventHooks *attached, bool all) {
  hooks = *attached;
  all_on_device = all;
}

static bool is_timed_on_device(EventId id) {
  const bool computes =
      event_is_kernel(id) || id == EVENT_MAT_MULT || id == EVENT_KSP_SOLVE || id == EVENT_PC_SET_UP;
  return hooks.mark && (all_on_device || computes || event_is_halo_copy(id));
}

static void open_event(OpenEvent *event) {
  event->depth++;
  if (event->depth > 1) return;

  event->before = total;
  event->started = clock_seconds();
}

static void close_event(OpenEvent *event, EventRecord *record, bool timed_on_host) {
  event->depth--;
  if (event->depth != 0) return;

  if (timed_on_host) record->seconds += clock_seconds() - event->started;
  record->count++;

  const Work done = work_since(event->before);
  for (int kind = 0; kind < WORK_KINDS; kind++) record->work.amount[kind] += done.amount[kind];
}

void events_start(EventLog *log) {
  active = log;
  open_event(&open_whole);
}

void events_stop(void) {
  close_event(&open_whole, &active->whole, true);
  device_times_read(&hooks, active);
  active = NULL;
}

void event_begin(EventId id) {
  if (hooks.range_begin) hooks.range_begin(event_name(id));
  if (!active) return;

  if (is_timed_on_device(id)) device_times_stamp(&hooks, active, id, true);
  open_event(&open_events[id]);
}

void event_resume(EventId id) {
  event_begin(id);
  if (active) active->event[id].count--;
}

void event_end(EventId id) {
  if (hooks.range_end) hooks.range_end();
  if (!active) return;

  const bool on_device = is_timed_on_device(id);
  if (on_device) device_times_stamp(&hooks, active, id, false);
  if (hooks.wait_for_device) hooks.wait_for_device();
  close_event(&open_events[id], &active->event[id], !on_device);
}

void event_begin_detour(void) {
  if (active) detour_started = clock_seconds();
}

void event_end_detour(EventId from, EventId to) {
  if (!active) return;

  const double seconds = clock_seconds() - detour_started;
  active->event[from].seconds -= seconds;
  active->event[to].seconds += seconds;
}
