// Decides what is printed and written when a run ends, is interrupted, or is between samples.
#include "report/report.h"

#include "base/countdown.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/stall.h"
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

static void print_ending(const Result *result) {
  print_accusations(result->options, result->machine, &result->suspects,
                    &result->diagnosis.unjudged);
  if (result->options->per_node) print_nodes(result);
  print_verdict(&result->verdict);
}

void report_result(const Result *result) {
  print_figures(result);
  if (result->options->log_view.on) report_events(result);
  print_ending(result);

  write_benchmark_file(result, NULL);
  raise_if_failed(&result->verdict);
}

static bool leads_a_copy(const Options *options) {
  return options->per_node && comm_team()->rank == 0;
}

static void write_unfinished(const Result *current) {
  Result unfinished = *current;
  unfinished.verdict.stop = STOP_RUNNING;
  verdict_fail(&unfinished.verdict,
               "incomplete: still running, or killed, after %" PRId64 " samples",
               unfinished.samples.count);
  partial_results_write_result(&unfinished);
}

void report_begin(const Result *result) {
  const bool is_spread = result->options->per_node || result->machine->nodes > 1;
  if (!is_spread) return;

  partial_results_make_folder();
  interrupt_lock();
  if (partial_results_folder() && comm_job()->rank == 0) write_unfinished(result);
  interrupt_unlock();
}

void report_so_far(const Result *current) {
  // A copy's first sample follows so soon on report_begin that only its own file is written.
  const bool result_is_fresh = current->options->per_node && current->samples.count == 1;

  interrupt_lock();
  if (leads_a_copy(current->options)) partial_results_write_copy(current);
  if (comm_job()->rank == 0 && !result_is_fresh) write_unfinished(current);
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

static Stage stage_of(const Result *result) {
  if (!result->set_up.finished) return STAGE_SET_UP;
  return result->samples.finished ? STAGE_FINISHED : STAGE_SAMPLING;
}

// A time limit may come before -stall_time has run out. Samples that have long made no progress by
// then have stalled all the same.
static bool samples_have_stalled(const Result *result) {
  static const double LONG_IDLE_SECONDS = 30;
  const double limit = result->options->stall_time;
  return stage_of(result) == STAGE_SAMPLING && limit > 0 &&
         stall_idle_seconds() >= fmin(limit / 2, LONG_IDLE_SECONDS);
}

// Saves what only this rank knows: how it ended, and its copy's figures. With no folder to hold
// them, a copy prints its figures.
static void save_own_part(const Result *result) {
  const bool has_figures = leads_a_copy(result->options) && result->set_up.finished;
  if (!partial_results_folder()) {
    if (has_figures) print_copy_so_far(result);
    return;
  }

  // The line goes first. It is short, and a rank that leaves none may be accused.
  const bool stalled = interrupt_is_stall() || samples_have_stalled(result);
  if (comm_job()->size > 1 || result->options->per_node)
    partial_results_write_end(stage_of(result), stalled);

  partial_results_finish_writing();
  if (has_figures) partial_results_write_copy(result);
  partial_results_finish_writing();
}

// Fails the verdict of a run that had got as far as `count` of `things`. `awaited` is what this
// rank was waiting for, or NULL.
static void fail_as_incomplete(Verdict *verdict, const Options *options, const char *awaited,
                               int64_t count, const char *things) {
  if (!interrupt_is_stall()) {
    verdict->stop = STOP_SIGNAL;
    APPEND(verdict->stop_detail, "%s", interrupt_name());
    verdict_fail(verdict, "incomplete: stopped by %s after %" PRId64 " %s", interrupt_name(), count,
                 things);
    return;
  }

  verdict->stop = STOP_STALL;
  if (awaited)
    APPEND(verdict->stop_detail, "rank 0 waited for %s", awaited);
  else
    APPEND(verdict->stop_detail, "rank 0 made no progress");
  APPEND(verdict->stop_detail, " beyond the %g s of -stall_time", options->stall_time);

  const char *advice = partial_results_folder() ? ", and the checker names the cause" : "";
  verdict_fail(verdict, "incomplete: stalled after %" PRId64 " %s: %s%s", count, things,
               verdict->stop_detail, advice);
}

bool report_interrupted(void *context) {
  Result result = *(const Result *)context;
  const char *awaited = watch_waiting_for();

  save_own_part(&result);

  // Copies end their set-up at different times, and so give up waiting at different times.
  if (stage_of(&result) == STAGE_SET_UP) interrupt_linger_after_stall(result.set_up.seconds);
  if (comm_job()->rank != 0) return false;

  result.complete = false;
  fail_as_incomplete(&result.verdict, result.options, awaited, result.samples.count, "samples");

  // With a folder, the result is a file on a disk, and no pipe that might never be read.
  countdown_wait_for_disk(partial_results_folder() != NULL);
  write_benchmark_file(&result, partial_results_folder());
  countdown_wait_for_disk(false);

  progress_clear();
  print_ending(&result);
  print_why_incomplete(&result.verdict);

  // A launcher kills all ranks when one exits, and the others may still be saving.
  const bool others_save = result.options->per_node || partial_results_folder();
  return comm_job()->size == 1 || !others_save;
}

static void write_and_print_probes(const ProbeResult *result, const char *partial_folder) {
  const Findings findings = findings_draw(result);
  write_probe_file(result, &findings, partial_folder);

  // The tables of the probes that finished are printed already.
  if (result->running) print_probe_tables(result, result->running);
  print_findings(&findings);
  print_accusations(result->options, result->machine, &result->suspects, &result->unjudged);
  print_verdict(&result->verdict);

  memory_release(findings.list);
}

void report_probes(const ProbeResult *result) {
  write_and_print_probes(result, NULL);
  raise_if_failed(&result->verdict);
}

bool report_probes_interrupted(void *context) {
  ProbeResult result = *(const ProbeResult *)context;
  const char *awaited = watch_waiting_for();

  // Only a stall leaves anything to find out.
  const char *folder = interrupt_is_stall() ? partial_results_folder() : NULL;
  if (folder) partial_results_write_end(STAGE_SAMPLING, true);
  if (comm_job()->rank != 0) return false;

  result.complete = false;
  fail_as_incomplete(&result.verdict, result.options, awaited, result.row_count, "rows");

  progress_clear();
  write_and_print_probes(&result, folder);
  print_why_incomplete(&result.verdict);
  return true;
}
