// The order in which a run looks for suspects.
#include "diagnose/diagnose.h"

#include "base/notes.h"
#include "base/progress.h"
#include "bench/silent_errors.h"
#include "diagnose/links.h"

// Collective over the job. Ranks that wait for a slow one may give up their CPUs, and are not at
// fault for it.
static bool waited_for_a_slow_rank(const Result *result) {
  if (result->options->per_node) return false;

  const Suspects *suspects = &result->suspects;
  int slow_rank = -1;
  for (int i = 0; i < suspects->count; i++)
    if (suspects->list[i].kind == SUSPECT_SLOW) slow_rank = suspects->list[i].rank;

  slow_rank = (int)comm_max(comm_job(), slow_rank);
  return slow_rank >= 0 && slow_rank != comm_job()->rank;
}

void diagnose_samples(Benchmark *benchmark) {
  Result *result = &benchmark->result;
  const Options *options = benchmark->options;
  if (options->measure_overlap) result->diagnosis.overlap = overlap_measure(&benchmark->system);
  if (options->per_node) copies_vote(result, &benchmark->system.op);

  if (comm_any(comm_job(), result->screen.sums_vary))
    note_add("MPI adds in varying order, so a solve is screened for silent errors only up to the "
             "first sum that differs; ask it for repeatable reductions, as with I_MPI_CBWR=2");
}

static void screen_links(Result *result) {
  progress_phase("testing the links");
  LinkTest test = links_open(result->machine, LINK_BYTES, 1);
  const bool damaged = links_screen(&test, &result->suspects, &result->diagnosis.unjudged);
  links_close(&test);

  if (damaged) silent_errors_fail(result);
}

void diagnose_job(Result *result) {
  fleet_judge(result);
  result->diagnosis.waited_for_slow = waited_for_a_slow_rank(result);

  if (result->options->screen_links && result->machine->nodes > 1) screen_links(result);

  suspects_collect(&result->suspects, comm_job());
  if (result->options->per_node && comm_job()->rank == 0) copies_count(result);
}
