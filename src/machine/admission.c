// Holds the memory that a run needs against each limit that the system sets.
#include "machine/admission.h"

#include "base/memory.h"
#include "comm/comm.h"
#include "machine/cgroup.h"
#include "machine/host.h"

// Mapped beyond the arrays: the heap's gaps, MPI's buffers, and room to align an allocation.
static const double MAPPED_BY_A_RANK = 12e6;
static const double MAPPED_BY_A_THREAD = 3e6;

void memory_prepare_for_ulimit(void) {
  if (isfinite(host_address_space_available())) memory_share_one_heap();
}

MemoryRoom memory_room(const Machine *machine, const Options *options) {
  const double spare = MAPPED_BY_A_RANK + MAPPED_BY_A_THREAD * machine->own.threads;
  const bool has_one_memory = machine->device.shares_host_memory || options->shared_memory;
  return (MemoryRoom){.machine = machine,
                      .node = host_memory_available(),
                      .cgroup = cgroup_memory_available(),
                      .commit = fmax(host_commit_available() - spare * comm_node()->size, 0),
                      .address_space = fmax(host_address_space_available() - spare, 0),
                      .shared = machine->backend->on_device && has_one_memory};
}

void memory_admit(MemoryRoom room, Footprint needed, const char *what, const char *remedy) {
  const Machine *machine = room.machine;
  const double both = needed.host + needed.device;
  const double on_host = room.shared ? both : needed.host;
  const double on_device = room.shared ? both : needed.device;
  const double mapped = needed.host + needed.given_back;

  const double on_node = comm_sum(comm_node(), on_host);
  const double mapped_on_node = comm_sum(comm_node(), mapped);
  const struct {
    const char *where;
    double needed;
    double available;
  } limits[] = {{"the node", on_node, room.node},
                {"the job's cgroup", on_node, room.cgroup},
                {"the kernel's commit limit", mapped_on_node, room.commit},
                {"a rank under its ulimit", mapped, room.address_space},
                {"the device", on_device * machine->device_sharers, machine->device.memory_free}};

  for (int i = 0; i < COUNT_OF(limits); i++)
    if (limits[i].needed > limits[i].available)
      error_raise(STATUS_REFUSED,
                  "not enough memory: %s needs %.3g GB but %s on %s has %.3g GB free; %s", what,
                  limits[i].needed / GB, limits[i].where, machine->own.host,
                  limits[i].available / GB, remedy);
}

static double host_bytes_of_rank(MemoryRoom room, double idle, const Options *options) {
  const bool on_device = room.machine->backend->on_device;
  if (options->rank_memory && !on_device) return options->rank_memory * GB;
  if (options->rank_host_memory) return options->rank_host_memory * GB;

  // The host that runs a dry run says nothing about one that has devices.
  if (on_device && options->dry_run) return INFINITY;

  const int ranks = comm_node()->size;
  const double may_map = fmin(room.address_space, room.commit / ranks);
  return fmin(host_memory_total() / ranks, idle + may_map);
}

static double device_bytes_of_rank(const Machine *machine, const Options *options) {
  if (options->rank_memory && machine->backend->on_device) return options->rank_memory * GB;
  if (!machine->device.memory_total) return INFINITY;
  return machine->device.memory_total / machine->device_sharers;
}

RankMemory memory_of_rank(MemoryRoom room, double idle, const Options *options) {
  double host = host_bytes_of_rank(room, idle, options);
  double device = device_bytes_of_rank(room.machine, options);
  if (room.shared) {
    host = fmin(host, device);
    device = host;
  }

  RankMemory least = {.shared = room.shared};
  least.bytes.host = comm_min(comm_job(), host);
  least.bytes.device = comm_min(comm_job(), device);
  return least;
}

double memory_share(RankMemory memory, Footprint needed) {
  if (memory.shared) return (needed.host + needed.device) / memory.bytes.host;
  return fmax(needed.host / memory.bytes.host, needed.device / memory.bytes.device);
}
