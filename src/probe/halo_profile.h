// Where the time of an iteration goes, from a solve and from its communication timed alone.
#pragma once

#include "bench/result.h"
#include "comm/halo_plan.h"
#include "probe/result.h"

// Collective over the job, but only its rank 0 gets the whole profile. `solved` has logged a whole
// solve. The two times are the microseconds of one call.
HaloProfile halo_profile_of(const Result *solved, const HaloPlan *halo, double exchange_time,
                            double reduction_time);
