// What is wrong in the rows, in words. docs/probes.md gives the rules.
#pragma once

#include "probe/result.h"

typedef struct {
  const char *kind;
  const ProbeRow *row; // where it is at its worst
  double ratio;        // how bad it is there
  char text[768];
} Finding;

typedef struct {
  Finding *list; // to be released
  int count;
} Findings;

Findings findings_draw(const ProbeResult *result);
