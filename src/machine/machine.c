// Opens the back end, and finds out what the ranks of a node share.
#include "machine/machine.h"

#include "base/memory.h"
#include "base/notes.h"
#include "base/text.h"
#include "base/threads.h"
#include "comm/comm.h"
#include "comm/transport.h"
#include "machine/cores.h"
#include "machine/host.h"
#include "machine/launcher.h"

#include <string.h>
#include <unistd.h>

static void open_device(Machine *machine, const Options *options) {
  // Any threads that the device's runtime starts must not inherit the main thread's one core.
  threads_unpin();
  machine->backend->open(options, comm_node()->rank, comm_node()->size, &machine->device);
  threads_repin();

  // A result always names its device, if only by the back end.
  if (machine->backend->on_device && !machine->device.name[0])
    APPEND(machine->device.name, "%s device", backend_names[options->backend]);
}

static void open_backend(Machine *machine, const Options *options) {
  if (options->dry_run)
    machine->backend = backend_find_for_planning(options->backend);
  else
    machine->backend = backend_find(options->backend);
  comm_exit_on_error();

  const bool has_layout = options->format == FORMAT_AUTO ||
                          machine->backend->layout_for(options->format, options->tier);
  if (!has_layout)
    error_raise(STATUS_BAD_INPUT, "-format %s is not available with -backend %s",
                format_names[options->format], backend_names[options->backend]);
  else if (!options->dry_run)
    open_device(machine, options);
  comm_exit_on_error();
}

static void find_device_sharers(Machine *machine) {
  const Group *node = comm_node();
  const DeviceInfo *own = &machine->device;
  DeviceInfo *devices = ALLOCATE(DeviceInfo, node->size);
  MPI_Allgather(own, sizeof *own, MPI_BYTE, devices, sizeof *own, MPI_BYTE, node->comm);

  int first_sharer = node->rank;
  for (int rank = 0; rank < node->size; rank++) {
    if (strcmp(devices[rank].id, own->id) != 0) continue;

    machine->device_sharers++;
    if (rank < first_sharer) first_sharer = rank;
  }

  machine->reads_meter = true;
  for (int rank = 0; rank < node->rank; rank++)
    if (devices[rank].meter == own->meter) machine->reads_meter = false;
  memory_release(devices);

  // Devices that cannot be told apart are each taken to have one rank.
  machine->on_same_device = comm_split(node, own->id[0] ? first_sharer : node->rank);
  const int most = (int)comm_max(comm_job(), machine->on_same_device.size);
  machine->devices_are_shared = most > 1;
  if (machine->devices_are_shared)
    note_add("up to %d ranks share one GPU; check the launcher's GPU binding if that is not meant",
             most);
}

static void gather_placements(Machine *machine) {
  Placement *own = &machine->own;
  gethostname(own->host, sizeof own->host - 1);
  memcpy(own->device, machine->device.id, sizeof own->device);
  own->threads = thread_count();
  machine->placements = comm_gather(comm_job(), own, sizeof *own);
}

void machine_open(Machine *machine, const Options *options) {
  *machine = (Machine){0};
  launcher_check();
  comm_exit_on_error();
  launcher_prepare_for_stall();

  if (options->per_node) comm_split_by_node((int)options->ranks_per_copy);
  machine->own.node = (int)launcher_value_of_first(comm_node(), (uint64_t)comm_job()->rank);
  machine->own.copy = (int)launcher_value_of_first(comm_team(), (uint64_t)comm_job()->rank);

  // Before the back end, which may start threads of its own.
  machine->cache_bytes = cores_claim(options, machine->own.cpus, sizeof machine->own.cpus);

  open_backend(machine, options);
  find_device_sharers(machine);
  if (!options->dry_run) transport_admit(machine->backend, options, machine->device_sharers);
  comm_exit_on_error();
  if (machine->device.cache_bytes)
    machine->cache_bytes = machine->device.cache_bytes / machine->device_sharers;

  machine->nodes = (int)comm_sum_counts(comm_job(), comm_node()->rank == 0);
  host_processor_name(machine->processor, sizeof machine->processor);
  gather_placements(machine);
}

void machine_close(Machine *machine, const Options *options) {
  if (!options->dry_run) machine->backend->close();
  comm_free(&machine->on_same_device);
  memory_release(machine->placements);
}
