// How evenly the ranks share a matrix. Every product waits for the fullest.
#pragma once

#include "options/options.h"

typedef struct {
  int64_t ranks; // 0 if the balance is not known
  int64_t empty_ranks;
  int64_t nonzeros; // of all ranks
  int64_t min_rank_nonzeros;
  int64_t max_rank_nonzeros;
} Balance;

// Collective over the team.
Balance balance_of_team(int64_t own_rows, int64_t own_nonzeros);
// Adds one more rank, for a dry run.
void balance_add(Balance *balance, int64_t rows, int64_t nonzeros);
// The fullest rank's nonzeros over the mean.
double balance_ratio(const Balance *balance);

void balance_warn_of_empty(int64_t empty_ranks, int64_t ranks);
// Of empty ranks, and of uneven ones.
void balance_warn(const Balance *balance, const Options *options);
