// Everything that a run of probes measured. Only the job's rank 0 has the rows.
#pragma once

#include "bench/suspects.h"
#include "machine/cpu_time.h"
#include "probe/probe.h"

// One pattern at one size on one route. Times are in microseconds.
typedef struct {
  const Probe *probe;
  const Pattern *pattern;
  Route route;
  int64_t bytes;
  int64_t iterations; // the steps in a sample

  double *samples;
  int64_t sample_count;      // -repeat, unless the run is interrupted
  double time, best, spread; // their median, their least, and (max - min) / median
  double rank_min, rank_mean, rank_max;
  double *pair_times; // each pair's best sample; NULL unless there are several pairs

  // A rate that does not apply is NaN.
  double mb_per_s, messages_per_s, streaming_messages_per_s, gups;

  // What one sample's time was worked out from: so long, in so many intervals of the clock.
  double timed_seconds;
  int64_t timed_intervals;
} ProbeRow;

// The options of these names, or their defaults for this job.
typedef struct {
  const char *sizes;
  const char *buffers;
  int64_t peers;
} ProbeSettings;

typedef struct {
  double tick, overhead; // seconds, the worst over the ranks
} ClockQuality;

typedef struct {
  int64_t bytes, count;
} MessageSize;

// What the halo probe adds.
typedef struct {
  bool measured;
  int64_t rows, nonzeros;

  // Of one product.
  int64_t messages, message_bytes, max_rank_neighbours;
  MessageSize *sizes; // ascending
  int size_count;

  // The microseconds of one iteration or -matmult product, and where they go.
  double iteration;
  double memory, halo, reductions; // each timed alone
  double waiting;                  // what those leave over; negative where they overlap
  const char *bound;               // names the largest of the four
} HaloProfile;

typedef struct {
  const Options *options;
  const Machine *machine;
  const Plan *plan;
  ProbeSettings settings;
  int ranks;

  ProbeRow *rows; // by probe, then route, then pattern, then ascending size
  int row_count;
  const Probe *running; // for a signal to save; its last rows may still be gaining samples

  ClockQuality clock;
  CpuTime cpu_time;
  HaloProfile halo;

  Verdict verdict;
  Suspects suspects;
  UnjudgedList unjudged;
  bool complete;
} ProbeResult;
