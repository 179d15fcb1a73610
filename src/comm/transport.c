// Asks MPI and the back end whether they can carry device data, and opens NCCL.
#include "comm/transport.h"

#include "base/threads.h"
#include "comm/comm.h"

#include <stdlib.h>
#include <string.h>

// Each MPI has its own choice of these: the first is Open MPI's and MPICH's, the second Open MPI
// 5's, the others MPICH 4's. Some declare them in mpi.h, but none weakly.
// NOLINTBEGIN(readability-redundant-declaration)
int MPIX_Query_cuda_support(void) __attribute__((weak));
int MPIX_Query_rocm_support(void) __attribute__((weak));
int MPIX_Query_hip_support(void) __attribute__((weak));
int MPIX_Query_ze_support(void) __attribute__((weak)); // Level Zero
// NOLINTEND(readability-redundant-declaration)

static bool says_yes(int (*query)(void)) { return query && query(); }

static bool mpi_claims_support(Vendor vendor) {
  // With this set, Cray MPICH stops in MPI_Init unless its GPU library is linked in.
  if (strstr(comm_library(), "CRAY MPICH")) {
    const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    return enabled && strcmp(enabled, "1") == 0;
  }

  switch (vendor) {
  case VENDOR_NVIDIA: return says_yes(MPIX_Query_cuda_support);
  case VENDOR_INTEL: return says_yes(MPIX_Query_ze_support);
  case VENDOR_AMD: return says_yes(MPIX_Query_rocm_support) || says_yes(MPIX_Query_hip_support);
  default: return false;
  }
}

static void admit_gpu_mpi(const Backend *backend, const Options *options) {
  if (!backend->on_device || options->assume_gpu_aware_mpi) return;

  if (!mpi_claims_support(backend->vendor))
    error_raise(STATUS_REFUSED,
                "this MPI does not say that it takes device buffers; use -transport staged, "
                "or a GPU-aware MPI (Cray MPICH needs MPICH_GPU_SUPPORT_ENABLED=1 and its "
                "GTL library), or add -assume_gpu_aware_mpi if you know that it does");
}

static void admit_nccl(const Backend *backend, int device_sharers) {
  if (!backend->communicator)
    error_raise(STATUS_BAD_INPUT,
                "-transport nccl needs -backend cuda, built with 'make CUDA=1 NCCL=1', or "
                "-backend hip, built with 'make HIP=1 RCCL=1'");
  else if (device_sharers > 1)
    error_raise(STATUS_REFUSED,
                "NCCL needs a GPU for each rank, but %d ranks share one; start fewer ranks on "
                "a node, or use -transport staged or gpu_mpi",
                device_sharers);
}

ASSERT_ALL_HANDLED(TRANSPORT_LIST, TRANSPORT_STAGED, TRANSPORT_GPU_MPI, TRANSPORT_NCCL);

void transport_admit(const Backend *backend, const Options *options, int device_sharers) {
  if (options->transport == TRANSPORT_GPU_MPI) admit_gpu_mpi(backend, options);
  if (options->transport == TRANSPORT_NCCL) admit_nccl(backend, device_sharers);
}

const Communicator *transport_communicator(const Backend *backend, const Options *options) {
  const bool wanted = options->transport == TRANSPORT_NCCL && comm_team()->size > 1;
  return wanted ? backend->communicator : NULL;
}

void transport_open_communicator(const Communicator *communicator) {
  const Group *team = comm_team();
  char id[COMMUNICATOR_ID_BYTES] = {0};

  // NCCL's helper thread inherits this thread's CPUs, which OpenMP may have cut down to one.
  threads_unpin();
  if (team->rank == 0) communicator->make_id(id);
  WAITING_FOR_RANKS(MPI_Bcast(id, sizeof id, MPI_BYTE, 0, team->comm));
  WAITING_FOR_RANKS(communicator->open(id, team->rank, team->size));
  threads_repin();
}
