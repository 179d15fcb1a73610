// The part of a result that diagnose/ writes, once the samples are taken.
#pragma once

#include "machine/machine.h"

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
  int first_rank, ranks;
  double median_seconds, fom;
  bool valid, slow;
  Timeline timeline;
} Copy;

typedef struct {
  OverlapTimes overlap;
  bool waited_for_slow; // this rank, for another of its team

  // Under -per_node, on the job's rank 0.
  Copy *copies;
  int copy_count;
  double copy_spread; // of the FOMs: (max - min) / mean
} Diagnosis;
