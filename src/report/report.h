// Sends a finished or interrupted run to every place that the options name. Call these on one rank,
// unless they say otherwise.
#pragma once

#include "bench/result.h"
#include "probe/result.h"

// Raises an error now, before any work, if a file could not or must not be written later.
void report_check_destinations(const Options *options);
// Collective over the job, as work begins. Sets an earlier result aside, which would otherwise pass
// for this run's if that were killed before it wrote its own.
void report_make_way(const Options *options);

// On every rank, between samples: see partial_results.h.
void report_so_far(const Result *current);
// Collective over the job, once it is set up. A run of copies or of several nodes marks its result
// as incomplete from the start.
void report_begin(const Result *result);

// At the end. These raise STATUS_INVALID if the run failed.
void report_result(const Result *result);
void report_probes(const ProbeResult *result);

// For interrupt_arm, with a Result and a ProbeResult. The first may be called on any rank.
bool report_interrupted(void *context);
bool report_probes_interrupted(void *context);
