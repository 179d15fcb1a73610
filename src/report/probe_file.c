// The JSON result of a run of probes, which docs/probes.md describes.
#include "report/result_file.h"

static Options probe_options_in_force(const ProbeResult *result) {
  const ProbeSettings *settings = &result->settings;

  Options in_force = options_in_force(result->plan);
  snprintf(in_force.probe_sizes, sizeof in_force.probe_sizes, "%s", settings->sizes);
  snprintf(in_force.probe_buffers, sizeof in_force.probe_buffers, "%s", settings->buffers);
  in_force.probe_peers = settings->peers;
  return in_force;
}

static void write_clock(Json *json, ClockQuality clock) {
  json_object(json, "clock");
  json_number(json, "tick_seconds", clock.tick);
  json_number(json, "overhead_seconds", clock.overhead);
  json_close(json);
}

static void write_rates(Json *json, const ProbeRow *row) {
  const unsigned shows = row->probe->shows;

  if (!isnan(row->mb_per_s)) json_number(json, "mb_per_s", row->mb_per_s);
  if (shows & SHOWS_MESSAGE_RATE) json_number(json, "messages_per_s", row->messages_per_s);
  if (!isnan(row->streaming_messages_per_s))
    json_number(json, "streaming_messages_per_s", row->streaming_messages_per_s);
  if (shows & SHOWS_GUPS) json_number(json, "gups", row->gups);
}

static void write_row(Json *json, const ProbeRow *row, int pairs) {
  const Route route = row->route;
  const char *transport = route_uses_device(route) ? transport_names[route.transport] : NULL;

  json_object(json, NULL);
  json_string(json, "variant", row->pattern->variant);
  json_string(json, "buffers", route_buffers(route));
  json_string(json, "transport", transport);
  json_integer(json, "bytes", row->bytes);

  json_number(json, "microseconds", row->time);
  write_rates(json, row);
  json_number(json, "min_microseconds", row->rank_min);
  json_number(json, "mean_microseconds", row->rank_mean);
  json_number(json, "max_microseconds", row->rank_max);
  if (row->pair_times) json_numbers(json, "pair_microseconds", row->pair_times, pairs);

  json_integer(json, "iterations", row->iterations);
  json_numbers(json, "samples", row->samples, row->sample_count);
  json_number(json, "spread", row->spread);
  json_close(json);
}

static bool is_first_of_probe(const ProbeResult *result, int row) {
  return row == 0 || result->rows[row].probe != result->rows[row - 1].probe;
}

static bool is_last_of_probe(const ProbeResult *result, int row) {
  return row == result->row_count - 1 || is_first_of_probe(result, row + 1);
}

static void write_methods(Json *json, const ProbeResult *result) {
  json_object(json, "probe_methods");
  for (int i = 0; i < result->row_count; i++) {
    const Probe *probe = result->rows[i].probe;
    if (is_first_of_probe(result, i)) json_string(json, probe->name, probe->method);
  }
  json_close(json);
}

// An array for each probe.
static void write_rows(Json *json, const ProbeResult *result) {
  const int pairs = result->ranks / 2;

  json_object(json, "probes");
  for (int i = 0; i < result->row_count; i++) {
    const ProbeRow *row = &result->rows[i];
    if (is_first_of_probe(result, i)) json_array(json, row->probe->name);
    write_row(json, row, pairs);
    if (is_last_of_probe(result, i)) json_close(json);
  }
  json_close(json);
}

static void write_halo(Json *json, const HaloProfile *profile) {
  json_object(json, "halo");
  write_halo_counts(json, profile->messages, profile->message_bytes, profile->max_rank_neighbours);

  json_array(json, "sizes");
  for (int i = 0; i < profile->size_count; i++) {
    json_object(json, NULL);
    json_integer(json, "bytes", profile->sizes[i].bytes);
    json_integer(json, "count", profile->sizes[i].count);
    json_close(json);
  }
  json_close(json);

  json_close(json);
}

static void write_iteration(Json *json, const HaloProfile *profile) {
  json_object(json, "iteration");
  json_number(json, "microseconds", profile->iteration);
  json_number(json, "memory_microseconds", profile->memory);
  json_number(json, "halo_microseconds", profile->halo);
  json_number(json, "reduction_microseconds", profile->reductions);
  json_number(json, "waiting_microseconds", profile->waiting);
  json_string(json, "bound", profile->bound);
  json_close(json);
}

static void write_findings(Json *json, const Findings *findings) {
  json_array(json, "findings");
  for (int i = 0; i < findings->count; i++) {
    const Finding *finding = &findings->list[i];

    json_object(json, NULL);
    json_string(json, "kind", finding->kind);
    json_string(json, "probe", finding->row->probe->name);
    json_integer(json, "bytes", finding->row->bytes);
    json_number(json, "ratio", finding->ratio);
    json_string(json, "text", finding->text);
    json_close(json);
  }
  json_close(json);
}

void write_probe_file(const ProbeResult *result, const Findings *findings,
                      const char *partial_folder) {
  const Options in_force = probe_options_in_force(result);
  ResultFile out;
  if (!result_file_open(&out, &in_force)) return;

  Json *json = &out.json;
  write_opening(json, "probe", &in_force, result->machine);
  write_clock(json, result->clock);
  if (result->complete) write_cpu_time(json, result->cpu_time);
  write_methods(json, result);
  write_rows(json, result);

  const HaloProfile *profile = &result->halo;
  if (profile->measured) {
    write_problem(json, profile->rows, profile->nonzeros);
    write_halo(json, profile);
    write_iteration(json, profile);
  }

  write_findings(json, findings);
  write_suspects(json, &result->suspects);
  write_unjudged(json, &result->unjudged);
  if (partial_folder) json_string(json, "parts", partial_folder);
  write_closing(json, result->complete, &result->verdict);
  result_file_close(&out, result->complete && !verdict_has_failed(&result->verdict));
}
