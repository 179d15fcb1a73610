// The loop of the tuned tier. On a CPU it is simply
//
//   while (!has_stopped(solver)) iterate(solver);
//
// A device would idle each time the host looked. So where the scalars live on the device, the host
// queues a batch of iterations between looks, and those queued after the solve has stopped do
// nothing.
#pragma once

#include "solver/state.h"

typedef void SolverStep(Solver *solver);

// Collective over the team.
Batches batches_create(const Operator *op, const Reduction *reduction, const Options *options);
void batches_destroy(Batches *batches, const Backend *backend);

// `resume` is called when the scalars say REASON_PAUSED. It is NULL for a method that never pauses.
void iterate_until_stopped(Solver *solver, SolverStep *iterate, SolverStep *resume);
