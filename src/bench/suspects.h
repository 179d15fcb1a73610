// A suspect is a rank or a copy that the run has evidence against. One that has stalled cannot be
// told of by the run, so validate/check names it: see report/partial_results.h.
#pragma once

#include "comm/comm.h"
#include "machine/machine.h"

typedef enum { SUSPECT_SLOW, SUSPECT_LINK, SUSPECT_WRONG } SuspectKind;
extern const char *const suspect_kind_names[];

typedef struct {
  SuspectKind kind;
  int rank;
  char host[sizeof((Placement){0}.host)];
  double since_seconds; // from the start of sampling; NaN if unknown
  double figure;        // of a link; see LinkVerdict
  bool anywhere;        // the fault may lie on any host, and this rank only speaks for all
  char text[256];
} Suspect;

typedef struct {
  Suspect *list;
  int count;
} Suspects;

// Without its text, which suspects_add writes.
Suspect suspect_of(SuspectKind kind, int rank, const char *host, double since_seconds);
void suspects_add(Suspects *suspects, Suspect suspect, const char *format, ...) PRINTF_LIKE(3);
int suspects_count_of(const Suspects *suspects, SuspectKind kind);
// Collective. Moves the group's suspects to its rank 0.
void suspects_collect(Suspects *suspects, const Group *group);

// Ranks, or copies by their first ranks, that could not be judged for one reason.
typedef struct {
  SuspectKind for_kind;
  char reason[128];
  int *ranks;
  int count;
} Unjudged;

typedef struct {
  Unjudged *list;
  int count;
} UnjudgedList;

void unjudged_add(UnjudgedList *all, SuspectKind for_kind, int rank, const char *reason);
void unjudged_destroy(UnjudgedList *all);
