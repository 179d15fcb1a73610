// The lists in the probe options, read and checked.
#pragma once

#include "diagnose/probe/probe.h"

enum { MAX_PROBES = 32, MAX_SIZES = 1024, MAX_ROUTES = 7, MAX_MESSAGE_BYTES = 1 << 30 };

typedef struct {
  int count;
  int bytes[MAX_SIZES]; // ascending
} SizeList;

static inline int largest_size(const SizeList *sizes) { return sizes->bytes[sizes->count - 1]; }

typedef struct {
  const Probe *probes[MAX_PROBES];
  int probe_count;
  SizeList sizes;
  Route routes[MAX_ROUTES];
  int route_count;
} ProbeSettings;

// Puts the defaults that depend on the job into the plan. Raises STATUS_BAD_INPUT and returns false
// for a list that cannot be read, or that asks for more ranks or a device.
bool probe_settings_read(ProbeSettings *settings, Plan *plan);
