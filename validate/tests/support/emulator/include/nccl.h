// The part of NCCL that halocg calls; nccl.cpp implements it.
#pragma once

#include <cuda_runtime.h>

enum ncclResult_t { ncclSuccess };
enum ncclDataType_t { ncclDouble };
enum ncclRedOp_t { ncclSum };
using ncclComm_t = struct EmulatedCommunicator *;
struct ncclUniqueId {
  char internal[128];
};

inline const char *ncclGetErrorString(ncclResult_t) { return "no error"; }
ncclResult_t ncclGetVersion(int *version);
ncclResult_t ncclGetUniqueId(ncclUniqueId *id);
ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank);
ncclResult_t ncclCommDestroy(ncclComm_t comm);
ncclResult_t ncclGroupStart();
ncclResult_t ncclGroupEnd();
ncclResult_t ncclSend(const void *values, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclRecv(void *values, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream);
ncclResult_t ncclAllReduce(const void *values, void *totals, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream);
