// Ranks that should do alike, and what is usual among them. All are collective.
#pragma once

#include "comm/comm.h"
#include "machine/machine.h"

// The same for ranks with the same processor, device and threads, and as many ranks on the device.
uint64_t peers_hardware_key(const Machine *machine);
// The same for the ranks of a team, and for teams whose ranks have the same keys.
uint64_t peers_team_key(uint64_t key);
// A quarter of the group's positive times lie below this one. A median would hide a fault that
// touches half of them.
double peers_fast_time(const Group *group, double time);
