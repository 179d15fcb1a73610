// What a trial between two nodes is, and who has one with whom in the survey of all links. It sees
// no MPI and no clock, so a test can run the same trials on a model of a network.
#pragma once

#include "base/types.h"

// A node has so many exchanges in the survey, shared among its partners, and in a trial alone.
enum { MOST_PARTNERS = 8, SURVEY_EXCHANGES = 64, RETEST_EXCHANGES = 16 };

// Each member is the worst over the ranks of both nodes.
typedef struct {
  double seconds;  // for one message each way
  int64_t repeats; // so many were timed together
  bool preempted;  // a rank lost its processor to other work
  bool damaged;
} LinkExchange;

// A series of exchanges between two nodes. Both ends record the same.
typedef struct {
  int partner;
  double best; // the seconds of the quickest exchange
  int exchanges;
  int counted;  // of those, in which neither end was preempted
  int late;     // of those counted, beside the quickest
  bool damaged; // a message arrived changed, at either end
} LinkTrial;

typedef LinkExchange Exchange(void *context, int partner);

// `most_exchanges` is at most SURVEY_EXCHANGES.
LinkTrial link_trial_run(Exchange *exchange, void *context, int partner, int most_exchanges);

bool exchange_is_late(double seconds, double best_seconds);

// In each round of the survey every node has another partner, or sits out as its own. The pairs of
// a round take turns, in shifts.
int survey_rounds(int nodes);
int survey_shifts(int nodes);
int survey_exchanges(int nodes); // in each trial
int survey_partner(int nodes, int round, int node);
int survey_shift_of(int shifts, int node, int partner);
