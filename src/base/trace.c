// Records the marks of the first solve, and compares those of later ones with them.
#include "base/trace.h"

#include "base/memory.h"
#include "base/vector_hash.h"

static Trace *followed;

void trace_follow(Trace *trace) {
  followed = trace;
  if (trace) trace->next = 0;
}

const Trace *trace_followed(void) { return followed; }

int64_t trace_reserve(MarkKind kind) {
  int64_t step = followed->next / MARK_KINDS;
  if (kind < trace_kind_at(followed->next)) step++;

  followed->next = step * MARK_KINDS + kind + 1;
  return step;
}

// Only the first solve gets to the end of the trace without departing, so no sample allocates.
static uint64_t *mark_at(Trace *trace, int64_t position) {
  while (trace->length <= position) {
    trace->marks = memory_make_room(trace->marks, trace->length, sizeof *trace->marks);
    trace->marks[trace->length] = 0;
    trace->length++;
  }
  return &trace->marks[position];
}

void trace_mark_step(int64_t step, MarkKind kind, uint64_t hash) {
  Trace *trace = followed;
  const int64_t position = step * MARK_KINDS + kind;
  if (position >= trace->departure) return;

  const uint64_t mark = mix64(hash) | 1; // never 0
  uint64_t *first = mark_at(trace, trace->steps_repeat ? kind : position);
  if (*first == 0) *first = mark;
  if (*first != mark) trace->departure = position;
}

void trace_mark(MarkKind kind, uint64_t hash) {
  if (followed) trace_mark_step(trace_reserve(kind), kind, hash);
}

void trace_values(MarkKind kind, const double *values, int64_t count) {
  if (followed) trace_mark(kind, vector_hash(values, 0, count, followed->sign));
}

void trace_sums(const double own[TRACED_SUMS], const double totals[TRACED_SUMS]) {
  Trace *trace = followed;
  if (!trace) return;

  trace_mark(MARK_OWN_SUMS, vector_hash(own, 0, TRACED_SUMS, 1));
  trace_mark(MARK_TOTALS, vector_hash(totals, 0, TRACED_SUMS, 1));
  const int64_t position = trace->next - 1;

  if (trace->departure == position) {
    memcpy(trace->other_totals, totals, sizeof trace->other_totals);
    trace->other_totals_at = position;
  }
  if (trace->departure != NO_DEPARTURE) return;

  const int64_t step = position / MARK_KINDS;
  while (trace->sums_count <= step) {
    trace->sums = memory_make_room(trace->sums, trace->sums_count, sizeof *trace->sums);
    TracedSums *kept = &trace->sums[trace->sums_count++];
    memcpy(kept->own, own, sizeof kept->own);
    memcpy(kept->totals, totals, sizeof kept->totals);
  }
}
