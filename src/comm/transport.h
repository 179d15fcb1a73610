// Whether the chosen way for device data to travel can work here.
#pragma once

#include "backend/backend.h"

// Raises an error if -transport cannot work, with this many ranks on the device.
void transport_admit(const Backend *backend, const Options *options, int device_sharers);

// The library that carries the team's halos and sums from the device, or NULL if MPI does.
const Communicator *transport_communicator(const Backend *backend, const Options *options);
// Collective over the team.
void transport_open_communicator(const Communicator *communicator);
