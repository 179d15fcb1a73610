// The halo exchange, in three phases so that the diagonal product can run between any two.
#pragma once

#include "backend/backend.h"
#include "comm/halo_plan.h"

typedef struct Halo Halo;

// Collective over the team. Takes over the plan.
Halo *halo_create(const Backend *backend, const Options *options, HaloPlan *plan);
void halo_destroy(Halo *halo);
const HaloPlan *halo_plan(const Halo *halo);

// Packs x, or what `direction` is about to make of it.
void halo_post(Halo *halo, const double *x, const KernelCall *direction);
// Sends. With a device and MPI, the host first waits here for the pack.
void halo_start(Halo *halo);
// Lets MPI move the messages. Returns whether any is still under way.
bool halo_poll(Halo *halo);
// Makes the ghosts ready for work on the compute queue.
void halo_finish(Halo *halo);
// The ghosts of the last exchange, in the back end's memory.
const double *halo_ghosts(const Halo *halo);

// For the screen for silent errors, if the back end hashes the halo itself. The first tells the
// off-diagonal pass what to hash, after each exchange. The second brings the hashes of a whole
// sample into the trace.
HaloHashCall halo_hash_call(const Halo *halo, const Scalars *live);
void halo_trace_hashes(const Halo *halo);
