// What the judge of speed knows of one *subject*: a copy under -per_node, or else a rank. A
// subject's *pace* is the seconds that it takes for one sample. Nothing here sees MPI or a clock.
#pragma once

#include "base/types.h"

enum { PACE_WINDOWS = 64 };
// Slowness counts as a spell if it fills this share of the run.
#define SPELL_SHARE 0.06
// In a large fleet some sample is always disturbed, so a *blip* of this length is forgiven.
#define BLIP_SECONDS 0.25
// Yardsticks are the fast quartile of the subjects. A median would hide what befalls half of a
// fleet.
#define FAST_QUARTILE 0.25

// Subjects are alike if all of this agrees, apart from the memory.
typedef struct {
  uint64_t model; // a fingerprint of the processor and the device
  int ranks;      // on its node
  int threads;
  int device_sharers;
  int64_t rows; // of the whole problem
  double memory_bytes;
} Hardware;

typedef struct {
  Hardware hardware;
  bool leads_its_node; // one subject of each node does
  bool failed;         // its validation, so its times mean nothing

  // What it moves in a sample: for its diagonal block and vectors, and for its off-diagonal block.
  double interior_bytes, boundary_bytes;
  double packed_stretches; // of consecutive rows, in a sample's halos

  int64_t samples;
  double run_seconds; // on the wall
  double own_seconds; // of its own work, in all the samples

  // Its paces, with one blip forgiven.
  float mean;
  float tail;                 // it was at least this slow for SPELL_SHARE of the run
  float window[PACE_WINDOWS]; // in equal parts of the run
} SpeedEvidence;

typedef struct {
  double wall_seconds; // from the end of the sample before
  double own_seconds;
} TimedSample;

// Fills in the times. Changes the samples.
void speed_evidence_add_times(SpeedEvidence *evidence, TimedSample *samples, int64_t count);
