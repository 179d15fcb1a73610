// What a run of probes offers to each probe's `admit` and `drive`.
#pragma once

#include "probe/measure.h"
#include "probe/rows.h"

enum { MAX_PROBES = 32 };
// Host to host, and the three routes that use a device, each staged or through GPU-aware MPI.
enum { MAX_ROUTES = 7 };

struct ProbeRun {
  ProbeResult result; // may be saved at any point; see interrupt.h
  const Options *options;
  Plan plan; // has a problem only if the halo probe is asked for

  // What the options list.
  const Probe *probes[MAX_PROBES];
  int probe_count;
  Route routes[MAX_ROUTES];
  int route_count;
  SizeList sizes;

  int probes_done;
  CpuTime started;
};

// Settles the defaults that depend on the job, and reads the lists in the options. Raises
// STATUS_BAD_INPUT for a list that cannot be read, or that asks for more ranks or a device.
bool probe_settings_read(ProbeRun *run);

// The sizes asked for, in whole elements of the pattern and no smaller than `least`. The default
// ones stop at `limit`, but one always remains.
SizeList probes_sizes(const ProbeRun *run, const Pattern *pattern, int least, int64_t limit);
// Raises STATUS_REFUSED unless this much fits beside what the node's other ranks need.
void probes_require_memory(const ProbeRun *run, Footprint needed, const char *what,
                           const char *remedy);

// The `admit` and `drive` of the usual probe, a sweep over message buffers.
void sweep_admit(ProbeRun *run, const Probe *probe);
void sweep_drive(ProbeRun *run, const Probe *probe);
