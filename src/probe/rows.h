// The rows of a probes' result: how one is worked out, and how it gets there.
#pragma once

#include "probe/result.h"

// `seconds` holds every rank's samples of `steps` steps, rank after rank.
ProbeRow probe_row_of(const Trial *trial, int64_t steps, const double *seconds,
                      int64_t sample_count);

// Takes over a row of the running probe. It replaces the one at `index`, or follows the last.
void probe_rows_put(ProbeResult *result, int index, ProbeRow row);
void probe_rows_drop_from(ProbeResult *result, int index);
