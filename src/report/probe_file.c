// The probes' part of the JSON result, which docs/probes.md describes.
#include "report/result_file.h"

static void write_if_known(Json *json, const char *key, double value) {
  if (!isnan(value)) json_number(json, key, value);
}

static void write_row(const ProbeResult *result, const ProbeRow *row, Json *json) {
  json_object(json, NULL);
  json_string(json, "variant", row->pattern->variant);
  json_string(json, "buffers", route_buffers(row->route));
  json_string(json, "transport",
              route_uses_device(row->route) ? transport_names[row->route.transport] : NULL);
  json_integer(json, "bytes", row->bytes);
  json_number(json, "microseconds", row->time);
  write_if_known(json, "mb_per_s", row->mb_per_s);
  if (row->probe->shows & SHOWS_MESSAGE_RATE)
    json_number(json, "messages_per_s", row->messages_per_s);
  write_if_known(json, "streaming_messages_per_s", row->streaming_messages_per_s);
  if (row->probe->shows & SHOWS_GUPS) json_number(json, "gups", row->gups);
  json_number(json, "min_microseconds", row->rank_min);
  json_number(json, "mean_microseconds", row->rank_mean);
  json_number(json, "max_microseconds", row->rank_max);
  if (row->pair_times) json_numbers(json, "pair_microseconds", row->pair_times, result->ranks / 2);
  json_integer(json, "iterations", row->iterations);
  json_numbers(json, "samples", row->samples, row->sample_count);
  json_number(json, "spread", row->spread);
  json_close(json);
}

static void write_rows(const ProbeResult *result, Json *json) {
  const ProbeRow *rows = result->rows;
  json_object(json, "probe_methods");
  for (int i = 0; i < result->row_count; i++)
    if (i == 0 || rows[i].probe != rows[i - 1].probe)
      json_string(json, rows[i].probe->name, rows[i].probe->method);
  json_close(json);
  json_object(json, "probes");
  for (int i = 0; i < result->row_count;) {
    const Probe *probe = rows[i].probe;
    json_array(json, probe->name);
    for (; i < result->row_count && rows[i].probe == probe; i++) write_row(result, &rows[i], json);
    json_close(json);
  }
  json_close(json);
}

static void write_halo_profile(const HaloProfile *profile, Json *json) {
  write_problem(json, profile->rows, profile->nonzeros);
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
  json_object(json, "iteration");
  json_number(json, "microseconds", profile->iteration);
  json_number(json, "memory_microseconds", profile->memory);
  json_number(json, "halo_microseconds", profile->halo);
  json_number(json, "reduction_microseconds", profile->reductions);
  json_number(json, "waiting_microseconds", profile->waiting);
  json_string(json, "bound", profile->bound);
  json_close(json);
}

static void write_findings(const Findings *findings, Json *json) {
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

void write_probe_file(const ProbeResult *result, const Findings *findings) {
  const Plan *plan = result->plan;
  Options in_force = options_in_force(plan);
  snprintf(in_force.probe_sizes, sizeof in_force.probe_sizes, "%s", plan->probes.sizes);
  snprintf(in_force.probe_buffers, sizeof in_force.probe_buffers, "%s", plan->probes.buffers);
  in_force.probe_peers = plan->probes.peers;

  ResultFile out;
  if (!result_file_begin(&out, "probe", &in_force, result->machine)) return;

  Json *json = &out.json;
  json_object(json, "clock");
  json_number(json, "tick_seconds", result->clock.tick);
  json_number(json, "overhead_seconds", result->clock.overhead);
  json_close(json);
  if (result->complete) write_cpu_time(json, result->cpu_time);
  write_rows(result, json);
  if (result->halo.measured) write_halo_profile(&result->halo, json);
  write_findings(findings, json);
  write_suspects(json, &result->suspects);
  result_file_end(&out, result->complete, &result->verdict);
}
