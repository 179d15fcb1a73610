// What a run of probes offers to each probe's `admit` and `drive`.
#pragma once

#include "diagnose/probe/measure.h"

struct ProbeRun {
  ProbeResult result; // may be saved at any point; see interrupt.h
  const Options *options;
  ProbeSettings settings;
  Plan plan; // sized only for the halo probe
  int probes_done;
  CpuTime started;
};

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
