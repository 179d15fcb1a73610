// Sums over the team, and the scalar steps that follow them.
//
// Kernels write their local sums to `sums`. Normally the host then reduces them with MPI and
// advances its own scalars: the baseline tier copies the sums from the device, and the tuned tier
// has them written straight to the host.
//
// On one rank, or with NCCL, the tuned tier keeps the scalars on the device instead. They are then
// called *live*, and the host sees them only through reduction_fetch.
#pragma once

#include "backend/backend.h"
#include "comm/comm.h"

typedef struct {
  const Backend *backend;
  Scalars *host, *device; // one and the same if kernels write to the host
  Scalars *live;          // `device`, or NULL
  double *sums;
  const Communicator *communicator; // sums live scalars over the team; NULL on one rank
  bool log_sync;
  int64_t traced; // of the scalars' advances
  bool is_queued; // begun, but the device may not have written the sums yet
  MPI_Request request;
} Reduction;

void reduction_create(Reduction *reduction, const Backend *backend, const Options *options);
void reduction_destroy(Reduction *reduction);
void reduction_reset(Reduction *reduction, const Scalars *initial);
void reduction_fetch(Reduction *reduction);

// Reduces `count` sums from slot `first` on, then takes the STEP_ steps given.
void reduction_run(Reduction *reduction, int first, int count, unsigned steps);

// The same for the sums up to the curvature, in two halves with other work between.
void reduction_begin(Reduction *reduction);
void reduction_start(Reduction *reduction); // may come early, once that work is queued
bool reduction_poll(Reduction *reduction);  // returns whether it is still under way
void reduction_end(Reduction *reduction, unsigned steps);

// Under -log_sync, charges the wait for slower ranks to an event of its own.
void log_sync_barrier(const Backend *backend, bool log_sync);
