// The JSON result of a dry run.
#include "report/result_file.h"

static void write_planned_halo(Json *json, const Plan *plan, const DryRun *dry) {
  if (dry->exact) {
    write_halo_counts(json, dry->messages, dry->message_bytes, dry->max_rank_neighbours);
  } else {
    json_null(json, "messages");
    json_null(json, "message_bytes");
  }

  if (plan->partition.ranks_per_node) {
    json_number(json, "off_node_bytes", (double)dry->off_node_bytes);
    json_number(json, "max_node_off_node_bytes", (double)dry->max_node_off_node_bytes);
  } else {
    json_null(json, "off_node_bytes");
    json_null(json, "max_node_off_node_bytes");
  }
}

static void write_plan(Json *json, const Plan *plan, const DryRun *dry) {
  json_object(json, "plan");
  json_bool(json, "exact", dry->exact);
  write_planned_halo(json, plan, dry);

  json_integer(json, "empty_ranks", dry->empty_ranks);
  json_integer(json, "max_rank_rows", dry->max_rank_rows);
  json_integer(json, "max_rank_nonzeros", dry->max_rank_nonzeros);

  json_integer(json, "max_rank_bytes", (int64_t)dry->max_rank.host);
  json_integer(json, "max_rank_device_bytes", (int64_t)dry->max_rank.device);
  json_number(json, "total_bytes", round(dry->total_bytes));
  json_string(json, "layout", dry->exact ? format_names[dry->forecast.format] : NULL);
  json_number(json, "bytes_per_iteration", round(dry->bytes_per_iteration));
  json_close(json);
}

void write_plan_file(const Plan *plan, const DryRun *dry) {
  const Options in_force = options_in_force(plan);
  ResultFile out;
  if (!result_file_open(&out, &in_force)) return;

  write_opening(&out.json, "dry_run", &in_force, plan->machine);
  write_problem(&out.json, plan->partition.rows, dry->nonzeros);
  write_balance(&out.json, &dry->balance);
  write_plan(&out.json, plan, dry);

  const Verdict no_failure = {0};
  write_closing(&out.json, true, &no_failure);
  result_file_close(&out, true);
}
