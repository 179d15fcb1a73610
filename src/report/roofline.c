// Each kernel's bytes a second as a share of the ceiling measured in the same run.
#include "report/result_file.h"
#include "report/text.h"

typedef struct {
  double bytes, flops, seconds, rate;
  double time_share;
} Point;

// A kernel that moved nothing has no point.
static bool find_point(const Result *result, EventId id, Point *point) {
  const EventTotals *events = &result->log.events;
  const EventRecord *sum = &events->sum.event[id];
  *point = (Point){sum->work.amount[WORK_BYTES], sum->work.amount[WORK_FLOPS],
                   events->max.event[id].seconds,
                   .time_share = sum->seconds / events->sum.whole.seconds};
  point->rate = point->bytes / point->seconds;
  return event_is_kernel(id) && point->bytes > 0 && point->seconds > 0;
}

static double overall_share(const Result *result) {
  return result->samples.bytes / result_seconds(result).median / result_ceiling(result);
}

void print_roofline(const Result *result) {
  const double ceiling = result_ceiling(result);
  print_line("Ceiling:", "%.2f GB/s (read %.2f, triad %.2f)", ceiling / GB,
             result->memory.ceiling.read / GB, result->memory.ceiling.triad / GB);
  print_line("Roofline:", "%.0f%% of the ceiling", 100 * overall_share(result));
  Point point;
  double rest = 1;
  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (!find_point(result, id, &point) || point.time_share < 0.02) continue;
    printf("  %-17s %8.2f GB/s %4.0f%% of the ceiling, %3.0f%% of the time\n", event_name(id),
           point.rate / GB, 100 * point.rate / ceiling, 100 * point.time_share);
    rest -= point.time_share;
  }
  printf("  %-53s %3.0f%% of the time\n",
         "Halo, reductions and kernels under 2%:", 100 * fmax(rest, 0));
}

void write_roofline(const Result *result, Json *json) {
  const double ceiling = result_ceiling(result);
  json_object(json, "roofline");
  json_number(json, "ceiling_gb_per_s", ceiling / GB);
  json_number(json, "read_gb_per_s", result->memory.ceiling.read / GB);
  json_number(json, "triad_gb_per_s", result->memory.ceiling.triad / GB);
  json_number(json, "share", overall_share(result));
  json_number(json, "working_set_bytes", result->set_up.working_set_bytes);
  json_number(json, "cache_bytes", result->set_up.cache_bytes);
  json_object(json, "kernels");
  Point point;
  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (!find_point(result, id, &point)) continue;
    json_object(json, event_name(id));
    json_number(json, "bytes", point.bytes);
    json_number(json, "flops", point.flops);
    json_number(json, "seconds", point.seconds);
    json_number(json, "gb_per_s", point.rate / GB);
    json_number(json, "share", point.rate / ceiling);
    json_close(json);
  }
  json_close(json);
  json_close(json);
}
