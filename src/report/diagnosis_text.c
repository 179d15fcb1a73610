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
