// The baseline product, by Kokkos Kernels.
#include "backend/kokkos/kokkos.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

// A handle keeps what the library found out about the matrix from one product to the next.
#if __has_include(<KokkosSparse_spmv_handle.hpp>)
#define HAS_HANDLE 1
#endif

namespace on_kokkos {

enum { KOKKOS_SPMV_VENDOR, KOKKOS_SPMV_NATIVE }; // as -kokkos_spmv lists them
static bool stays_native() { return options->kokkos_spmv == KOKKOS_SPMV_NATIVE; }

// Kokkos Kernels is usually instantiated for int and size_t, and calls a vendor's library for int.
template <typename Offset> class CsrProduct : public LibraryProduct {
  using Crs = KokkosSparse::CrsMatrix<double, LocalIndex, Device, Unmanaged, Offset>;
  using Input = Kokkos::View<const double *, Device, Unmanaged>;
  using Output = Kokkos::View<double *, Device, Unmanaged>;

  Crs matrix;
#ifdef HAS_HANDLE
  KokkosSparse::SPMVHandle<Device, Crs, Input, Output> handle{
      stays_native() ? KokkosSparse::SPMV_NATIVE : KokkosSparse::SPMV_DEFAULT};
#else
  KokkosKernels::Experimental::Controls controls;
#endif

public:
  CsrProduct(const DiagonalFacts &block, void *const *array)
      : matrix("A", block.rows, block.rows, (Offset)block.nonzeros,
               typename Crs::values_type((double *)array[CSR_VALUE], (size_t)block.nonzeros),
               typename Crs::row_map_type((const Offset *)array[CSR_START], (size_t)block.rows + 1),
               typename Crs::index_type((LocalIndex *)array[CSR_COLUMN], (size_t)block.nonzeros)) {
#ifndef HAS_HANDLE
    if (stays_native()) controls.setParameter("algorithm", "native");
#endif
  }

  void multiply(const double *x, double *y) override {
    const Input input(x, (size_t)matrix.numCols());
    const Output output(y, (size_t)matrix.numRows());
#ifdef HAS_HANDLE
    KokkosSparse::spmv(spaces[QUEUE_COMPUTE], &handle, "N", 1.0, matrix, input, 0.0, output);
#else
    KokkosSparse::spmv(controls, "N", 1.0, matrix, input, 0.0, output);
#endif
  }
};

LibraryProduct *library_product_create(const Layout *layout) {
  if (has_wide_starts(layout)) return new CsrProduct<size_t>(layout->facts, layout->array);
  return new CsrProduct<int>(layout->facts, layout->array);
}

// On a device, Kokkos Kernels hands the product to the vendor's library if it can.
const char *remedy_for_varying_product(const LayoutKind *kind) {
  if (kind->for_library && !ON_HOST && !stays_native()) return "add -kokkos_spmv native";
  return nullptr;
}

} // namespace on_kokkos
