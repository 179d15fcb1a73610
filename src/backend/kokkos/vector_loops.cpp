// The loops around the vector kernels of backend/kernels.h, the packing of the halo, and CG's
// scalar steps.
#include "backend/kokkos/loops.hpp"

namespace on_kokkos {

KERNEL_LIST(KERNEL_BODY_TYPE)

template <typename Body> struct VectorLoop {
  using value_type = Sums<(Body::SUMS > 0 ? Body::SUMS : 1)>; // an array cannot be empty

  Operands given;
  const Scalars *live;

  KOKKOS_FUNCTION void operator()(int64_t i, value_type &totals) const {
    // In the other order, hipcc keeps a coefficient in scratch memory.
    const Operands operands = with_scalars(given, live);
    if (has_stopped(live)) return;

    add_terms(totals.sum, Body::SUMS, Body::at(&operands, i));
  }
};

template <typename Body> static void run_vector_loop(const char *name, const KernelCall *call) {
  const VectorLoop<Body> loop = {call->operands, call->live};
  if constexpr (Body::SUMS > 0)
    run(name, range(call->length), loop, call->sums);
  else
    run_without_sums(name, range(call->length), loop);
}

#define VECTOR_LOOP_CASE(id, ...)                                                                  \
  case KERNEL_##id: run_vector_loop<Body_##id>(#id, call); break;

void run_kernel(const KernelCall *call) {
  switch (call->id) {
    KERNEL_LIST(VECTOR_LOOP_CASE)
  default: break;
  }
  finish_if_on_host();
}

// Copies the values that neighbours need into the buffer that is sent.
struct PackLoop {
  PackCall call;

  KOKKOS_FUNCTION void operator()(int64_t k) const { call.buffer[k] = call.x[call.index[k]]; }
};

void pack(Queue queue, const PackCall *call) {
  Kokkos::parallel_for("pack", range(call->count, queue), PackLoop{*call});
  finish_if_on_host();
}

// A loop of one index, so that the scalars need not leave the device.
struct Advance {
  Scalars *live;
  unsigned steps;

  KOKKOS_FUNCTION void operator()(int64_t) const { scalars_advance(live, steps); }
};

void advance(Scalars *live, unsigned steps) {
  Kokkos::parallel_for("advance", range(1), Advance{live, steps});
  finish_if_on_host();
}

} // namespace on_kokkos
