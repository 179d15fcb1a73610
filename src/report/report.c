// Decides what is printed and written when a run ends, is interrupted, or is between samples.
#include "report/report.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/watch.h"
#include "report/earlier_result.h"
#include "report/lines.h"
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
  if (!path[0]) {
    print_event_table(result, stdout);
    return;
  }

  OutputFile file;
  if (!output_file_open(&file, path)) return;
  print_event_table(result, file.stream);
  output_file_commit(&file);
}

static void raise_if_failed(const Verdict *verdict) {
  if (verdict_has_failed(verdict))
    error_raise(STATUS_INVALID, "validation failed: %s", verdict->failure);
}

// An interrupted run never returns to main, which would print its error.
static void print_why_incomplete(const Verdict *verdict) {
  fprintf(stderr, "halocg: %s\n", error_status() ? error_message() : verdict->failure);
  earlier_tell();
}

void report_result(const Result *result) {
  print_figures(result);
  if (result->options->log_view.on) report_events(result);
  print_ending(result->options, &result->verdict, &result->suspects);

  write_benchmark_file(result, NULL);
  raise_if_failed(&result->verdict);
}

static bool leads_a_copy(const Options *options) {
  return options->per_node && comm_team()->rank == 0;
}

void report_so_far(const Result *current) {
  interrupt_lock();

  const char *folder = partial_results_folder();
  if (folder && leads_a_copy(current->options)) partial_results_write_copy(current);

  if (comm_job()->rank == 0) {
    Result unfinished = *current;
    unfinished.verdict.stop = STOP_RUNNING;
    verdict_fail(&unfinished.verdict,
                 "incomplete: still running, or killed, after %" PRId64 " samples",
                 unfinished.samples.count);
    write_benchmark_file(&unfinished, folder);
  }

  error_clear(); // a write that failed does not stop the run
  interrupt_unlock();
}

static void print_copy_so_far(const Result *result) {
  const Samples *samples = &result->samples;
  const double fom = samples->count > 0 ? result_fom(result) : 0;

  print_line("Copy:", "rank %d on %s, %.3e %s in %" PRId64 " samples%s", comm_job()->rank,
             printable(result->machine->own.host), fom, result_fom_unit(result), samples->count,
             samples->finished ? "" : ", unfinished");
  fflush(stdout);
}

// Saves what only this rank knows. With no folder to hold its figures, a copy prints them.
static void leave_word(const Result *result, bool stalled) {
  const Options *options = result->options;

  if (partial_results_folder()) {
    if (leads_a_copy(options)) partial_results_write_copy(result);
    if (stalled || options->per_node) partial_results_write_end(result, stalled);
  } else if (leads_a_copy(options)) {
    print_copy_so_far(result);
  }

  error_clear();
}

// `awaited` is what this rank was waiting for, or NULL.
static void fail_for_stall(Result *result, const char *awaited) {
  Verdict *verdict = &result->verdict;
  verdict->stop = STOP_STALL;

  if (awaited)
    APPEND(verdict->stop_detail, "rank 0 waited for %s", awaited);
  else
    APPEND(verdict->stop_detail, "rank 0 made no progress");
  APPEND(verdict->stop_detail, " beyond the %g s of -stall_time", result->options->stall_time);

  const char *advice = partial_results_folder() ? ", and the checker names the cause" : "";
  verdict_fail(verdict, "incomplete: stalled after %" PRId64 " samples: %s%s",
               result->samples.count, verdict->stop_detail, advice);
}

// The run had got as far as `count` of `things`.
static void fail_for_signal(Verdict *verdict, int64_t count, const char *things) {
  verdict->stop = STOP_SIGNAL;
  APPEND(verdict->stop_detail, "%s", interrupt_name());
  verdict_fail(verdict, "incomplete: stopped by %s after %" PRId64 " %s", interrupt_name(), count,
               things);
}

bool report_interrupted(void *context) {
  Result result = *(const Result *)context;
  const bool stalled = interrupt_is_stall();
  const char *awaited = watch_waiting_for();

  leave_word(&result, stalled);
  if (comm_job()->rank != 0) return false;

  result.complete = false;
  if (stalled)
    fail_for_stall(&result, awaited);
  else
    fail_for_signal(&result.verdict, result.samples.count, "samples");

  // The folder is named after a signal too. If rank 0 was the one that hung, only the signal has
  // woken it, and the others have left word of the stall there.
  write_benchmark_file(&result, partial_results_folder());

  progress_clear();
  print_ending(result.options, &result.verdict, &result.suspects);
  print_why_incomplete(&result.verdict);

  // Other copies may still be saving their figures.
  const bool all_is_saved = !result.options->per_node;
  return all_is_saved;
}

static void write_and_print_probes(const ProbeResult *result) {
  const Findings findings = findings_draw(result);
  write_probe_file(result, &findings);

  // The tables of the probes that finished are printed already.
  if (result->running) print_probe_tables(result, result->running);
  print_findings(&findings);
  print_ending(result->options, &result->verdict, &result->suspects);

  memory_release(findings.list);
}

void report_probes(const ProbeResult *result) {
  write_and_print_probes(result);
  raise_if_failed(&result->verdict);
}

bool report_probes_interrupted(void *context) {
  ProbeResult result = *(const ProbeResult *)context;
  result.complete = false;
  fail_for_signal(&result.verdict, result.row_count, "rows");

  progress_clear();
  write_and_print_probes(&result);
  print_why_incomplete(&result.verdict);
  return true;
}
