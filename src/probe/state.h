// What a run of probes offers to each probe's `admit` and `drive`.
#pragma once

#include "probe/measure.h"

enum { MAX_PROBES = 32, MAX_ROUTES = 7 };

struct ProbeRun {
  ProbeResult result; // may be saved at any point; see interrupt.h
  const Options *options;
  const Probe *probes[MAX_PROBES];
  SizeList sizes;
  Route routes[MAX_ROUTES];
  Plan plan; // sized only for the halo probe
  int probe_count, route_count, probes_done;
  CpuTime started;
};

// Reads the lists in the options, and puts the defaults that depend on the job into the plan.
// Raises STATUS_BAD_INPUT for a list that cannot be read, or that asks for more ranks or a device.
bool probe_settings_read(ProbeRun *run);

// The sizes asked for, in whole elements of the pattern and no smaller than `least`. The default
// ones stop at `limit`, but one always remains.
SizeList probes_sizes(const ProbeRun *run, const Pattern *pattern, int least, int64_t limit);
// Raises STATUS_REFUSED unless this much fits beside what the node's other ranks need.
void probes_require_memory(const ProbeRun *run, Footprint needed, const char *what,
                           const char *remedy);

// The usual probe. Both are collective over the job. The first raises an error if the buffers
// cannot be had.
void sweep_admit(ProbeRun *run, const Probe *probe);
void sweep_drive(ProbeRun *run, const Probe *probe);
