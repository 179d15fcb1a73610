// The roofline: each kernel's bytes per second, as a share of the ceiling measured in the same run.
#include "report/lines.h"
#include "report/result_file.h"
#include "report/text.h"

// Kernels that take less of the time share a line, so that the report stays short.
static const double LEAST_PRINTED_TIME_SHARE = 0.02;

// What one event did in the logged pass.
typedef struct {
  double bytes;
  double flops;
  double seconds; // on the slowest rank
  double bytes_per_second;
  double time_share; // of the whole pass, over all ranks
} Point;

// Only a kernel that moved something has a point on the roofline.
static bool has_point(const EventTotals *events, EventId id) {
  const bool moved_bytes = events->sum.event[id].work.amount[WORK_BYTES] > 0;
  const bool took_time = events->max.event[id].seconds > 0;
  return event_is_kernel(id) && moved_bytes && took_time;
}

static Point point_of(const EventTotals *events, EventId id) {
  const EventRecord *sum = &events->sum.event[id];
  const double bytes = sum->work.amount[WORK_BYTES];
  const double seconds = events->max.event[id].seconds;

  return (Point){
      .bytes = bytes,
      .flops = sum->work.amount[WORK_FLOPS],
      .seconds = seconds,
      .bytes_per_second = bytes / seconds,
      .time_share = sum->seconds / events->sum.whole.seconds,
  };
}

// Of the median sample, with its halo and reductions.
static double overall_share(const Result *result) {
  const double bytes_per_second = result->samples.bytes / result_seconds(result).median;
  return bytes_per_second / result_ceiling(result);
}

static void print_kernels(const EventTotals *events, double ceiling) {
  double rest_of_time = 1;

  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (!has_point(events, id)) continue;
    const Point point = point_of(events, id);
    if (point.time_share < LEAST_PRINTED_TIME_SHARE) continue;

    printf("  %-17s %8.2f GB/s %4.0f%% of the ceiling, %3.0f%% of the time\n", event_name(id),
           point.bytes_per_second / GB, 100 * point.bytes_per_second / ceiling,
           100 * point.time_share);
    rest_of_time -= point.time_share;
  }

  printf("  %-53s %3.0f%% of the time\n",
         "Halo, reductions and kernels under 2%:", 100 * fmax(rest_of_time, 0));
}

void print_roofline(const Result *result) {
  const Bandwidth *measured = &result->memory.ceiling;
  const double ceiling = result_ceiling(result);

  print_line("Ceiling:", "%.2f GB/s (read %.2f, triad %.2f)", ceiling / GB, measured->read / GB,
             measured->triad / GB);
  print_line("Roofline:", "%.0f%% of the ceiling", 100 * overall_share(result));
  print_kernels(&result->log.events, ceiling);
}

static void write_kernels(Json *json, const EventTotals *events, double ceiling) {
  json_object(json, "kernels");
  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (!has_point(events, id)) continue;
    const Point point = point_of(events, id);

    json_object(json, event_name(id));
    json_number(json, "bytes", point.bytes);
    json_number(json, "flops", point.flops);
    json_number(json, "seconds", point.seconds);
    json_number(json, "gb_per_s", point.bytes_per_second / GB);
    json_number(json, "share", point.bytes_per_second / ceiling);
    json_close(json);
  }
  json_close(json);
}

void write_roofline(Json *json, const Result *result) {
  const Bandwidth *measured = &result->memory.ceiling;
  const double ceiling = result_ceiling(result);

  json_object(json, "roofline");
  json_number(json, "ceiling_gb_per_s", ceiling / GB);
  json_number(json, "read_gb_per_s", measured->read / GB);
  json_number(json, "triad_gb_per_s", measured->triad / GB);
  json_number(json, "share", overall_share(result));
  json_number(json, "working_set_bytes", result->set_up.working_set_bytes);
  json_number(json, "cache_bytes", result->set_up.cache_bytes);
  write_kernels(json, &result->log.events, ceiling);
  json_close(json);
}
