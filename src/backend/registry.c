// The back ends in this build.
#include "backend/backend.h"
#include "backend/device/device_layout.h"
#include "base/error.h"

// Each is defined only if its back end was linked in.
extern const Backend cpu_backend;
extern const Backend cuda_backend __attribute__((weak));
extern const Backend hip_backend __attribute__((weak));
extern const Backend kokkos_backend __attribute__((weak));

ASSERT_ALL_HANDLED(BACKEND_LIST, BACKEND_CPU, BACKEND_CUDA, BACKEND_HIP, BACKEND_KOKKOS);
static const struct {
  const Backend *backend;
  const char *make_setting;
} known[] = {[BACKEND_CPU] = {&cpu_backend, ""},
             [BACKEND_CUDA] = {&cuda_backend, "CUDA=1"},
             [BACKEND_HIP] = {&hip_backend, "HIP=1"},
             [BACKEND_KOKKOS] = {&kokkos_backend, "KOKKOS=1"}};

bool backend_is_built(BackendKind kind) { return known[kind].backend != NULL; }

const Backend *backend_find(BackendKind kind) {
  if (!backend_is_built(kind))
    error_raise(STATUS_BAD_INPUT,
                "this build has no %s back end; rebuild with 'make %s', or use -backend cpu",
                backend_names[kind], known[kind].make_setting);
  return known[kind].backend;
}

const Backend *backend_find_for_planning(BackendKind kind) {
  const bool is_gpu = kind == BACKEND_CUDA || kind == BACKEND_HIP;
  if (backend_is_built(kind) || !is_gpu) return backend_find(kind);

  // A plan needs no more of a back end than this.
  static Backend gpu = {.on_device = true, .best_overlap = OVERLAP_MULT_FIRST};
  gpu.layout_for = kind == BACKEND_CUDA ? cuda_layout_for : hip_layout_for;
  return &gpu;
}
