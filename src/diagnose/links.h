// Gathers evidence on the links between nodes, for link_judge.h. On one node its ranks stand in for
// nodes, and nobody is judged. All of these are collective over the job.
#pragma once

#include "bench/suspects.h"
#include "diagnose/link_judge.h"

enum { LINK_BYTES = 512 << 10 };

// A node may have several network cards, so several of its ranks take part, each in a *lane*.
typedef struct {
  const Machine *machine;
  int bytes;
  int64_t repeats; // of the messages in one timed exchange

  Group end;  // the ranks of this node
  Group lane; // the same rank of every node, in the order of the nodes
  bool takes_part;
  int ends;  // how many nodes there are
  int place; // this one's among them

  char *out, *in;
  double own_best; // this rank's quickest exchange, to tell which lane is the slow one
} LinkTest;

LinkTest links_open(const Machine *machine, int bytes, int64_t repeats);
void links_close(LinkTest *test);

// This node's trials with rotating partners. All pairs have theirs at once, unless they go
// `in_shifts`.
LinkEvidence links_survey(LinkTest *test, bool in_shifts);

// Surveys and judges. On the job's rank 0 it adds the suspects, and those that it could not judge.
// Returns on every rank whether a message was damaged.
bool links_screen(LinkTest *test, Suspects *suspects, UnjudgedList *unjudged);
