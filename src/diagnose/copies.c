#include "base/memory.h"
#include "base/notes.h"
#include "bench/silent_errors.h"
#include "diagnose/diagnose.h"
#include "diagnose/peers.h"

#include <string.h>

// The first rank with the value that most of the group have, or -1.
static int first_of_majority(const Group *group, uint64_t own) {
  double ones[64];
  for (int bit = 0; bit < 64; bit++) ones[bit] = (double)(own >> bit & 1);
  comm_combine(group, MPI_SUM, ones, COUNT_OF(ones));
  bool agrees = true;
  for (int bit = 0; bit < 64; bit++) agrees &= (own >> bit & 1) == (2 * ones[bit] > group->size);
  const int first = comm_first(group, agrees);
  return 2 * comm_sum(group, agrees) > group->size ? first : -1;
}

// Each rank follows the trace of the same rank of a copy in the majority.
void copies_vote(Result *result, const Operator *op) {
  Trace *trace = &result->screen.trace;
  const bool abstains = !result->screen.on || result->verdict.failure[0];
  uint64_t digest = 0, hardware = peers_hardware_key(result->machine) + (uint64_t)op->rows;
  for (int64_t i = 0; i < trace->length; i++) digest += trace->marks[i];
  // A device orders its blocks by the cache that it has.
  if (result->machine->backend->on_device) hardware += (uint64_t)result->machine->cache_bytes;
  const int first_rank = result->machine->own.copy;
  const uint64_t key = peers_team_key(abstains ? (uint64_t)first_rank : hardware);
  Group like = comm_split_by_key(key + (uint64_t)comm_team()->rank, first_rank);
  const int majority = first_of_majority(&like, peers_team_key(digest));
  const int model = (int)max64(majority, 0);
  int64_t length = trace->length;
  MPI_Bcast(&length, 1, MPI_INT64_T, model, like.comm);
  uint64_t *marks = ALLOCATE(uint64_t, length);
  MPI_Bcast(like.rank == model ? trace->marks : marks, (int)length, MPI_UINT64_T, model, like.comm);
  for (int64_t i = min64(length, trace->length) - 1; like.rank != model && i >= 0; i--)
    if (marks[i] != trace->marks[i]) trace->departure = i;
  memory_release(marks);

  Suspects unsure = {0}, *found = majority < 0 ? &unsure : &result->suspects;
  const bool differs = silent_errors_find(result, NAN, "most like copies", found);
  if (comm_max(&like, differs) > 0 && majority < 0)
    verdict_fail(&result->verdict, "like copies computed different bits, and none has a majority; "
                                   "run three or more to find which is wrong");
  if (differs) silent_errors_fail(result);
  memory_release(unsure.list);
  comm_free(&like);
}

Copy copy_of(const Result *result) {
  Copy own;
  memset(&own, 0, sizeof own);
  memcpy(own.host, result->machine->own.host, sizeof own.host);
  own.first_rank = comm_job()->rank;
  own.ranks = comm_team()->size;
  own.median_seconds = result_seconds(result).median;
  own.fom = result_fom(result);
  own.valid = !result->verdict.failure[0];
  own.timeline = timeline_of(result);
  return own;
}

double copies_judge(Copy *copies, int count) {
  // With one more value above them all, the median of two is the faster one.
  double *foms = ALLOCATE(double, count + 1);
  int valid = 0;
  for (int i = 0; i < count; i++)
    if (copies[i].valid) foms[valid++] = copies[i].fom;
  const Summary all = summarize(foms, valid);
  foms[valid] = all.max;
  const double typical = summarize(foms, valid | 1).median;
  memory_release(foms);
  for (int i = 0; i < count; i++)
    copies[i].slow = copies[i].valid && copies[i].fom < (1 - COPY_TOLERANCE) * typical;
  return valid ? (all.max - all.min) / all.mean : 0;
}

void copies_compare(Result *result) {
  const Copy own = copy_of(result);
  Group leaders = comm_split_by_key(comm_team()->rank == 0, 0);
  if (comm_team()->rank == 0) result->diagnosis.copies = comm_gather(&leaders, &own, sizeof own);
  result->diagnosis.copy_count = result->diagnosis.copies ? leaders.size : 0;
  comm_free(&leaders);
  for (const Copy *copy = result->diagnosis.copies;
       copy < result->diagnosis.copies + result->diagnosis.copy_count; copy++)
    if (!copy->valid)
      verdict_fail(&result->verdict, "the copy on %s (rank %d) failed validation", copy->host,
                   copy->first_rank);
  result->diagnosis.copy_spread =
      copies_judge(result->diagnosis.copies, result->diagnosis.copy_count);
  if (result->diagnosis.copy_spread > COPY_TOLERANCE)
    note_add("the nodes' figures spread over %.1f%% of their mean, more than the customary %.0f%%",
             100 * result->diagnosis.copy_spread, 100 * COPY_TOLERANCE);
}
