// The screen for silent errors. A solve repeats bit for bit, so the first one leaves a trace: a
// hash, or *mark*, of each halo and each sum. Later solves follow the trace, and note where they
// first depart from it. Marks have the same positions on every rank, so the rank that departs at
// the earliest position is the one at fault.
#pragma once

#include "base/types.h"

// A trace is a series of steps. A step has at most one mark of each kind, in this order, so a mark
// that is out of that order begins the next step.
typedef enum {
  MARK_SENT,
  MARK_RECEIVED,
  MARK_OWN_SUMS,
  MARK_TOTALS,
  MARK_ANSWER,
  MARK_KINDS
} MarkKind;

#define NO_DEPARTURE INT64_MAX

// One reduction's sums, as this rank gave and got them.
enum { TRACED_SUMS = 6 };
typedef struct {
  double own[TRACED_SUMS], totals[TRACED_SUMS];
} TracedSums;

typedef struct {
  uint64_t *marks; // by position, which is step * MARK_KINDS + kind; 0 where there is none
  int64_t length;
  int64_t next;      // the position after the latest mark
  int64_t departure; // the earliest position whose mark differed
  bool steps_repeat; // every step is held to the first, as the products of -matmult are
  double sign;       // of the vector that -matmult multiplies

  // Totals may differ by rounding, so their values are kept as well.
  TracedSums *sums; // of the first solve, by step
  int64_t sums_count;
  double other_totals[TRACED_SUMS]; // of a later solve that departed with them
  int64_t other_totals_at;          // its position
} Trace;

static inline MarkKind trace_kind_at(int64_t position) { return (MarkKind)(position % MARK_KINDS); }

// Marks go to this trace, from its start, or with NULL to none.
void trace_follow(Trace *trace);
// NULL if none is followed.
const Trace *trace_followed(void);

void trace_mark(MarkKind kind, uint64_t hash);
void trace_values(MarkKind kind, const double *values, int64_t count);
void trace_sums(const double own[TRACED_SUMS], const double totals[TRACED_SUMS]);

// A hash that a device computes is known only later. The first returns the step that the next mark
// of this kind falls in, and the second hands in its hash.
int64_t trace_reserve(MarkKind kind);
void trace_mark_step(int64_t step, MarkKind kind, uint64_t hash);
