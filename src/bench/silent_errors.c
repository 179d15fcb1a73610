// Traces each sample, and works out from the ranks' departures who computed wrongly.
#include "bench/silent_errors.h"

#include "base/interrupt.h"
#include "base/notes.h"
#include "base/vector_hash.h"

void silent_errors_prepare(Result *result) {
  const Options *options = result->options;
  const Backend *backend = result->machine->backend;

  const char *remedy = NULL;
  if (backend->remedy_for_varying_product)
    remedy = backend->remedy_for_varying_product(
        backend->layout_for(result->plan->format, options->tier));
  if (remedy)
    note_add("the library's product may add in varying order, so this run is not screened for "
             "silent errors; %s",
             remedy);

  result->screen =
      (Screen){.on = !remedy,
               .trace = {.departure = NO_DEPARTURE, .steps_repeat = options->matmult, .sign = 1}};
}

void silent_errors_begin_trace(Screen *screen) {
  if (screen->on) trace_follow(&screen->trace);
}

static uint64_t hash_of_answer(const System *system, double *answer, double sign) {
  enum { PIECE = 1 << 16 }; // the values that a thread takes at once
  uint64_t hash = 0;

  Window part = window_open(system->backend, answer, system->rows);
  while (window_next(&part)) {
    window_read(&part);
#pragma omp parallel for schedule(static) reduction(+ : hash)
    for (int64_t i = 0; i < part.count; i += PIECE)
      hash += vector_hash(part.host + i, part.first + i, min64(PIECE, part.count - i), sign);
  }
  return hash;
}

void silent_errors_end_trace(Screen *screen, const System *system, double *answer) {
  if (!screen->on) return;

  halo_trace_hashes(system->op.halo);
  trace_mark(MARK_ANSWER, hash_of_answer(system, answer, screen->trace.sign));
  trace_follow(NULL);
}

// The inputs of a reduction agreed and its totals did not. That is the network's order of adding,
// unless it befell only some of the ranks, which had always been given the same totals.
static bool is_order_of_adding(const Trace *trace, bool departed) {
  const Group *team = comm_team();
  if (team->size == 1) return false;

  uint64_t totals = 0;
  for (int64_t i = 0; i < trace->length; i++)
    if (trace_kind_at(i) == MARK_TOTALS) totals += trace->marks[i];
  const double digest = (double)(totals >> 11); // the 53 bits that a double holds

  const bool all_departed = !comm_any(team, !departed);
  const double greatest = comm_max(team, digest);
  const double least = comm_min(team, digest);
  return all_departed || least != greatest;
}

bool silent_errors_find(Result *result, double since_seconds, const char *than, Suspects *found) {
  static const char *const deeds[] = {[MARK_SENT] = "sent other halo values",
                                      [MARK_RECEIVED] = "received other halo values",
                                      [MARK_OWN_SUMS] = "computed other sums",
                                      [MARK_TOTALS] = "ended with other totals",
                                      [MARK_ANSWER] = "computed another answer"};

  Trace *trace = &result->screen.trace;
  const double own = (double)trace->departure;
  const double first = comm_min(comm_team(), own);
  trace->departure = NO_DEPARTURE;
  if (first == (double)NO_DEPARTURE) return false;

  const MarkKind kind = trace_kind_at((int64_t)first);
  if (kind == MARK_TOTALS && is_order_of_adding(trace, own == first)) {
    result->screen.sums_vary = true;
    return false;
  }

  const char *caveat = kind == MARK_RECEIVED ? ", though the same were sent" : "";
  if (own == first)
    suspects_add_self(found, result->machine, SUSPECT_WRONG, since_seconds, "it %s than %s%s",
                      deeds[kind], than, caveat);
  suspects_collect(found, comm_team());
  return true;
}

void silent_errors_fail(Result *result) {
  interrupt_lock();
  for (int i = 0; i < result->suspects.count; i++) {
    const Suspect *suspect = &result->suspects.list[i];
    if (suspect->kind == SUSPECT_WRONG)
      verdict_fail(&result->verdict, "a silent error in rank %d on %s: %s", suspect->rank,
                   suspect->host, suspect->text);
  }
  verdict_fail(&result->verdict, "a silent error"); // on the ranks that do not hold the list
  interrupt_unlock();
}

void silent_errors_examine_sample(Result *result) {
  if (!result->screen.on) return;

  const double since = sample_start(result, result->samples.count - 1);
  if (silent_errors_find(result, since, "in the warm-up", &result->suspects)) {
    silent_errors_fail(result);
    result->screen.on = false; // the first fault tells who; later ones may be its echoes
  }
}
