// The CUDA back end or, compiled with WITH_HIP, the HIP one.
#include "backend/gpu/gpu.h"

namespace GPU_NAMESPACE {

static Backend describe() {
  LayoutFor *layout_for = has_sliced_ell ? cuda_layout_for : hip_layout_for;
  Backend table = device_table(GPU_VENDOR, /*on_device=*/true, layout_for);

#ifdef WITH_NCCL
  table.communicator = &nccl_communicator;
#endif
  table.graph_create = graph_create;
  table.graph_launch = graph_launch;
  table.graph_destroy = graph_destroy;
  return table;
}

// cuda_backend or hip_backend, which registry.c looks for.
extern "C" {
Backend GPU(_backend) = describe();
}
const Backend &backend = GPU(_backend);

} // namespace GPU_NAMESPACE
