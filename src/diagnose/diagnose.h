// What follows the samples: the search for suspects, and for why a figure is low.
//
// Evidence is gathered over MPI in fleet.c and links.c. It is judged in speed_judge.c and
// link_judge.c, which see neither MPI nor a clock.
#pragma once

#include "bench/benchmark.h"

// Both are collective over the job.
void diagnose_samples(Benchmark *benchmark);
// Once the system is taken down. Leaves all the suspects and copies on rank 0.
void diagnose_job(Result *result);

// Collective over the team.
OverlapTimes overlap_measure(System *system);
// Has a window for each sample, up to MOST_WINDOWS.
Timeline timeline_of(const Result *result);

// Collective over the job. Names the ranks, or under -per_node the copies, that are slower than
// their like, and lists those that could not be compared.
void fleet_judge(Result *result);

// Collective over the job. Fails a copy that computed other bits than most like ones.
void copies_vote(Result *result, const Operator *op);
// This rank's team so far.
Copy copy_of(const Result *result);
// Collective over the copies' first ranks; the others give NULL. Lists every copy on rank 0, and
// fails the run if any failed.
void copies_gather(Result *result, const Group *first_ranks);
// On rank 0, once it has all the suspects.
void copies_count(Result *result);
