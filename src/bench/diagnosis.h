// The part of a result that diagnose/ writes, once the samples are taken.
#pragma once

#include "bench/suspects.h"

// Median seconds of one product's parts, each alone and both together.
typedef struct {
  double compute, halo, both;
  double hidden; // (compute + halo - both) / halo; NaN if there is no halo
} OverlapTimes;

enum { MOST_WINDOWS = 64 };

// The FOM in equal windows of wall time.
typedef struct {
  int windows;
  double window_seconds;
  float fom[MOST_WINDOWS];
} Timeline;

typedef struct {
  char host[sizeof((Placement){0}.host)];
  char processor[sizeof((Machine){0}.processor)];
  char device[sizeof((DeviceInfo){0}.name)]; // empty on a host
  int first_rank, ranks;
  int threads;         // of its first rank
  double memory_bytes; // of its node

  double median_seconds, fom;
  bool valid, slow;
  Timeline timeline;
} Copy;

typedef struct {
  OverlapTimes overlap;
  bool waited_for_slow; // this rank, for another of its team

  // The rest is on the job's rank 0.
  double scatter, limit; // see FleetVerdict
  UnjudgedList unjudged;

  // Under -per_node.
  Copy *copies;
  int copy_count;
  int fit_copies, suspect_copies; // the others were not judged
  double copy_spread;             // of the FOMs: (max - min) / mean
} Diagnosis;
