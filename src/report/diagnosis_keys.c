// The keys of the JSON result that give a run's diagnosis: suspects, timelines, overlap and copies.
#include "report/result_file.h"

#include <stdlib.h>

void write_suspects(Json *json, const Suspects *suspects) {
  json_array(json, "suspects");
  for (int i = 0; i < suspects->count; i++) {
    const Suspect *suspect = &suspects->list[i];

    json_object(json, NULL);
    json_string(json, "kind", suspect_kind_names[suspect->kind]);
    json_integer(json, "rank", suspect->rank);
    json_string(json, "host", suspect->host);
    json_number(json, "since_seconds", suspect->since_seconds);
    if (suspect->anywhere) json_bool(json, "anywhere", true);
    json_string(json, "text", suspect->text);
    json_close(json);
  }
  json_close(json);
}

void write_unjudged(Json *json, const UnjudgedList *all) {
  json_array(json, "unjudged");
  for (const Unjudged *entry = all->list; entry < all->list + all->count; entry++) {
    json_object(json, NULL);
    json_string(json, "kind", suspect_kind_names[entry->for_kind]);
    json_string(json, "reason", entry->reason);

    json_array(json, "ranks");
    for (int i = 0; i < entry->count; i++) json_integer(json, NULL, entry->ranks[i]);
    json_close(json);

    json_close(json);
  }
  json_close(json);
}

static double to_four_digits(double value) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.3e", value);
  return strtod(digits, NULL);
}

void write_timeline(Json *json, const Timeline *timeline) {
  json_object(json, "timeline");
  json_number(json, "window_seconds", timeline->window_seconds);

  // Four digits keep the file small when there are thousands of copies.
  json_array(json, "fom");
  for (int i = 0; i < timeline->windows; i++)
    json_number(json, NULL, to_four_digits(timeline->fom[i]));
  json_close(json);

  json_close(json);
}

void write_overlap(Json *json, const OverlapTimes *times) {
  json_object(json, "overlap");
  json_number(json, "compute_seconds", times->compute);
  json_number(json, "halo_seconds", times->halo);
  json_number(json, "both_seconds", times->both);
  json_number(json, "hidden", times->hidden);
  json_close(json);
}

void write_copy(Json *json, const Copy *copy) {
  const bool has_samples = copy->timeline.windows > 0;

  json_string(json, "host", copy->host);
  json_integer(json, "first_rank", copy->first_rank);
  json_integer(json, "ranks", copy->ranks);
  json_string(json, "processor", copy->processor);
  json_string(json, "device", copy->device[0] ? copy->device : NULL);
  json_integer(json, "threads", copy->threads);
  json_number(json, "memory_bytes", copy->memory_bytes);

  json_number(json, "median_seconds", has_samples ? copy->median_seconds : NAN);
  json_number(json, "fom", copy->valid ? copy->fom : NAN);
  json_bool(json, "valid", copy->valid);
  json_bool(json, "slow", copy->slow);
  write_timeline(json, &copy->timeline);
}

void write_copies(Json *json, const Diagnosis *diagnosis) {
  json_object(json, "per_node");
  json_number(json, "spread", diagnosis->copy_spread);
  json_number(json, "scatter", diagnosis->scatter);
  json_number(json, "limit", diagnosis->limit);

  json_array(json, "copies");
  for (int i = 0; i < diagnosis->copy_count; i++) {
    json_object(json, NULL);
    write_copy(json, &diagnosis->copies[i]);
    json_close(json);
  }
  json_close(json);

  json_close(json);
}
