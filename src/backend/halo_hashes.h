// How a device hashes its halo for the screen for silent errors (base/trace.h). The off-diagonal
// pass runs when the values sent and those received are both in the device's memory, so it takes
// the work along. The hashes stay in a log on the device until the sample has ended.
#pragma once

#include "backend/scalars.h"
#include "base/vector_hash.h"

enum { HALO_SENT, HALO_RECEIVED, HALO_SIDES };
// Enough for the default -ksp_max_it in every variant. Later steps are not hashed.
enum { HALO_LOG_STEPS = 1 << 15 };
// A team of threads hashes one part: so many values of each side.
enum { HALO_PART_VALUES = 2048 };

typedef struct {
  const double *sent, *received;
  int64_t sent_count, received_count;
  double sign;   // see vector_hash_term
  uint64_t *log; // HALO_SIDES hashes for each step; NULL if nothing is to be hashed
  int64_t step;  // of the trace; 0 with live scalars, which count the steps themselves
} HaloHashCall;

static inline int halo_hash_parts(const HaloHashCall *call) {
  if (!call->log) return 0;
  return (int)ceil_div(max64(call->sent_count, call->received_count), HALO_PART_VALUES);
}

// The HALO_SIDES hashes that this exchange's terms are to be added to, or NULL beyond the log's
// end.
KERNEL_FUNCTION uint64_t *halo_hash_totals(const HaloHashCall *call, const Scalars *live) {
  const int64_t step = call->step + (live ? live->advances : 0);
  return step < HALO_LOG_STEPS ? call->log + step * HALO_SIDES : NULL;
}

// The term of one side's value number `index`, which may lie beyond its end.
KERNEL_FUNCTION uint64_t halo_hash_term(const HaloHashCall *call, int side, int64_t index) {
  const double *values = side == HALO_SENT ? call->sent : call->received;
  const int64_t count = side == HALO_SENT ? call->sent_count : call->received_count;
  return index < count ? vector_hash_term(values[index], index, call->sign) : 0;
}
