#include "bench/silent_errors.h"

#include "base/interrupt.h"
#include "base/notes.h"
#include "base/vector_hash.h"

bool silent_errors_can_screen(const Result *result) {
  const Backend *backend = result->machine->backend;
  if (!backend->remedy_for_varying_product) return true;

  const LayoutKind *kind = backend->layout_for(result->plan->format, result->options->tier);
  const char *remedy = backend->remedy_for_varying_product(kind);
  if (remedy)
    note_add("the library's product may add in varying order, so this run is not screened for "
             "silent errors; %s",
             remedy);
  return !remedy;
}

void silent_errors_mark_answer(const System *system, Trace *trace, double *answer) {
  enum { BLOCK = 1 << 16 };
  uint64_t hash = 0;
  for (Window part = window_open(system->backend, answer, system->rows); window_next(&part);) {
    window_read(&part);
#pragma omp parallel for schedule(static) reduction(+ : hash)
    for (int64_t i = 0; i < part.count; i += BLOCK)
      hash += vector_hash(part.host + i, part.first + i, min64(BLOCK, part.count - i), trace->sign);
  }
  trace_mark(MARK_ANSWER, hash);
}

// The inputs agreed and the totals did not. That is the network's order of adding, unless it befell
// only some of the ranks, which had always been given the same totals.
static bool is_order_of_adding(const Trace *trace, bool departed) {
  const Group *team = comm_team();
  uint64_t totals = 0;
  for (int64_t i = 0; i < trace->length; i++)
    if (trace_kind_at(i) == MARK_TOTALS) totals += trace->marks[i];
  const double digest = (double)(totals >> 11);
  double extremes[] = {!departed, digest, -digest};
  comm_combine(team, MPI_MAX, extremes, COUNT_OF(extremes));
  return team->size > 1 && (!extremes[0] || extremes[1] != -extremes[2]);
}

bool silent_errors_find(Result *result, double since_seconds, const char *than, Suspects *found) {
  Trace *trace = &result->trace;
  const double own = (double)trace->departure, first = comm_min(comm_team(), own);
  trace->departure = NO_DEPARTURE;
  if (first == (double)NO_DEPARTURE) return false;
  const MarkKind kind = trace_kind_at((int64_t)first);
  if (kind == MARK_TOTALS && is_order_of_adding(trace, own == first)) {
    result->sums_vary = true;
    return false;
  }
  static const char *const deeds[] = {"sent other halo values", "received other halo values",
                                      "computed other sums", "ended with other totals",
                                      "computed another answer"};
  const char *caveat = kind == MARK_RECEIVED ? ", though the same were sent" : "";
  if (own == first)
    suspects_add_self(found, result->machine, SUSPECT_WRONG, since_seconds, "it %s than %s%s",
                      deeds[kind], than, caveat);
  suspects_collect(found, comm_team());
  return true;
}

void silent_errors_fail(Result *result) {
  const Suspects *suspects = &result->suspects;
  interrupt_lock();
  for (const Suspect *one = suspects->list; one < suspects->list + suspects->count; one++)
    if (one->kind == SUSPECT_WRONG)
      verdict_fail(&result->verdict, "a silent error in rank %d on %s: %s", one->rank, one->host,
                   one->text);
  verdict_fail(&result->verdict, "a silent error");
  interrupt_unlock();
}
