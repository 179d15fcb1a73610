#include "machine/machine.h"

#include "base/memory.h"
#include "base/notes.h"
#include "base/text.h"
#include "base/threads.h"
#include "comm/comm.h"
#include "comm/transport.h"
#include "machine/host.h"
#include "machine/launcher.h"

#include <string.h>
#include <unistd.h>

static void open_backend(Machine *machine, const Options *options) {
  const Backend *backend = machine->backend =
      (options->dry_run ? backend_find_for_planning : backend_find)(options->backend);
  comm_exit_on_error();
  if (options->format != FORMAT_AUTO && !backend->layout_for(options->format, options->tier))
    error_raise(STATUS_BAD_INPUT, "-format %s is not available with -backend %s",
                format_names[options->format], backend_names[options->backend]);
  else if (!options->dry_run) {
    threads_unpin();
    backend->open(options, comm_node()->rank, comm_node()->size, &machine->device);
    threads_repin();
    // A result always names its device, if only by the back end.
    if (backend->on_device && !machine->device.name[0])
      APPEND(machine->device.name, "%s device", backend_names[options->backend]);
  }
  comm_exit_on_error();
}

static void count_device_sharers(Machine *machine) {
  const Group *node = comm_node();
  enum { BYTES = sizeof(DeviceInfo) };
  DeviceInfo *devices = ALLOCATE(DeviceInfo, node->size);
  MPI_Allgather(&machine->device, BYTES, MPI_BYTE, devices, BYTES, MPI_BYTE, node->comm);
  machine->reads_meter = true;
  int first_sharer = node->rank;
  for (int rank = 0; rank < node->size; rank++) {
    const bool shares = strcmp(devices[rank].id, machine->device.id) == 0;
    machine->device_sharers += shares;
    if (shares && rank < first_sharer) first_sharer = rank;
    if (rank < node->rank && devices[rank].meter == machine->device.meter)
      machine->reads_meter = false;
  }
  memory_release(devices);

  // Devices that cannot be told apart are each taken to have one rank.
  machine->on_same_device = comm_split(node, machine->device.id[0] ? first_sharer : node->rank);
  const int most = (int)comm_max(comm_job(), machine->on_same_device.size);
  machine->devices_are_shared = most > 1;
  if (machine->devices_are_shared)
    note_add("up to %d ranks share one GPU; check the launcher's GPU binding if that is not meant",
             most);
}

void machine_open(Machine *machine, const Options *options) {
  *machine = (Machine){0};
  launcher_check();
  comm_exit_on_error();
  launcher_prepare_for_stall();
  if (options->per_node) comm_split_by_node((int)options->ranks_per_copy);
  machine->own.copy = (int)launcher_value_of_first(comm_team(), (uint64_t)comm_job()->rank);
  // Before the back end, which may start threads of its own.
  const double cache_bytes = cores_claim(options, machine->own.cpus, sizeof machine->own.cpus);
  open_backend(machine, options);
  count_device_sharers(machine);
  if (!options->dry_run) transport_admit(machine->backend, options, machine->device_sharers);
  comm_exit_on_error();
  machine->cache_bytes = machine->device.cache_bytes
                             ? machine->device.cache_bytes / machine->device_sharers
                             : cache_bytes;
  machine->nodes = (int)comm_sum_counts(comm_job(), comm_node()->rank == 0);
  host_processor_name(machine->processor, sizeof machine->processor);

  gethostname(machine->own.host, sizeof machine->own.host - 1);
  memcpy(machine->own.device, machine->device.id, sizeof machine->own.device);
  machine->own.threads = thread_count();
  machine->placements = comm_gather(comm_job(), &machine->own, sizeof machine->own);
}

void machine_close(Machine *machine, const Options *options) {
  if (!options->dry_run) machine->backend->close();
  comm_free(&machine->on_same_device);
  memory_release(machine->placements);
}
