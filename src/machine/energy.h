// A node's energy counters: Cray's for the whole node, or else RAPL's for packages and memory.
#pragma once

#include "base/types.h"

typedef struct {
  char folder[512];
  const char *file;
  double joules_per_unit, wraps_at, last;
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
  double joules, seconds;
  double window_joules, window_seconds, peak_watts;
} EnergyUse;

typedef struct {
  double joules, mean_watts, peak_watts; // NaN if unknown
} Power;

void energy_use_add(EnergyUse *use, double joules, double seconds);
// Counters move in steps of up to 0.1 s, so the peak is the highest mean over a second or more.
Power energy_use_power(const EnergyUse *use);
