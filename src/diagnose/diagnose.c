#include "diagnose/diagnose.h"

#include "base/notes.h"
#include "base/progress.h"
#include "bench/silent_errors.h"
#include "diagnose/links.h"

void diagnose_samples(Benchmark *benchmark) {
  Result *result = &benchmark->result;
  const Operator *op = &benchmark->system.op;
  if (result->options->measure_overlap)
    result->diagnosis.overlap = overlap_measure(&benchmark->system);
  if (result->options->per_node) copies_vote(result, op);
  const bool slow = slow_find(result, op);
  // Ranks that wait for a slow one may give up their CPUs, and are not at fault for it.
  result->diagnosis.waited_for_slow =
      comm_max(comm_team(), slow) > slow && !result->options->per_node;
  if (comm_max(comm_job(), result->screen.sums_vary) > 0)
    note_add("MPI adds in varying order, so a solve is screened for silent errors only up to the "
             "first sum that differs; ask it for repeatable reductions, as with I_MPI_CBWR=2");
}

void diagnose_job(Result *result) {
  const Machine *machine = result->machine;
  if (result->options->screen_links && machine->nodes > 2) {
    progress_phase("testing the links");
    const LinkTimes times = links_measure(machine, LINK_BYTES, 1);
    links_judge(machine, LINK_BYTES, times, &result->suspects);
    if (times.damaged) silent_errors_fail(result);
  }
  if (result->options->per_node) copies_compare(result);
  suspects_collect(&result->suspects, comm_job());
}
