#include "report/result_file.h"

#include "base/notes.h"
#include "diagnose/diagnose.h"
#include "report/earlier_result.h"

#include <stdlib.h>
#include <time.h>

enum { SCHEMA = 1 };

// A result's `config` gives the settings in force: what was asked, with what was decided.
static void write_config(const Plan *plan, Json *json) {
  Options in_force = *plan->options;
  in_force.ranks = plan->ranks;
  in_force.threads = plan->machine->own.threads;
  in_force.overlap = (int)plan->overlap;
  in_force.format = (int)plan->format;
  if (in_force.f[0] && !in_force.dry_run) in_force.matload_block_size = plan->partition.block_size;
  if (plan_has_grid(plan)) {
    in_force.n = plan_cube_side(plan);
    in_force.nx = plan->partition.grid.hi[0];
    in_force.ny = plan->partition.grid.hi[1];
    in_force.nz = plan->partition.grid.hi[2];
  }
  if (plan->probes.sizes) {
    snprintf(in_force.probe_sizes, sizeof in_force.probe_sizes, "%s", plan->probes.sizes);
    snprintf(in_force.probe_buffers, sizeof in_force.probe_buffers, "%s", plan->probes.buffers);
    in_force.probe_peers = plan->probes.peers;
  }
  options_write_json(&in_force, json);
}

bool result_file_begin(ResultFile *out, const char *mode, const Plan *plan) {
  const Options *options = plan->options;
  if (!options->json[0] || !output_file_open(&out->file, options->json)) return false;
  earlier_lend_permissions(&out->file);
  out->measures = !options->dry_run;
  out->json = (Json){.stream = out->file.stream};
  Json *json = &out->json;
  json_object(json, NULL);
  json_integer(json, "schema", SCHEMA);
  char date[32];
  struct tm utc;
  const time_t now = time(NULL);
  strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
  json_string(json, "date", date);
  json_object(json, "config");
  json_string(json, "mode", mode);
  write_config(plan, json);
  json_close(json);
  write_provenance(plan->machine, json);
  return true;
}

static void write_stop(const Verdict *verdict, Json *json) {
  static const char *const causes[] = {
      [STOP_RUNNING] = "running", [STOP_SIGNAL] = "signal", [STOP_STALL] = "stall"};

  json_object(json, "incomplete");
  json_string(json, "cause", causes[verdict->stop]);
  json_string(json, "detail", verdict->stop_detail[0] ? verdict->stop_detail : NULL);
  json_close(json);
}

void result_file_end(ResultFile *out, bool complete, const Verdict *verdict) {
  const char *failure = verdict->failure[0] ? verdict->failure : NULL;
  Json *json = &out->json;
  json_array(json, "warnings");
  for (int i = 0; i < note_count(); i++) json_string(json, NULL, note_text(i));
  json_close(json);
  json_bool(json, "complete", complete);
  if (verdict->stop != STOP_NONE) write_stop(verdict, json);
  json_string(json, "failure", failure);
  json_bool(json, "valid", complete && !failure);
  json_close(json);

  const bool has_figure = out->measures && complete && !failure;
  if (!has_figure && !earlier_set_aside(out->file.path))
    output_file_discard(&out->file);
  else if (output_file_commit(&out->file) && has_figure)
    earlier_remove();
}

void write_problem(Json *json, int64_t rows, int64_t nonzeros) {
  json_object(json, "problem");
  json_integer(json, "rows", rows);
  json_integer(json, "nonzeros", nonzeros);
  json_close(json);
}

void write_halo(Json *json, int64_t messages, int64_t bytes, int64_t neighbours) {
  json_integer(json, "messages", messages);
  json_integer(json, "message_bytes", bytes);
  json_integer(json, "max_rank_neighbours", neighbours);
}

static void write_balance(Json *json, const Balance *balance) {
  if (!balance->ranks) return;
  json_object(json, "balance");
  json_integer(json, "min_rank_nonzeros", balance->min_rank_nonzeros);
  json_integer(json, "max_rank_nonzeros", balance->max_rank_nonzeros);
  json_integer(json, "empty_ranks", balance->empty_ranks);
  json_close(json);
}

void write_cpu_time(Json *json, CpuTime time) {
  json_object(json, "cpu_time");
  json_number(json, "seconds", time.seconds);
  json_number(json, "wall_seconds", time.wall_seconds);
  json_number(json, "least_share", time.share);
  json_close(json);
}

void write_plan_file(const Plan *plan, const DryRun *dry) {
  ResultFile out;
  if (!result_file_begin(&out, "dry_run", plan)) return;
  Json *json = &out.json;
  write_problem(json, plan->partition.rows, dry->nonzeros);
  write_balance(json, &dry->balance);
  json_object(json, "plan");
  json_bool(json, "exact", dry->exact);
  if (dry->exact) {
    write_halo(json, dry->messages, dry->message_bytes, dry->max_rank_neighbours);
  } else {
    json_null(json, "messages");
    json_null(json, "message_bytes");
  }
  const double known = plan->partition.ranks_per_node ? 1 : NAN;
  json_number(json, "off_node_bytes", known * (double)dry->off_node_bytes);
  json_number(json, "max_node_off_node_bytes", known * (double)dry->max_node_off_node_bytes);
  json_integer(json, "empty_ranks", dry->empty_ranks);
  json_integer(json, "max_rank_rows", dry->max_rank_rows);
  json_integer(json, "max_rank_nonzeros", dry->max_rank_nonzeros);
  json_integer(json, "max_rank_bytes", (int64_t)dry->max_rank.host);
  json_integer(json, "max_rank_device_bytes", (int64_t)dry->max_rank.device);
  json_number(json, "total_bytes", round(dry->total_bytes));
  json_string(json, "layout", dry->exact ? format_names[dry->forecast.format] : NULL);
  json_number(json, "bytes_per_iteration", round(dry->bytes_per_iteration));
  json_close(json);
  result_file_end(&out, true, &(Verdict){0});
}

static void write_system(const Result *result, Json *json) {
  write_problem(json, result->set_up.rows, result->set_up.nonzeros);
  write_balance(json, &result->plan->balance);
  json_object(json, "halo");
  write_halo(json, result->set_up.messages, result->set_up.message_bytes,
             result->set_up.max_rank_neighbours);
  json_integer(json, "off_node_bytes", result->set_up.off_node_bytes);
  json_close(json);
  json_object(json, "layout");
  json_string(json, "name", format_names[result->plan->format]);
  json_number(json, "bytes_per_nonzero",
              result->set_up.matrix_bytes / (double)result->set_up.nonzeros);
  json_number(json, "set_up_seconds", result->set_up.layout_seconds);
  json_close(json);
  json_number(json, "product_error", result->verdict.product_error);
}

static void write_solve(const Result *result, Json *json) {
  json_object(json, "solve");
  json_integer(json, "iterations", result->solve.scalars.iterations);
  json_string(json, "reason", reason_name(result->solve.scalars.reason));
  json_numbers(json, "residual_history", result->solve.history, result->solve.history_length);
  json_number(json, "final_residual", result->solve.scalars.norm);
  json_number(json, "true_residual", result->solve.accuracy.true_residual);
  json_number(json, "residual_rounding", result->solve.accuracy.residual_rounding);
  json_number(json, "error_norm", result->solve.accuracy.error_norm);
  json_bool(json, "repeatable", result->solve.repeatable);
  json_close(json);
}

static void write_times(const Result *result, Json *json) {
  const Summary seconds = result_seconds(result);
  const double known = result->samples.count ? 1 : NAN;
  json_object(json, "seconds");
  json_numbers(json, "samples", result->samples.seconds, result->samples.count);
  json_number(json, "median", known * seconds.median);
  json_number(json, "min", known * seconds.min);
  json_number(json, "max", known * seconds.max);
  json_number(json, "spread", known * seconds.spread);
  json_number(json, "set_up", result->set_up.seconds);
  json_number(json, "set_up_iterations", known * result_set_up_iterations(result));
  json_close(json);

  json_object(json, "fom");
  json_number(json, "value", result_is_valid(result) ? result_fom(result) : NAN);
  json_string(json, "unit", result_fom_unit(result));
  json_close(json);
  if (!result_is_valid(result)) return;
  json_object(json, "rates");
  if (!result->options->matmult)
    json_number(json, "dof_iterations_per_s",
                (double)result->set_up.rows * result->solve.scalars.iterations / seconds.median);
  json_number(json, "gflop_per_s", 1e-9 * result->samples.flops / seconds.median);
  json_number(json, "gb_per_s", 1e-9 * result->samples.bytes / seconds.median);
  json_close(json);
}

static void write_resources(const Result *result, Json *json) {
  json_object(json, "memory");
  json_number(json, "max_rank_peak_bytes", result->memory.max_rank_peak_bytes);
  json_number(json, "total_peak_bytes", result->memory.total_peak_bytes);
  json_close(json);
  json_object(json, "energy");
  const Power node = result->samples.node_power, device = result->samples.device_power;
  json_string(json, "source", isnan(node.joules) ? NULL : result->samples.energy_source);
  json_number(json, "node_joules", node.joules);
  json_number(json, "node_mean_watts", node.mean_watts);
  json_number(json, "node_peak_watts", node.peak_watts);
  json_number(json, "device_joules", device.joules);
  json_number(json, "device_mean_watts", device.mean_watts);
  json_number(json, "device_peak_watts", device.peak_watts);
  json_close(json);
}

static void write_overlap(const OverlapTimes *times, Json *json) {
  json_object(json, "overlap");
  json_number(json, "compute_seconds", times->compute);
  json_number(json, "halo_seconds", times->halo);
  json_number(json, "both_seconds", times->both);
  json_number(json, "hidden", times->hidden);
  json_close(json);
}

// Four digits keep the file small when there are thousands of copies.
static void write_timeline(const Timeline *line, Json *json) {
  json_object(json, "timeline");
  json_number(json, "window_seconds", line->window_seconds);
  json_array(json, "fom");
  for (int i = 0; i < line->windows; i++) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.3e", line->fom[i]);
    json_number(json, NULL, strtod(digits, NULL));
  }
  json_close(json);
  json_close(json);
}

void write_suspects(const Suspects *suspects, Json *json) {
  json_array(json, "suspects");
  for (const Suspect *one = suspects->list; one < suspects->list + suspects->count; one++) {
    json_object(json, NULL);
    json_string(json, "kind", suspect_kind_names[one->kind]);
    json_integer(json, "rank", one->rank);
    json_string(json, "host", one->host);
    json_number(json, "since_seconds", one->since_seconds);
    json_string(json, "text", one->text);
    json_close(json);
  }
  json_close(json);
}

void write_copy(const Copy *copy, Json *json) {
  const double known = copy->timeline.windows ? 1 : NAN;
  json_string(json, "host", copy->host);
  json_integer(json, "first_rank", copy->first_rank);
  json_integer(json, "ranks", copy->ranks);
  json_number(json, "median_seconds", known * copy->median_seconds);
  json_number(json, "fom", copy->valid ? copy->fom : NAN);
  json_bool(json, "valid", copy->valid);
  json_bool(json, "slow", copy->slow);
  write_timeline(&copy->timeline, json);
}

static void write_copies(const Result *result, Json *json) {
  json_object(json, "per_node");
  json_number(json, "spread", result->diagnosis.copy_spread);
  json_array(json, "copies");
  for (const Copy *copy = result->diagnosis.copies;
       copy < result->diagnosis.copies + result->diagnosis.copy_count; copy++) {
    json_object(json, NULL);
    write_copy(copy, json);
    json_close(json);
  }
  json_close(json);
  json_close(json);
}

void write_result_file(const Result *result, const char *parts) {
  const Options *options = result->options;
  ResultFile out;
  if (!result_file_begin(&out, options->matmult ? "matmult" : "solve", result->plan)) return;
  Json *json = &out.json;
  write_system(result, json);
  if (result->solve.history) write_solve(result, json);
  write_times(result, json);
  const Timeline timeline = timeline_of(result);
  write_timeline(&timeline, json);
  write_suspects(&result->suspects, json);
  if (!result->complete && parts) json_string(json, "parts", parts);
  if (result->complete) {
    write_cpu_time(json, result->samples.cpu_time);
    write_resources(result, json);
    if (options->roofline) write_roofline(result, json);
    if (options->log_view.on) write_events(result, json);
    if (options->measure_overlap) write_overlap(&result->diagnosis.overlap, json);
    if (options->per_node) write_copies(result, json);
  }
  result_file_end(&out, result->complete, &result->verdict);
}
