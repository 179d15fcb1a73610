// Hands the judge of speed many made-up fleets, and prints as JSON how it did.
// Usage: fleets COUNT NODES COUPLED SAMPLES SCATTER NOISE EVENT SICK SPEED SHARE SPELLS SECONDS
// [TRACE...] made_up_fleet.h explains them.
#include "../made_up_fleet.h"

#include "base/fingerprint.h"
#include "machine/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SETTINGS = 12 };

static MadeUpFleet fleet_of(const double *numbers, int count) {
  return (MadeUpFleet){.nodes = (int)numbers[1],
                       .coupled = numbers[2] != 0,
                       .samples = (int)numbers[3],
                       .scatter = numbers[4],
                       .noise = (Noise)numbers[5],
                       .event = (CommonEvent)numbers[6],
                       .sick = (int)numbers[7],
                       .speed = numbers[8],
                       .share = numbers[9],
                       .spells = (int)numbers[10],
                       .sample_seconds = numbers[11],
                       .trace = numbers + SETTINGS,
                       .trace_length = count - SETTINGS};
}

typedef struct {
  int right;  // fleets in which the sick were named, and nobody else
  int passed; // nobody was named
  int warned; // of the machine as a whole
  double longest_seconds;
} Tally;

static void judge_one(const MadeUpFleet *fleet, uint64_t seed, Tally *tally) {
  SpeedEvidence *nodes = make_fleet(fleet, seed);
  SpeedVerdict *verdicts = ALLOCATE(SpeedVerdict, fleet->nodes);

  const clock_t started = clock();
  const FleetVerdict all = judge_speed(subjects_of(fleet), nodes, fleet->nodes, verdicts);
  const double seconds = (double)(clock() - started) / CLOCKS_PER_SEC;

  bool right = true;
  bool passed = true;
  for (int node = 0; node < fleet->nodes; node++) {
    if (verdicts[node].standing != (node < fleet->sick ? SPEED_SLOW : SPEED_FIT)) right = false;
    if (verdicts[node].standing != SPEED_FIT) passed = false;
  }

  tally->right += right;
  tally->passed += passed;
  tally->warned += all.machine.slowdown > 0;
  tally->longest_seconds = fmax(tally->longest_seconds, seconds);
  RELEASE(nodes, verdicts);
}

int main(int argc, char **argv) {
  if (argc <= SETTINGS) return EXIT_FAILURE;
  double *numbers = ALLOCATE(double, argc - 1);
  for (int i = 1; i < argc; i++) numbers[i - 1] = strtod(argv[i], NULL);

  const int fleets = (int)numbers[0];
  const MadeUpFleet fleet = fleet_of(numbers, argc - 1);
  Tally tally = {0};

  // Each case has its own seeds, so that one unlucky node does not show in all of them.
  const uint64_t first_seed = fingerprint_add(0, numbers + 1, (SETTINGS - 1) * sizeof *numbers);
  for (int i = 0; i < fleets; i++) judge_one(&fleet, first_seed + (uint64_t)i, &tally);

  printf("{\"fleets\": %d, \"right\": %d, \"passed\": %d, \"warned\": %d, \"longest_seconds\": %g, "
         "\"peak_bytes\": %g}\n",
         fleets, tally.right, tally.passed, tally.warned, tally.longest_seconds,
         host_peak_resident_bytes());
  memory_release(numbers);
  return EXIT_SUCCESS;
}
