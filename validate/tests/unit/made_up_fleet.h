// Makes the evidence of a seeded fleet for the judge of speed: unequal nodes, noise, and faults.
#pragma once

#include "base/memory.h"
#include "diagnose/speed_judge.h"

#include <math.h>

typedef enum {
  NOISE_NONE,
  NOISE_NORMAL,    // 2% in each sample
  NOISE_HEAVY,     // the same, and a delay every 50 s, with a heavy tail
  NOISE_LINGERING, // the same, and a drift of 2% that lasts for some ten samples
  NOISE_RECORDED,  // each node goes round a trace, from a random place
} Noise;

// What befalls all nodes together.
typedef enum { EVENT_NONE, EVENT_TURBO_ENDS, EVENT_SLOW_START } CommonEvent;

typedef struct {
  int nodes;
  bool coupled;          // the nodes are the ranks of one run, in a box
  int samples;           // that a healthy node takes
  double sample_seconds; // each
  double scatter;
  Noise noise;
  const double *trace; // times over their median
  int trace_length;
  CommonEvent event;

  // The first `sick` nodes run at `speed` for a `share` of the run, in so many `spells`.
  int sick;
  double speed, share;
  int spells;
} MadeUpFleet;

static inline double uniform(uint64_t *seed) {
  *seed += 0x9e3779b97f4a7c15U;
  return ldexp((double)(mix64(*seed) >> 11) + 0.5, -53);
}

static inline double normal(uint64_t *seed) {
  const double radius = sqrt(-2 * log(uniform(seed)));
  return radius * cos(2 * M_PI * uniform(seed));
}

typedef struct {
  uint64_t seed;
  double drift;
  double delayed; // seconds, so far
  int at;         // in the trace
} NoiseState;

static inline double next_noise(const MadeUpFleet *fleet, NoiseState *state) {
  static const double JITTER = 0.02, DELAYS_PER_SECOND = 0.02, MOST_DELAYED_SHARE = 0.03,
                      LONGEST_DELAY = 10, MEMORY = 0.9;
  if (fleet->noise == NOISE_NONE) return 1;
  if (fleet->noise == NOISE_RECORDED) return fleet->trace[state->at++ % fleet->trace_length];

  double factor = exp(JITTER * normal(&state->seed));
  if (fleet->noise == NOISE_NORMAL) return factor;

  // By Pareto's law: a delay is over 0.05 s, one in 100 is over 0.5 s, and so on. It is bounded by
  // what `screen` calls a stall. So is their sum, since a node that loses a twentieth of its run is
  // to be named.
  if (uniform(&state->seed) < DELAYS_PER_SECOND * fleet->sample_seconds) {
    const double left =
        MOST_DELAYED_SHARE * fleet->samples * fleet->sample_seconds - state->delayed;
    const double delay = fmin(0.05 / sqrt(uniform(&state->seed)), fmin(left, LONGEST_DELAY));
    state->delayed += delay;
    factor += delay / fleet->sample_seconds;
  }
  if (fleet->noise == NOISE_HEAVY) return factor;

  state->drift = MEMORY * state->drift + sqrt(1 - MEMORY * MEMORY) * normal(&state->seed);
  return factor * exp(JITTER * state->drift);
}

// `way` is the share of the run that has passed. Spells are spread evenly, from `phase` on.
static inline double speed_at(const MadeUpFleet *fleet, int node, double way, double phase) {
  double speed = 1;
  if (fleet->event == EVENT_TURBO_ENDS && way >= 0.25) speed = 0.84;
  if (fleet->event == EVENT_SLOW_START && way < 0.15) speed = 0.7;

  const bool in_spell = fmod(way * fleet->spells + phase, 1) < fleet->share;
  if (node < fleet->sick && in_spell) speed *= fleet->speed;
  return speed;
}

// A rank's share of a box, which has fewer neighbours at its faces, and a plane more in some
// places. Returns the seconds that it takes.
static inline double take_share(const MadeUpFleet *fleet, int rank, SpeedEvidence *evidence) {
  enum { EDGE = 20, POINT_BYTES = 150, FACE_BYTES = 50 * EDGE * EDGE, OVERHEAD_BYTES = 75000 };
  // The first axis's faces are strided. A profile of a box of 32^3 puts each of those at 9% of the
  // interior's time, and each of the others at 3.5%.
  static const double FACE_COST[3] = {5.4, 2.1, 2.1};
  static const int FACE_STRETCHES[3] = {EDGE * EDGE, EDGE, 1};

  const int side = (int)ceil(cbrt(fleet->nodes) - 1e-9);
  double points = 1;
  double boundary_cost = 0;

  for (int axis = 0, rest = rank; axis < 3; axis++, rest /= side) {
    const int place = rest % side;
    const int faces = (place > 0) + (place < side - 1);
    points *= place < side / 2 ? EDGE + 1 : EDGE;
    evidence->boundary_bytes += faces * FACE_BYTES;
    evidence->packed_stretches += faces * FACE_STRETCHES[axis];
    boundary_cost += faces * FACE_BYTES * FACE_COST[axis];
  }

  evidence->interior_bytes = POINT_BYTES * points;
  const double cost = evidence->interior_bytes + boundary_cost + OVERHEAD_BYTES;
  return cost / (POINT_BYTES * EDGE * EDGE * EDGE);
}

// The seconds for `work` from the time `now`, in small steps, since a spell may end within a
// sample.
static inline double seconds_for(const MadeUpFleet *fleet, int node, double now, double work,
                                 double phase) {
  const bool speed_changes = node < fleet->sick || fleet->event != EVENT_NONE;
  const int steps = speed_changes ? 16 : 1;
  double seconds = 0;
  for (int step = 0; step < steps; step++)
    seconds += work / steps / speed_at(fleet, node, (now + seconds) / fleet->samples, phase);
  return seconds;
}

static inline SpeedEvidence make_node(const MadeUpFleet *fleet, int node, uint64_t fleet_seed) {
  SpeedEvidence evidence = {
      .hardware = {.ranks = 1, .threads = 1}, .leads_its_node = true, .interior_bytes = 1};
  NoiseState noise = {.seed = mix64(mix64(fleet_seed) + (uint64_t)node)};

  double pace = exp(fleet->scatter * normal(&noise.seed));
  if (fleet->coupled) {
    // A rank whose halo comes late adds its faces after they have left the cache.
    static const double SHARE_LATE = 0.2, LATE_FACTOR = 1.02;
    pace *= take_share(fleet, node, &evidence);
    if (fleet->noise != NOISE_NONE && uniform(&noise.seed) < SHARE_LATE) pace *= LATE_FACTOR;
  }
  noise.drift = normal(&noise.seed);
  noise.at = (int)(uniform(&noise.seed) * fleet->trace_length);
  const double phase = uniform(&noise.seed);

  // A copy samples until its time is up, and the ranks of a coupled run keep step. Time is counted
  // in healthy samples here.
  TimedSample *samples = NULL;
  int64_t count = 0;
  for (double now = 0; now < fleet->samples || count < LEAST_SAMPLES_TO_JUDGE; count++) {
    const double work = pace * next_noise(fleet, &noise);
    const double seconds = fleet->coupled
                               ? work / speed_at(fleet, node, now / fleet->samples, phase)
                               : seconds_for(fleet, node, now, work, phase);
    const double wall = fleet->coupled ? 1 : seconds;

    samples = memory_make_room(samples, count, sizeof *samples);
    samples[count] = (TimedSample){.wall_seconds = wall * fleet->sample_seconds,
                                   .own_seconds = seconds * fleet->sample_seconds};
    now += wall;
  }

  speed_evidence_add_times(&evidence, samples, count);
  memory_release(samples);
  return evidence;
}

static inline SpeedEvidence *make_fleet(const MadeUpFleet *fleet, uint64_t seed) {
  SpeedEvidence *nodes = ALLOCATE(SpeedEvidence, fleet->nodes);
  for (int node = 0; node < fleet->nodes; node++) nodes[node] = make_node(fleet, node, seed);
  return nodes;
}

static inline SubjectKind subjects_of(const MadeUpFleet *fleet) {
  return fleet->coupled ? SUBJECTS_STENCIL_RANKS : SUBJECTS_COPIES;
}
