// The event table of -log_view, with PETSc's columns.
#include "report/result_file.h"
#include "report/text.h"

static double ratio(double above, double below) { return below > 0 ? above / below : 0; }

static double logging_cost(const Result *result) {
  return result->log.seconds / result_seconds(result).median - 1;
}

static void print_shares(FILE *stream, const EventRecord *part, const EventRecord *whole) {
  static const WorkKind kinds[] = {WORK_FLOPS, WORK_MESSAGES, WORK_MESSAGE_BYTES, WORK_REDUCTIONS};
  fprintf(stream, " %3.0f", 100 * ratio(part->seconds, whole->seconds));
  for (int i = 0; i < COUNT_OF(kinds); i++)
    fprintf(stream, " %3.0f",
            100 * ratio(part->work.amount[kinds[i]], whole->work.amount[kinds[i]]));
}

// With a device every counted flop runs on it.
static void print_device_columns(FILE *stream, const EventRecord *sum, const EventRecord *max,
                                 double ranks) {
  const double *total = sum->work.amount;
  fprintf(stream, " %8.0f %7.0f %8.2e %7.0f %8.2e %3d",
          1e-6 * ratio(total[WORK_FLOPS], max->device_seconds), total[WORK_UPLOADS] / ranks,
          1e-6 * total[WORK_UPLOAD_BYTES] / ranks, total[WORK_DOWNLOADS] / ranks,
          1e-6 * total[WORK_DOWNLOAD_BYTES] / ranks, total[WORK_FLOPS] > 0 ? 100 : 0);
}

static void print_row(FILE *stream, const EventTotals *stage, EventId id,
                      const EventRecord *global) {
  const EventRecord *sum = &stage->sum.event[id], *min = &stage->min.event[id];
  const EventRecord *max = &stage->max.event[id];
  const double *total = sum->work.amount, *most = max->work.amount;
  fprintf(stream, "%-16s %7.0f %5.1f %10.4e %5.1f %8.2e %5.1f %7.1e %7.1e %7.1e", event_name(id),
          max->count, ratio(max->count, min->count), max->seconds,
          ratio(max->seconds, min->seconds), most[WORK_FLOPS],
          ratio(most[WORK_FLOPS], min->work.amount[WORK_FLOPS]), total[WORK_MESSAGES],
          ratio(total[WORK_MESSAGE_BYTES], total[WORK_MESSAGES]), most[WORK_REDUCTIONS]);
  print_shares(stream, sum, global);
  print_shares(stream, sum, &stage->sum.whole);
  fprintf(stream, " %8.0f", 1e-6 * ratio(total[WORK_FLOPS], max->seconds));
}

void print_event_table(const Result *result, FILE *stream) {
  const EventTotals *stages[] = {&result->set_up.events, &result->log.events};
  const char *names[] = {"Set-up", result->options->matmult ? "Products" : "Solve"};
  const bool on_device = result->machine->backend->on_device;
  EventRecord global = stages[0]->sum.whole;
  global.seconds += stages[1]->sum.whole.seconds;
  for (int kind = 0; kind < WORK_KINDS; kind++)
    global.work.amount[kind] += stages[1]->sum.whole.work.amount[kind];

  fprintf(stream, "\n%-16s %13s %16s %14s %23s %19s %19s %8s", "Event", "Count", "Time (sec)",
          "Flop", "", "------ Global -----", "------ Stage ------", "Total");
  if (on_device) fprintf(stream, " %8s %16s %16s GPU", "GPU", "- CpuToGpu -", "- GpuToCpu -");
  fprintf(stream, "\n%-16s %7s %5s %10s %5s %8s %5s %7s %7s %7s", "", "Max", "Ratio", "Max",
          "Ratio", "Max", "Ratio", "Mess", "AvgLen", "Reduct");
  fprintf(stream, "%s%s %8s", "  %T  %F  %M  %L  %R", "  %T  %F  %M  %L  %R", "Mflop/s");
  if (on_device)
    fprintf(stream, " %8s %7s %8s %7s %8s  %%F", "Mflop/s", "Count", "Size", "Count", "Size");
  fputc('\n', stream);
  for (int stage = 0; stage < COUNT_OF(stages); stage++) {
    fprintf(stream, "\n--- Event Stage %d: %s\n\n", stage, names[stage]);
    for (EventId id = 0; id < EVENT_COUNT; id++) {
      const EventRecord *sum = &stages[stage]->sum.event[id], *max = &stages[stage]->max.event[id];
      if (max->count == 0) continue;
      print_row(stream, stages[stage], id, &global);
      if (on_device) print_device_columns(stream, sum, max, (double)result->plan->ranks);
      fputc('\n', stream);
    }
  }
  fprintf(stream, "\nLogging cost:  %+.1f%% (this pass %.3e s, median sample %.3e s)\n",
          100 * logging_cost(result), result->log.seconds, result_seconds(result).median);
}

static void write_event(Json *json, const EventTotals *stage, EventId id, const char *stage_name,
                        const Result *result) {
  const double ranks = (double)result->plan->ranks;
  const EventRecord *sum = &stage->sum.event[id], *max = &stage->max.event[id];
  json_object(json, event_name(id));
  json_string(json, "stage", stage_name);
  json_integer(json, "count", (int64_t)max->count);
  json_integer(json, "messages", (int64_t)sum->work.amount[WORK_MESSAGES]);
  json_integer(json, "message_bytes", (int64_t)sum->work.amount[WORK_MESSAGE_BYTES]);
  json_integer(json, "reductions", (int64_t)max->work.amount[WORK_REDUCTIONS]);
  json_number(json, "seconds", max->seconds);
  json_number(json, "seconds_min", stage->min.event[id].seconds);
  json_number(json, "seconds_mean", sum->seconds / ranks);
  json_number(json, "flops", sum->work.amount[WORK_FLOPS]);
  json_number(json, "flops_max", max->work.amount[WORK_FLOPS]);
  json_number(json, "bytes", sum->work.amount[WORK_BYTES]);
  json_bool(json, "kernel", event_is_kernel(id));
  if (result->machine->backend->on_device) {
    json_number(json, "gpu_seconds", max->device_seconds);
    json_integer(json, "cpu_to_gpu_copies", (int64_t)sum->work.amount[WORK_UPLOADS]);
    json_integer(json, "cpu_to_gpu_bytes", (int64_t)sum->work.amount[WORK_UPLOAD_BYTES]);
    json_integer(json, "gpu_to_cpu_copies", (int64_t)sum->work.amount[WORK_DOWNLOADS]);
    json_integer(json, "gpu_to_cpu_bytes", (int64_t)sum->work.amount[WORK_DOWNLOAD_BYTES]);
  }
  json_close(json);
}

void write_events(const Result *result, Json *json) {
  json_object(json, "events");
  for (EventId id = 0; id < EVENT_COUNT; id++)
    if (result->log.events.max.event[id].count > 0)
      write_event(json, &result->log.events, id, "run", result);
    else if (result->set_up.events.max.event[id].count > 0)
      write_event(json, &result->set_up.events, id, "set_up", result);
  json_close(json);
  json_number(json, "logging_cost", logging_cost(result));
}
