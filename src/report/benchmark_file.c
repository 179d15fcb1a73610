// The JSON result of a solve or -matmult run.
#include "report/result_file.h"

#include "diagnose/diagnose.h"

static void write_renumbering(Json *json, const Renumbering *renumbering) {
  json_object(json, "renumbering");
  json_integer(json, "halo_bytes_before", renumbering->before.halo_bytes);
  json_integer(json, "halo_bytes_after", renumbering->after.halo_bytes);
  json_number(json, "mean_distance_before", renumbering->before.mean_distance);
  json_number(json, "mean_distance_after", renumbering->after.mean_distance);
  json_integer(json, "dense_rows", renumbering->dense_rows);
  json_close(json);
}

static void write_set_up(Json *json, const SetUp *set_up, const Plan *plan) {
  write_problem(json, set_up->rows, set_up->nonzeros);
  write_balance(json, &plan->balance);
  if (plan_reorders(plan)) write_renumbering(json, &plan->renumbering);

  json_object(json, "halo");
  write_halo_counts(json, set_up->messages, set_up->message_bytes, set_up->max_rank_neighbours);
  json_integer(json, "off_node_bytes", set_up->off_node_bytes);
  json_close(json);

  json_object(json, "layout");
  json_string(json, "name", format_names[plan->format]);
  if (!plan_has_grid(plan)) json_integer(json, "block_size", plan->block_size);
  json_number(json, "bytes_per_nonzero", set_up->matrix_bytes / (double)set_up->nonzeros);
  json_number(json, "set_up_seconds", set_up->layout_seconds);
  json_close(json);
}

static void write_solve(Json *json, const CheckedSolve *solve) {
  json_object(json, "solve");
  json_integer(json, "iterations", solve->scalars.iterations);
  json_string(json, "reason", reason_name(solve->scalars.reason));
  json_numbers(json, "residual_history", solve->history, solve->history_length);
  json_number(json, "final_residual", solve->scalars.norm);
  json_number(json, "true_residual", solve->accuracy.true_residual);
  json_number(json, "residual_rounding", solve->accuracy.residual_rounding);
  json_number(json, "error_norm", solve->accuracy.error_norm);
  json_bool(json, "repeatable", solve->repeatable);
  json_close(json);
}

static void write_seconds(Json *json, const Result *result) {
  const Samples *samples = &result->samples;

  // A run that is stopped before its first sample has these as null.
  Summary seconds = {.median = NAN, .min = NAN, .max = NAN, .spread = NAN};
  double set_up_iterations = NAN;
  if (samples->count > 0) {
    seconds = result_seconds(result);
    set_up_iterations = result_set_up_iterations(result);
  }

  json_object(json, "seconds");
  json_numbers(json, "samples", samples->seconds, samples->count);
  json_number(json, "median", seconds.median);
  json_number(json, "min", seconds.min);
  json_number(json, "max", seconds.max);
  json_number(json, "spread", seconds.spread);
  json_number(json, "set_up", result->set_up.seconds);
  json_number(json, "set_up_iterations", set_up_iterations);
  json_close(json);
}

static void write_fom(Json *json, const Result *result) {
  json_object(json, "fom");
  json_number(json, "value", result_is_valid(result) ? result_fom(result) : NAN);
  json_string(json, "unit", result_fom_unit(result));
  json_close(json);
}

static void write_rates(Json *json, const Result *result) {
  const Samples *samples = &result->samples;
  const double seconds = result_seconds(result).median;

  json_object(json, "rates");
  if (!result->options->matmult) {
    const double dof_iterations = (double)result->set_up.rows * result->solve.scalars.iterations;
    json_number(json, "dof_iterations_per_s", dof_iterations / seconds);
  }
  json_number(json, "gflop_per_s", 1e-9 * samples->flops / seconds);
  json_number(json, "gb_per_s", 1e-9 * samples->bytes / seconds);
  json_close(json);
}

static void write_memory(Json *json, const MemoryFigures *memory) {
  json_object(json, "memory");
  json_number(json, "max_rank_peak_bytes", memory->max_rank_peak_bytes);
  json_number(json, "total_peak_bytes", memory->total_peak_bytes);
  json_close(json);
}

static void write_energy(Json *json, const Samples *samples) {
  const Power *node = &samples->node_power;
  const Power *device = &samples->device_power;

  json_object(json, "energy");
  json_string(json, "source", isnan(node->joules) ? NULL : samples->energy_source);
  json_number(json, "node_joules", node->joules);
  json_number(json, "node_mean_watts", node->mean_watts);
  json_number(json, "node_peak_watts", node->peak_watts);
  json_number(json, "device_joules", device->joules);
  json_number(json, "device_mean_watts", device->mean_watts);
  json_number(json, "device_peak_watts", device->peak_watts);
  json_close(json);
}

// What is known only once the run is complete.
static void write_conclusion(Json *json, const Result *result) {
  const Options *options = result->options;

  write_cpu_time(json, result->samples.cpu_time);
  write_unjudged(json, &result->diagnosis.unjudged);
  write_memory(json, &result->memory);
  write_energy(json, &result->samples);

  if (options->roofline) write_roofline(json, result);
  if (options->log_view.on) write_events(json, result);
  if (options->measure_overlap) write_overlap(json, &result->diagnosis.overlap);
  if (options->per_node) write_copies(json, &result->diagnosis);
}

void write_benchmark_json(FILE *stream, const Result *result, const char *partial_folder) {
  const Options in_force = options_in_force(result->plan);
  const char *mode = in_force.matmult ? "matmult" : "solve";
  Json *json = &(Json){.stream = stream};

  write_opening(json, mode, &in_force, result->machine);
  write_set_up(json, &result->set_up, result->plan);
  json_number(json, "product_error", result->verdict.product_error);
  if (result->solve.history) write_solve(json, &result->solve);

  write_seconds(json, result);
  write_fom(json, result);
  if (result_is_valid(result)) write_rates(json, result);

  const Timeline timeline = timeline_of(result);
  write_timeline(json, &timeline);
  write_suspects(json, &result->suspects);

  if (result->complete)
    write_conclusion(json, result);
  else if (partial_folder)
    json_string(json, "parts", partial_folder);

  write_closing(json, result->complete, &result->verdict);
}

void write_benchmark_file(const Result *result, const char *partial_folder) {
  ResultFile out;
  if (!result_file_open(&out, result->options)) return;

  write_benchmark_json(out.file.stream, result, partial_folder);
  result_file_close(&out, result_is_valid(result));
}
