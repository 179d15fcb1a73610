// Where the job runs: its back end, devices, cores and threads.
#pragma once

#include "backend/backend.h"
#include "comm/comm.h"

typedef struct {
  char host[128], cpus[512], device[64];
  int threads;
  int copy; // the first rank of the team that this one is in, by its number in the job
} Placement;

typedef struct {
  const Backend *backend;
  DeviceInfo device;
  bool reads_meter; // the lowest rank on its device's energy counter
  int device_sharers, nodes;
  Group on_same_device;    // the ranks that share this one's GPU; just itself on a host
  bool devices_are_shared; // anywhere in the job
  double cache_bytes;      // this rank's share of the last level
  char processor[128];
  Placement own;
  Placement *placements; // by rank; on the job's rank 0 only
} Machine;

// Collective over the job. Sets the thread count and opens the back end. A dry run opens no device.
void machine_open(Machine *machine, const Options *options);
void machine_close(Machine *machine, const Options *options);

// Collective over the job. Sets this rank's thread count, asks each thread where it may run, and
// warns if they get in each other's way. Writes their CPUs to `list`, as in "0-3,8", and returns
// the bytes of last-level cache that fall to this rank.
double cores_claim(const Options *options, char *list, size_t size);
