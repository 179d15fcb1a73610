// Every sample as a test of the hardware: the same inputs must give the same bits.
#pragma once

#include "bench/result.h"

// False, with a warning, for a product that is known to add in varying order.
bool silent_errors_can_screen(const Result *result);
// Ends the trace of a solve with x, or that of a product with y.
void silent_errors_mark_answer(const System *system, Trace *trace, double *answer);
// Collective over the team. Whether the trace shows a fault: then those who departed from it first
// are in `found`, on the team's rank 0. `than` says what was followed.
bool silent_errors_find(Result *result, double since_seconds, const char *than, Suspects *found);
// Fails the verdict for the first of the result's suspects that computed wrongly.
void silent_errors_fail(Result *result);
