// Counts the ranks' shares, and warns of bad ones.
#include "matrix/balance.h"

#include "base/notes.h"
#include "comm/comm.h"

#include <inttypes.h>
#include <math.h>

// As shares of the mean. METIS aims at 1.03. Beyond these, a fifth of the ranks' time is spent
// waiting, or some rank is idle for most of it.
static const double TOO_FULL = 1.25;
static const double TOO_EMPTY = 0.5;

Balance balance_of_team(int64_t own_rows, int64_t own_nonzeros) {
  const Group *team = comm_team();
  Balance balance = {.ranks = team->size};
  balance.empty_ranks = comm_sum_counts(team, own_rows == 0);
  balance.nonzeros = comm_sum_counts(team, own_nonzeros);
  balance.min_rank_nonzeros = (int64_t)comm_min(team, (double)own_nonzeros);
  balance.max_rank_nonzeros = (int64_t)comm_max(team, (double)own_nonzeros);
  return balance;
}

void balance_add(Balance *balance, int64_t rows, int64_t nonzeros) {
  if (balance->ranks == 0) balance->min_rank_nonzeros = nonzeros;

  balance->ranks++;
  if (rows == 0) balance->empty_ranks++;
  balance->nonzeros += nonzeros;
  balance->min_rank_nonzeros = min64(balance->min_rank_nonzeros, nonzeros);
  balance->max_rank_nonzeros = max64(balance->max_rank_nonzeros, nonzeros);
}

// Never 0, so that it can divide.
static double mean_of(const Balance *balance) {
  return fmax((double)balance->nonzeros, 1) / (double)balance->ranks;
}

double balance_ratio(const Balance *balance) {
  return (double)balance->max_rank_nonzeros / mean_of(balance);
}

void balance_warn_of_empty(int64_t empty_ranks, int64_t ranks) {
  if (empty_ranks > 0)
    note_add("%" PRId64 " of the %" PRId64 " ranks %s no rows; use fewer ranks", empty_ranks, ranks,
             empty_ranks == 1 ? "has" : "have");
}

void balance_warn(const Balance *balance, const Options *options) {
  if (balance->empty_ranks > 0) {
    balance_warn_of_empty(balance->empty_ranks, balance->ranks);
    return;
  }

  const double least = (double)balance->min_rank_nonzeros / mean_of(balance);
  if (balance_ratio(balance) <= TOO_FULL && least >= TOO_EMPTY) return;

  const char *remedy = options->partition == PARTITION_METIS
                           ? "METIS cannot split a long row, or even out few; try fewer ranks"
                           : "-partition metis balances them";
  note_add("the ranks' nonzeros are out of balance, from %.2f to %.2f times the mean, and all wait "
           "for the fullest; %s",
           least, balance_ratio(balance), remedy);
}
