// A suspect is a rank or a copy that the run has evidence against. Each rank accuses only itself.
// One that has stalled cannot, so validate/check names it: see report/partial_results.h.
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
  char text[256];
} Suspect;

typedef struct {
  Suspect *list;
  int count;
} Suspects;

void suspects_add_self(Suspects *suspects, const Machine *machine, SuspectKind kind,
                       double since_seconds, const char *format, ...) PRINTF_LIKE(5);
// Collective. Moves the group's suspects to its rank 0.
void suspects_collect(Suspects *suspects, const Group *group);
