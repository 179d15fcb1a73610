// Every sample as a test of the hardware: the same inputs must give the same bits. base/trace.h has
// the means.
#pragma once

#include "bench/result.h"

// Collective over the team. Switches the screen on, unless the back end says that its product adds
// in varying order.
void silent_errors_prepare(Result *result, const System *system);
void silent_errors_destroy(Screen *screen, const Backend *backend);

// Around the warm-up and each sample. The trace ends with the answer: a solve's x, or a product's
// y.
void silent_errors_begin_trace(Screen *screen);
void silent_errors_end_trace(Screen *screen, const System *system, double *answer);
// After each of -matmult's products.
void silent_errors_after_product(Screen *screen, const System *system);

// Collective over the team. Fails the run, and names the culprit, if the last sample departed from
// the warm-up.
void silent_errors_examine_sample(Result *result, const Operator *op);

// Collective over the team. Whether the trace shows a fault: then those who departed from it first
// are in `found`, on the team's rank 0. `than` says what was followed.
bool silent_errors_find(Result *result, const Operator *op, double since_seconds, const char *than,
                        Suspects *found);
// Fails the verdict for the first of the result's suspects that computed wrongly.
void silent_errors_fail(Result *result);
