// Whether what a run is about to allocate fits the memory that this job was given.
#pragma once

#include "machine/machine.h"

// Bytes of one rank.
typedef struct {
  double host;
  double device;     // 0 without one
  double given_back; // beyond `host`: no longer resident, but still mapped
} Footprint;

// What is free at one moment, in bytes.
typedef struct {
  const Machine *machine;
  double node;
  double cgroup;        // under the job's limit on this node
  double commit;        // what the node's kernel will still map
  double address_space; // under this rank's ulimit
  bool shared;          // host and device draw on one memory
} MemoryRoom;

// Call it before MPI starts its threads, or one may map a heap after the room has been measured.
void memory_prepare_for_ulimit(void);

MemoryRoom memory_room(const Machine *machine, const Options *options);

// Collective over the node. Raises STATUS_REFUSED unless this much fits the room beside what the
// node's other ranks need. The message names `what` needs it, and ends with the remedy.
void memory_admit(MemoryRoom room, Footprint needed, const char *what, const char *remedy);

// The memory that each rank has; infinite where a dry run cannot know.
typedef struct {
  Footprint bytes;
  bool shared; // host and device draw on one memory, whose size both figures give
} RankMemory;

// Collective over the job. Goes by the options, or else by the machine. `idle` is what this rank
// already took when the room was measured.
RankMemory memory_of_rank(MemoryRoom room, double idle, const Options *options);

// The share of its memory that a rank would take, on the host or the device, whichever is fuller.
double memory_share(RankMemory memory, Footprint needed);
