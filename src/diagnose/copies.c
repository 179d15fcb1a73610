// The list of copies under -per_node, and the count of those that are fit.
#include "base/interrupt.h"
#include "base/memory.h"
#include "diagnose/diagnose.h"
#include "machine/host.h"

#include <string.h>

Copy copy_of(const Result *result) {
  const Machine *machine = result->machine;
  Copy own;
  memset(&own, 0, sizeof own); // its padding is sent too

  memcpy(own.host, machine->own.host, sizeof own.host);
  memcpy(own.processor, machine->processor, sizeof own.processor);
  memcpy(own.device, machine->device.name, sizeof own.device);
  own.first_rank = comm_job()->rank;
  own.ranks = comm_team()->size;
  own.threads = machine->own.threads;
  own.memory_bytes = host_memory_total();

  own.median_seconds = result_seconds(result).median;
  own.fom = result_fom(result);
  own.valid = !verdict_has_failed(&result->verdict);
  own.timeline = timeline_of(result);
  return own;
}

static double spread_of(const Copy *copies, int count) {
  double *foms = ALLOCATE(double, count);
  int valid = 0;
  for (int i = 0; i < count; i++)
    if (copies[i].valid) foms[valid++] = copies[i].fom;

  const Summary all = summarize(foms, valid);
  memory_release(foms);
  return valid ? (all.max - all.min) / all.mean : 0;
}

void copies_gather(Result *result, const Group *first_ranks) {
  if (!first_ranks) return;

  const Copy own = copy_of(result);
  Copy *copies = comm_gather(first_ranks, &own, sizeof own);
  if (!copies) return;

  interrupt_lock();
  result->diagnosis.copies = copies;
  result->diagnosis.copy_count = first_ranks->size;
  result->diagnosis.copy_spread = spread_of(copies, first_ranks->size);
  for (const Copy *copy = copies; copy < copies + first_ranks->size; copy++)
    if (!copy->valid)
      verdict_fail(&result->verdict, "the copy on %s (rank %d) failed validation", copy->host,
                   copy->first_rank);
  interrupt_unlock();
}

void copies_count(Result *result) {
  enum { FIT, NOT_JUDGED, SUSPECT }; // the later overrides
  const Placement *placements = result->machine->placements;
  Diagnosis *diagnosis = &result->diagnosis;
  char *standing = ALLOCATE(char, comm_job()->size); // by a copy's first rank

  for (int i = 0; i < diagnosis->unjudged.count; i++) {
    const Unjudged *unjudged = &diagnosis->unjudged.list[i];
    if (unjudged->for_kind != SUSPECT_SLOW) continue;
    for (int k = 0; k < unjudged->count; k++) standing[unjudged->ranks[k]] = NOT_JUDGED;
  }
  for (int i = 0; i < result->suspects.count; i++)
    standing[placements[result->suspects.list[i].rank].copy] = SUSPECT;

  for (int i = 0; i < diagnosis->copy_count; i++) {
    const Copy *copy = &diagnosis->copies[i];
    if (!copy->valid || standing[copy->first_rank] == SUSPECT)
      diagnosis->suspect_copies++;
    else if (standing[copy->first_rank] == FIT)
      diagnosis->fit_copies++;
  }
  memory_release(standing);
}
