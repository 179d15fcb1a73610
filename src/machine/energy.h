// A node's energy counters: Cray's for the whole node, or else RAPL's for packages and memory.
#pragma once

#include "base/types.h"

typedef struct {
  char folder[512];
  const char *file;
  double joules_per_unit;
  double wraps_at; // where it starts again from 0, in its own units
  double last;     // the latest reading
} EnergyCounter;

typedef struct {
  const char *source; // NULL if there is no counter that this user may read
  int count;
  EnergyCounter counter[32];
} EnergyMeter;

// `sysfs` is where sysfs is mounted.
void energy_open(EnergyMeter *meter, const char *sysfs);

// Joules since the last call. RAPL's counters wrap within minutes, so call it at least that often.
double energy_since_last(EnergyMeter *meter);

// What one meter saw in a series of timed stretches.
typedef struct {
  double joules;
  double seconds;
  double window_joules; // since the peak was last looked for
  double window_seconds;
  double peak_watts;
} EnergyUse;

// Each is NaN if unknown.
typedef struct {
  double joules;
  double mean_watts;
  double peak_watts;
} Power;

void energy_use_add(EnergyUse *use, double joules, double seconds);

// The peak is the highest mean over a second or more.
Power energy_use_power(const EnergyUse *use);
