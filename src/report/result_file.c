// Opens and closes the JSON result, and writes the keys that several modes share.
#include "report/result_file.h"

#include "base/notes.h"
#include "report/earlier_result.h"

#include <time.h>

enum { SCHEMA = 1 };

Options options_in_force(const Plan *plan) {
  const Options *asked = plan->options;
  const Partition *partition = &plan->partition;

  Options in_force = *asked;
  in_force.ranks = plan->ranks;
  in_force.threads = plan->machine->own.threads;
  in_force.overlap = (int)plan->overlap;
  in_force.format = (int)plan->format;

  const bool loads_file = asked->f[0] && !asked->dry_run;
  if (loads_file) in_force.matload_block_size = plan->regular_block_size;

  if (plan_has_grid(plan)) {
    in_force.n = plan_cube_side(plan);
    in_force.nx = partition->grid.hi[0];
    in_force.ny = partition->grid.hi[1];
    in_force.nz = partition->grid.hi[2];
  }
  return in_force;
}

static void write_date(Json *json) {
  const time_t now = time(NULL);
  struct tm utc;
  gmtime_r(&now, &utc);

  char date[32];
  strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", &utc);
  json_string(json, "date", date);
}

void write_opening(Json *json, const char *mode, const Options *in_force, const Machine *machine) {
  json_object(json, NULL);
  json_integer(json, "schema", SCHEMA);
  write_date(json);

  json_object(json, "config");
  json_string(json, "mode", mode);
  options_write_json(in_force, json);
  json_close(json);

  write_provenance(json, machine);
}

bool result_file_open(ResultFile *out, const Options *options) {
  if (!options->json[0]) return false;
  if (!output_file_open(&out->file, options->json)) return false;

  earlier_lend_permissions(&out->file);
  out->is_dry_run = options->dry_run;
  out->json = (Json){.stream = out->file.stream};
  return true;
}

static void write_warnings(Json *json) {
  json_array(json, "warnings");
  for (int i = 0; i < note_count(); i++) json_string(json, NULL, note_text(i));
  json_close(json);
}

static void write_stop(Json *json, const Verdict *verdict) {
  static const char *const causes[] = {
      [STOP_RUNNING] = "running", [STOP_SIGNAL] = "signal", [STOP_STALL] = "stall"};

  json_object(json, "incomplete");
  json_string(json, "cause", causes[verdict->stop]);
  json_string(json, "detail", verdict->stop_detail[0] ? verdict->stop_detail : NULL);
  json_close(json);
}

void write_closing(Json *json, bool complete, const Verdict *verdict) {
  const bool failed = verdict_has_failed(verdict);

  write_warnings(json);
  json_bool(json, "complete", complete);
  if (verdict->stop != STOP_NONE) write_stop(json, verdict);
  json_string(json, "failure", failed ? verdict->failure : NULL);
  json_bool(json, "valid", complete && !failed);
  json_close(json);
}

// Only a result with a figure may do away with an earlier one.
void result_file_close(ResultFile *out, bool valid) {
  OutputFile *file = &out->file;
  if (valid && !out->is_dry_run) {
    if (output_file_commit(file)) earlier_remove();
  } else if (earlier_set_aside(file->path)) {
    output_file_commit(file);
  } else {
    output_file_discard(file);
  }
}

void write_problem(Json *json, int64_t rows, int64_t nonzeros) {
  json_object(json, "problem");
  json_integer(json, "rows", rows);
  json_integer(json, "nonzeros", nonzeros);
  json_close(json);
}

void write_balance(Json *json, const Balance *balance) {
  if (balance->ranks == 0) return;

  json_object(json, "balance");
  json_integer(json, "min_rank_nonzeros", balance->min_rank_nonzeros);
  json_integer(json, "max_rank_nonzeros", balance->max_rank_nonzeros);
  json_integer(json, "empty_ranks", balance->empty_ranks);
  json_close(json);
}

void write_halo_counts(Json *json, int64_t messages, int64_t bytes, int64_t neighbours) {
  json_integer(json, "messages", messages);
  json_integer(json, "message_bytes", bytes);
  json_integer(json, "max_rank_neighbours", neighbours);
}

void write_cpu_time(Json *json, CpuTime time) {
  json_object(json, "cpu_time");
  json_number(json, "seconds", time.seconds);
  json_number(json, "wall_seconds", time.wall_seconds);
  json_number(json, "least_share", time.share);
  json_close(json);
}
