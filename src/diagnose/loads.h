// The ranks of a coupled run have unequal shares, so their times differ even if they are equally
// fast. A rank's *load* is the time that its share calls for, up to a factor that all have in
// common.
#pragma once

#include "diagnose/speed_evidence.h"

enum { LOAD_UNKNOWNS = 3 }; // that are fitted

// Of a rank whose share is too small to compare: its time is mostly overhead.
#define NO_LOAD 0.0

// Writes the load of each of the `members`, which are subjects' numbers. At least one gets a load.
void loads_fit(const SpeedEvidence *subjects, const int *members, int count, double *loads);
