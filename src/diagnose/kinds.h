// Sorts subjects into kinds by their hardware, so that each is judged among its like.
#pragma once

#include "diagnose/speed_evidence.h"
#include "diagnose/speed_verdict.h"

typedef struct {
  int *members; // the subjects' numbers
  int count;
  int nodes; // that they lie on
} Kind;

typedef struct {
  Kind *list;
  int count;
  int *members; // of all, kind after kind
} Kinds;

// These two take the subjects whose standing is still SPEED_FIT.

// Marks the few that have the processor of many others, but less of something. Comparing them with
// each other would pass them.
void kinds_find_unlike_fellows(const SpeedEvidence *subjects, int count, SpeedVerdict *verdicts);
// Writes each one's `kind`. The size of its memory does not count, since that excuses no slowness.
Kinds kinds_find(const SpeedEvidence *subjects, int count, SpeedVerdict *verdicts);
void kinds_destroy(Kinds *kinds);

bool hardware_has_less_memory(const Hardware *hardware, const Hardware *than);
