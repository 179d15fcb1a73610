#include "report/report.h"

#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/watch.h"
#include "report/earlier_result.h"
#include "report/partial_results.h"
#include "report/result_file.h"
#include "report/text.h"

#include <inttypes.h>

void report_check_destinations(const Options *options) {
  const char *const outputs[] = {options->json, options->log_view.file};
  output_files_check(outputs, COUNT_OF(outputs), options->inputs, options->input_count);
}

void report_make_way(const Options *options) {
  if (comm_job()->rank == 0 && options->json[0]) earlier_set_aside(options->json);
  comm_exit_on_error();
}

static void report_events(const Result *result) {
  const char *path = result->options->log_view.file;
  OutputFile file;
  if (!path[0]) {
    print_event_table(result, stdout);
  } else if (output_file_open(&file, path)) {
    print_event_table(result, file.stream);
    output_file_commit(&file);
  }
}

void report_failure(const Verdict *verdict, bool complete) {
  if (!complete) {
    fprintf(stderr, "halocg: %s\n", error_status() ? error_message() : verdict->failure);
    earlier_tell();
  } else if (verdict->failure[0]) {
    error_raise(STATUS_INVALID, "validation failed: %s", verdict->failure);
  }
}

void report_result(const Result *result) {
  print_figures(result);
  if (result->options->log_view.on) report_events(result);
  print_ending(result->options, &result->verdict, &result->suspects);
  write_result_file(result, NULL);
  report_failure(&result->verdict, true);
}

static bool writes_copy(const Result *result) {
  return partial_results_folder() && result->options->per_node && comm_team()->rank == 0;
}

void report_so_far(const Result *current) {
  interrupt_lock();
  Result result = *current;
  if (writes_copy(&result)) partial_results_write_copy(&result);
  result.verdict.stop = STOP_RUNNING;
  verdict_fail(&result.verdict, "incomplete: still running, or killed, after %" PRId64 " samples",
               result.samples.count);
  if (comm_job()->rank == 0) write_result_file(&result, partial_results_folder());
  error_clear();
  interrupt_unlock();
}

// With no file to hold them, each copy gives its own figures.
static void print_copy_so_far(const Result *result) {
  print_line("Copy:", "rank %d on %s, %.3e %s in %" PRId64 " samples%s", comm_job()->rank,
             printable(result->machine->own.host), result->samples.count ? result_fom(result) : 0,
             result_fom_unit(result), result->samples.count,
             result->samples.finished ? "" : ", unfinished");
  fflush(stdout);
}

bool report_interrupted(void *context) {
  Result result = *(const Result *)context;
  const Options *options = result.options;
  const bool stalled = interrupt_is_stall(),
             parts = partial_results_folder() && (stalled || options->per_node);
  const char *awaited = watch_waiting_for();
  if (writes_copy(&result)) partial_results_write_copy(&result);
  if (parts) partial_results_write_end(&result, stalled);
  if (options->per_node && comm_team()->rank == 0 && !parts) print_copy_so_far(&result);
  error_clear();
  if (comm_job()->rank != 0) return false;
  result.complete = false;
  Verdict *verdict = &result.verdict;
  if (stalled) {
    verdict->stop = STOP_STALL;
    APPEND(verdict->stop_detail, "rank 0 %s%s beyond the %g s of -stall_time",
           awaited ? "waited for " : "made no progress", awaited ? awaited : "",
           options->stall_time);
    verdict_fail(verdict, "incomplete: stalled after %" PRId64 " samples: %s%s",
                 result.samples.count, verdict->stop_detail,
                 parts ? ", and the checker names the cause" : "");
  } else {
    verdict->stop = STOP_SIGNAL;
    APPEND(verdict->stop_detail, "%s", interrupt_name());
    verdict_fail(verdict, "incomplete: stopped by %s after %" PRId64 " samples", interrupt_name(),
                 result.samples.count);
  }
  // A rank 0 that was stopped wakes only for the signal, and the others have left their word.
  write_result_file(&result, partial_results_folder());
  progress_clear();
  print_ending(options, &result.verdict, &result.suspects);
  report_failure(&result.verdict, false);
  return !options->per_node;
}
