// Uses the emulated NCCL inside a graph's capture, to show that the emulator refuses a first use.
// Usage: capture_first_use sum|messages first|again
#include "comm/transport.h"
#include "machine/machine.h"

#include <string.h>

static const Backend *backend;
static double *values;

static void sum(void *unused) {
  (void)unused;
  backend->communicator->sum(QUEUE_COMPUTE, values, values + 1, 1);
}

static void exchange(void *unused) {
  (void)unused;
  const Communicator *nccl = backend->communicator;
  const int other = 1 - comm_job()->rank;

  backend->order(QUEUE_HALO, QUEUE_COMPUTE);
  nccl->begin_group();
  nccl->send(values, 1, other);
  nccl->receive(values + 1, 1, other);
  nccl->end_group();
  backend->order(QUEUE_COMPUTE, QUEUE_HALO);
}

int main(int argc, char **argv) {
  static Options options;
  static Machine machine;
  comm_start(&argc, &argv);
  options_parse(&options, 2, (char *[]){"-backend", "cuda"});
  machine_open(&machine, &options);
  backend = machine.backend;
  transport_open_communicator(backend->communicator);
  values = backend->allocate(MEMORY_DEVICE, 2 * sizeof *values);

  void (*use)(void *) = strcmp(argv[1], "sum") == 0 ? sum : exchange;
  if (strcmp(argv[2], "again") == 0) use(NULL);
  backend->graph_destroy(backend->graph_create(use, NULL));

  backend->wait(QUEUE_COMPUTE);
  comm_exit(STATUS_VALID);
}
