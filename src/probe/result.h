// Everything that a run of probes measured. Only the job's rank 0 has the rows.
#pragma once

#include "bench/suspects.h"
#include "machine/cpu_time.h"
#include "probe/probe.h"

// One pattern at one size on one route. Times are in microseconds; a rate that does not apply is
// NaN.
typedef struct {
  const Probe *probe;
  const Pattern *pattern;
  Route route;
  int64_t bytes, iterations;
  double *samples;
  int64_t sample_count;      // -repeat, unless the run is interrupted
  double time, best, spread; // their median, their least, and (max - min) / median
  double rank_min, rank_mean, rank_max;
  double mb_per_s, messages_per_s, streaming_messages_per_s, gups;
  double *pair_times;   // each pair's best sample; NULL unless there are several pairs
  double timed_seconds; // what one sample's time was worked out from
  int64_t timed_intervals;
} ProbeRow;

typedef struct {
  double tick, overhead; // seconds, the worst over the ranks
} ClockQuality;

typedef struct {
  int64_t bytes, count;
} MessageSize;

// What the halo probe adds. Times are in microseconds, for one iteration or -matmult product.
typedef struct {
  bool measured;
  int64_t rows, nonzeros;
  int64_t messages, message_bytes, max_rank_neighbours;
  MessageSize *sizes; // ascending
  int size_count;
  double iteration, memory, halo, reductions;
  double waiting;    // what those parts, each timed alone, leave over; negative where they overlap
  const char *bound; // names the largest part
} HaloProfile;

typedef struct {
  const Options *options;
  const Machine *machine;
  const Plan *plan;
  int ranks;
  ClockQuality clock;
  ProbeRow *rows; // by probe, then route, then pattern, then ascending size
  int row_count;
  const Probe *running; // for a signal to save; its last rows may still be gaining samples
  CpuTime cpu_time;
  HaloProfile halo;
  Verdict verdict;
  Suspects suspects;
  bool complete;
} ProbeResult;
