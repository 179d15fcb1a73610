// The events of -log_view: as a table with PETSc's columns, and as keys of the JSON result.
#include "report/result_file.h"
#include "report/text.h"

// One event of one stage, over the ranks.
typedef struct {
  const EventRecord *sum, *min, *max;
} EventOverRanks;

static EventOverRanks event_over_ranks(const EventTotals *stage, EventId id) {
  return (EventOverRanks){
      .sum = &stage->sum.event[id], .min = &stage->min.event[id], .max = &stage->max.event[id]};
}

static bool occurs_in(const EventTotals *stage, EventId id) {
  return stage->max.event[id].count > 0;
}

static double ratio(double above, double below) { return below > 0 ? above / below : 0; }

// How much longer the logged pass took than the median sample, as a share of that.
static double logging_cost(const Result *result) {
  return result->log.seconds / result_seconds(result).median - 1;
}

// The time and work of both stages together.
static EventRecord whole_run(const Result *result) {
  const EventRecord *logged = &result->log.events.sum.whole;

  EventRecord whole = result->set_up.events.sum.whole;
  whole.seconds += logged->seconds;
  for (int kind = 0; kind < WORK_KINDS; kind++)
    whole.work.amount[kind] += logged->work.amount[kind];
  return whole;
}

static void print_titles(FILE *stream, bool on_device) {
  static const char shares[] = "  %T  %F  %M  %L  %R";

  fprintf(stream, "\n%-16s %13s %16s %14s %23s", "Event", "Count", "Time (sec)", "Flop", "");
  fprintf(stream, " %19s %19s %8s", "------ Global -----", "------ Stage ------", "Total");
  if (on_device) fprintf(stream, " %8s %16s %16s GPU", "GPU", "- CpuToGpu -", "- GpuToCpu -");
  fputc('\n', stream);

  fprintf(stream, "%-16s %7s %5s %10s %5s %8s %5s", "", "Max", "Ratio", "Max", "Ratio", "Max",
          "Ratio");
  fprintf(stream, " %7s %7s %7s%s%s %8s", "Mess", "AvgLen", "Reduct", shares, shares, "Mflop/s");
  if (on_device)
    fprintf(stream, " %8s %7s %8s %7s %8s  %%F", "Mflop/s", "Count", "Size", "Count", "Size");
  fputc('\n', stream);
}

// Count, time and flops, each as the most on any rank and its ratio to the least. Then messages.
static void print_amounts(FILE *stream, EventOverRanks event) {
  const double *total = event.sum->work.amount;
  const double *least = event.min->work.amount;
  const double *most = event.max->work.amount;

  fprintf(stream, " %7.0f %5.1f", event.max->count, ratio(event.max->count, event.min->count));
  fprintf(stream, " %10.4e %5.1f", event.max->seconds,
          ratio(event.max->seconds, event.min->seconds));
  fprintf(stream, " %8.2e %5.1f", most[WORK_FLOPS], ratio(most[WORK_FLOPS], least[WORK_FLOPS]));

  const double mean_length = ratio(total[WORK_MESSAGE_BYTES], total[WORK_MESSAGES]);
  fprintf(stream, " %7.1e %7.1e %7.1e", total[WORK_MESSAGES], mean_length, most[WORK_REDUCTIONS]);
}

// The columns %T, %F, %M, %L and %R.
static void print_shares(FILE *stream, const EventRecord *event, const EventRecord *whole) {
  static const WorkKind kinds[] = {WORK_FLOPS, WORK_MESSAGES, WORK_MESSAGE_BYTES, WORK_REDUCTIONS};

  fprintf(stream, " %3.0f", 100 * ratio(event->seconds, whole->seconds));
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    const WorkKind kind = kinds[i];
    fprintf(stream, " %3.0f", 100 * ratio(event->work.amount[kind], whole->work.amount[kind]));
  }
}

static void print_mflop_rate(FILE *stream, const EventRecord *sum, double seconds) {
  fprintf(stream, " %8.0f", 1e-6 * ratio(sum->work.amount[WORK_FLOPS], seconds));
}

// The copies in each direction are a rank's mean, in number and in MB.
static void print_device_columns(FILE *stream, EventOverRanks event, double ranks) {
  const double *total = event.sum->work.amount;

  print_mflop_rate(stream, event.sum, event.max->device_seconds);
  fprintf(stream, " %7.0f %8.2e", total[WORK_UPLOADS] / ranks,
          1e-6 * total[WORK_UPLOAD_BYTES] / ranks);
  fprintf(stream, " %7.0f %8.2e", total[WORK_DOWNLOADS] / ranks,
          1e-6 * total[WORK_DOWNLOAD_BYTES] / ranks);

  // With a device, every counted flop runs on it.
  const int percent_on_device = total[WORK_FLOPS] > 0 ? 100 : 0;
  fprintf(stream, " %3d", percent_on_device);
}

static void print_stage(FILE *stream, const Result *result, const EventTotals *stage) {
  const EventRecord run = whole_run(result);

  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (!occurs_in(stage, id)) continue;
    const EventOverRanks event = event_over_ranks(stage, id);

    fprintf(stream, "%-16s", event_name(id));
    print_amounts(stream, event);
    print_shares(stream, event.sum, &run);
    print_shares(stream, event.sum, &stage->sum.whole);
    print_mflop_rate(stream, event.sum, event.max->seconds);
    if (result->machine->backend->on_device)
      print_device_columns(stream, event, (double)result->plan->ranks);
    fputc('\n', stream);
  }
}

void print_event_table(const Result *result, FILE *stream) {
  print_titles(stream, result->machine->backend->on_device);

  fprintf(stream, "\n--- Event Stage 0: Set-up\n\n");
  print_stage(stream, result, &result->set_up.events);

  fprintf(stream, "\n--- Event Stage 1: %s\n\n", result->options->matmult ? "Products" : "Solve");
  print_stage(stream, result, &result->log.events);

  fprintf(stream, "\nLogging cost:  %+.1f%% (this pass %.3e s, median sample %.3e s)\n",
          100 * logging_cost(result), result->log.seconds, result_seconds(result).median);
}

static void write_device_keys(Json *json, EventOverRanks event) {
  const double *total = event.sum->work.amount;

  json_number(json, "gpu_seconds", event.max->device_seconds);
  json_integer(json, "cpu_to_gpu_copies", (int64_t)total[WORK_UPLOADS]);
  json_integer(json, "cpu_to_gpu_bytes", (int64_t)total[WORK_UPLOAD_BYTES]);
  json_integer(json, "gpu_to_cpu_copies", (int64_t)total[WORK_DOWNLOADS]);
  json_integer(json, "gpu_to_cpu_bytes", (int64_t)total[WORK_DOWNLOAD_BYTES]);
}

static void write_event(Json *json, const Result *result, const EventTotals *stage,
                        const char *stage_name, EventId id) {
  const EventOverRanks event = event_over_ranks(stage, id);
  const double *total = event.sum->work.amount;
  const double *most = event.max->work.amount;

  json_object(json, event_name(id));
  json_string(json, "stage", stage_name);
  json_integer(json, "count", (int64_t)event.max->count);

  json_integer(json, "messages", (int64_t)total[WORK_MESSAGES]);
  json_integer(json, "message_bytes", (int64_t)total[WORK_MESSAGE_BYTES]);
  json_integer(json, "reductions", (int64_t)most[WORK_REDUCTIONS]);

  json_number(json, "seconds", event.max->seconds);
  json_number(json, "seconds_min", event.min->seconds);
  json_number(json, "seconds_mean", event.sum->seconds / (double)result->plan->ranks);

  json_number(json, "flops", total[WORK_FLOPS]);
  json_number(json, "flops_max", most[WORK_FLOPS]);
  json_number(json, "bytes", total[WORK_BYTES]);
  json_bool(json, "kernel", event_is_kernel(id));

  if (result->machine->backend->on_device) write_device_keys(json, event);
  json_close(json);
}

// An event that occurs in both stages is given as it was in the logged pass.
void write_events(Json *json, const Result *result) {
  const EventTotals *set_up = &result->set_up.events;
  const EventTotals *logged = &result->log.events;

  json_object(json, "events");
  for (EventId id = 0; id < EVENT_COUNT; id++) {
    if (occurs_in(logged, id))
      write_event(json, result, logged, "run", id);
    else if (occurs_in(set_up, id))
      write_event(json, result, set_up, "set_up", id);
  }
  json_close(json);

  json_number(json, "logging_cost", logging_cost(result));
}
