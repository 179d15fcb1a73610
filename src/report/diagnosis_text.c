// The lines that give a run's diagnosis: its overlap, and how its copies compare.
#include "report/text.h"

#include "base/text.h"
#include "report/lines.h"

void print_overlap(const OverlapTimes *times) {
  if (isnan(times->hidden)) {
    print_line("Overlap:", "there is no halo to hide");
    return;
  }

  print_line("Overlap:", "%.0f%% of the halo's time hidden (compute %.3e, halo %.3e, both %.3e s)",
             100 * times->hidden, times->compute, times->halo, times->both);
}

static void print_slow_copy(const Result *result, const Copy *copy) {
  // Each device of the copy is named once, however many ranks share it.
  char devices[1024] = "";
  for (int rank = copy->first_rank; rank < comm_job()->size; rank++) {
    const Placement *placement = &result->machine->placements[rank];
    if (placement->copy != copy->first_rank || !placement->device[0]) continue;
    if (!strstr(devices, placement->device)) APPEND(devices, ", device %s", placement->device);
  }

  print_line("Slow node:", "%s (rank %d), %.3e %s%s", printable(copy->host), copy->first_rank,
             copy->fom, result_fom_unit(result), devices);
}

void print_copies(const Result *result) {
  const Diagnosis *diagnosis = &result->diagnosis;
  print_line("Copies:", "%d, spread %.1f%% of their mean; the figures above are the first one's",
             diagnosis->copy_count, 100 * diagnosis->copy_spread);

  for (int i = 0; i < diagnosis->copy_count; i++)
    if (diagnosis->copies[i].slow) print_slow_copy(result, &diagnosis->copies[i]);
}

static void print_suspects(const Options *options, const Suspects *suspects) {
  for (int i = 0; i < suspects->count; i++) {
    const Suspect *suspect = &suspects->list[i];
    const bool rests_on_times = suspect->kind != SUSPECT_WRONG;
    if (rests_on_times && !options->print_timing) continue;

    print_line("Suspect:", "%s, rank %d on %s: %s", suspect_kind_names[suspect->kind],
               suspect->rank, printable(suspect->host), suspect->text);
  }
}

static void print_unjudged(const Machine *machine, const UnjudgedList *all) {
  for (const Unjudged *entry = all->list; entry < all->list + all->count; entry++) {
    const int first = entry->ranks[0];
    char others[32] = "";
    if (entry->count > 1) APPEND(others, " and %d more", entry->count - 1);

    print_line("Not judged:", "%s of rank %d on %s%s: %s",
               entry->for_kind == SUSPECT_LINK ? "the link" : "the speed", first,
               printable(machine->placements[first].host), others, entry->reason);
  }
}

void print_accusations(const Options *options, const Machine *machine, const Suspects *suspects,
                       const UnjudgedList *unjudged) {
  if (options->options_left) options_print_unused(options, stdout);
  print_warnings();
  if (options->print_timing) print_unjudged(machine, unjudged);
  print_suspects(options, suspects);
  print_rule();
}

static int copies_placed(const Machine *machine) {
  int count = 0;
  for (int rank = 0; rank < comm_job()->size; rank++)
    if (machine->placements[rank].copy == rank) count++;
  return count;
}

void print_nodes(const Result *result) {
  const Diagnosis *diagnosis = &result->diagnosis;
  const int judged = diagnosis->fit_copies + diagnosis->suspect_copies;

  char rule[64] = "";
  if (result->complete && result->options->print_timing && !isnan(diagnosis->limit))
    APPEND(rule, "; scatter %.1f%%, limit %.1f%%", 100 * diagnosis->scatter,
           100 * diagnosis->limit);

  print_line("Nodes:", "%d fit, %d suspect, %d not judged%s", diagnosis->fit_copies,
             diagnosis->suspect_copies, copies_placed(result->machine) - judged, rule);
}
