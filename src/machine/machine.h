// Where the job runs: its back end, devices, cores and threads.
#pragma once

#include "backend/backend.h"
#include "comm/comm.h"

// Where one rank runs.
typedef struct {
  char host[128];
  char cpus[512]; // as in "0-3,8"
  char device[64];
  int threads;
  int node; // the first rank of its node, by its number in the job
  int copy; // the first rank of the team that this one is in, by its number in the job
} Placement;

typedef struct {
  const Backend *backend;
  DeviceInfo device;
  bool reads_meter;        // the lowest rank on its device's energy counter
  int device_sharers;      // the node's ranks whose device has the same id as this one's
  Group on_same_device;    // the ranks that share this one's GPU; just itself on a host
  bool devices_are_shared; // anywhere in the job

  int nodes;
  double cache_bytes; // this rank's share of the last level
  char processor[128];

  Placement own;
  Placement *placements; // by rank; on the job's rank 0 only
} Machine;

// Collective over the job. Sets the thread count and opens the back end. A dry run opens no device.
void machine_open(Machine *machine, const Options *options);
void machine_close(Machine *machine, const Options *options);
