// The rules of a trial, and the timetable of the survey.
#include "diagnose/link_trial.h"

#include <math.h>

// On a slow network a trial ends sooner, once its exchanges would have filled this time at their
// best.
enum { LEAST_EXCHANGES = 3 };
static const double TRIAL_SECONDS = 0.02;

// An exchange is late if it takes so many times the best, and more than a timer's interrupt.
static const double LATE_FACTOR = 2;
static const double LATE_SECONDS = 50e-6;

// A tapered network carries only a part of all its nodes' traffic. With one pair in eight at work,
// some trial of nearly every node finds its route free.
enum { MOST_SHIFTS = 8 };
// So few nodes hardly fill a switch's links to the others.
enum { NODES_IN_ONE_SHIFT = 8 };

bool exchange_is_late(double seconds, double best_seconds) {
  return seconds > LATE_FACTOR * best_seconds + LATE_SECONDS;
}

LinkTrial link_trial_run(Exchange *exchange, void *context, int partner, int most_exchanges) {
  LinkTrial trial = {.partner = partner, .best = INFINITY};
  double counted_seconds[SURVEY_EXCHANGES];

  while (trial.exchanges < most_exchanges) {
    const LinkExchange latest = exchange(context, partner);
    trial.exchanges++;
    trial.best = fmin(trial.best, latest.seconds);
    if (latest.damaged) trial.damaged = true;
    if (!latest.preempted) counted_seconds[trial.counted++] = latest.seconds;

    const double filled = trial.best * (double)latest.repeats * trial.exchanges;
    if (trial.exchanges >= LEAST_EXCHANGES && filled > TRIAL_SECONDS) break;
  }

  for (int i = 0; i < trial.counted; i++)
    if (exchange_is_late(counted_seconds[i], trial.best)) trial.late++;
  return trial;
}

int survey_rounds(int nodes) { return (int)min64(nodes, MOST_PARTNERS); }

int survey_shifts(int nodes) {
  return (int)min64(ceil_div(nodes, NODES_IN_ONE_SHIFT), MOST_SHIFTS);
}

int survey_exchanges(int nodes) {
  const int partners = (int)min64(nodes - 1, MOST_PARTNERS);
  return SURVEY_EXCHANGES / (int)max64(partners, 1);
}

// In a round, the places of every two partners add up to the same, around the job.
int survey_partner(int nodes, int round, int node) {
  const int sum = (int)even_split(nodes, survey_rounds(nodes), round);
  return (sum + nodes - node) % nodes;
}

// By lot. A fat tree routes by the remainder of the destination's number, so every eighth pair
// would meet on the same cable in every round.
int survey_shift_of(int shifts, int node, int partner) {
  const uint64_t lower = (uint64_t)min64(node, partner);
  const uint64_t higher = (uint64_t)max64(node, partner);
  return (int)(mix64(mix64(lower) + higher) % (uint64_t)shifts);
}
