// The judge of links: from trials between pairs of nodes to the nodes whose own link is bad. It
// sees no MPI and no clock. It asks for more trials through a function, so a test can hand it any
// network.
#pragma once

#include "diagnose/link_trial.h"

// One node's trials in the survey, while other pairs had theirs.
typedef struct {
  LinkTrial trials[MOST_PARTNERS];
  int count;
} LinkEvidence;

// Runs a trial between two nodes while the rest of the network is quiet.
typedef LinkTrial Retest(void *context, int node, int partner);

typedef enum {
  LINK_FIT,
  LINK_SLOW,
  LINK_LATE,
  LINK_CORRUPTS,         // it is what the damaged trials have in common
  LINK_CORRUPTS_OR_PEER, // a single trial was damaged, so either end may be at fault
  // These were not judged, or not wholly.
  LINK_NO_OTHER_PAIR, // to compare its bandwidth with
  LINK_TOO_BUSY,      // to tell late messages from a late process
  LINK_FEW_EXCHANGES, // to tell whether its late ones are chance
  LINK_NOT_RETESTED,  // too many others looked worse
} LinkStanding;

typedef struct {
  LinkStanding standing;
  double figure; // LINK_SLOW: how many times as long it takes. LINK_LATE: the share that are late
  int peer;      // the other end, where the two cannot be told apart; else -1
} LinkVerdict;

typedef struct {
  const LinkEvidence *nodes;
  int count;          // two or more
  double slow_factor; // how many times as long as a good pair a slow link takes
  Retest *retest;
  void *context;
} LinkSurvey;

// Writes a verdict for each node.
void judge_links(const LinkSurvey *survey, LinkVerdict *verdicts);
