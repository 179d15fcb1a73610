// The baseline product, by Kokkos Kernels.
#include "backend/kokkos/shared.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

// A handle keeps what the library found out about the matrix from one product to the next. Older
// releases have none.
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

  // Views of the layout's arrays; nothing is copied.
  static Crs view_of(const Layout *layout) {
    const LocalIndex rows = layout->facts.rows;
    const size_t nonzeros = (size_t)layout->facts.nonzeros;
    void *const *array = layout->array;

    const typename Crs::values_type values((double *)array[CSR_VALUE], nonzeros);
    const typename Crs::row_map_type starts((const Offset *)array[CSR_START], (size_t)rows + 1);
    const typename Crs::index_type columns((LocalIndex *)array[CSR_COLUMN], nonzeros);
    return Crs("A", rows, rows, (Offset)nonzeros, values, starts, columns);
  }

  Crs matrix;
#ifdef HAS_HANDLE
  KokkosSparse::SPMVHandle<Device, Crs, Input, Output> handle{
      stays_native() ? KokkosSparse::SPMV_NATIVE : KokkosSparse::SPMV_DEFAULT};
#else
  KokkosKernels::Experimental::Controls controls;
#endif

public:
  explicit CsrProduct(const Layout *layout) : matrix(view_of(layout)) {
#ifndef HAS_HANDLE
    if (stays_native()) controls.setParameter("algorithm", "native");
#endif
  }

  void multiply(const double *x, double *y) override {
    const Input input(x, (size_t)matrix.numCols());
    const Output output(y, (size_t)matrix.numRows());

    // y = 1 A x + 0 y, where "N" says that A is not transposed.
#ifdef HAS_HANDLE
    KokkosSparse::spmv(spaces[QUEUE_COMPUTE], &handle, "N", 1.0, matrix, input, 0.0, output);
#else
    KokkosSparse::spmv(controls, "N", 1.0, matrix, input, 0.0, output);
#endif
  }
};

LibraryProduct *library_product_create(const Layout *layout) {
  if (has_wide_starts(layout)) return new CsrProduct<size_t>(layout);
  return new CsrProduct<int>(layout);
}

// On a device, Kokkos Kernels hands the product to the vendor's library if it can.
const char *remedy_for_varying_product(const LayoutKind *kind) {
  if (kind->for_library && !ON_HOST && !stays_native()) return "add -kokkos_spmv native";
  return nullptr;
}

} // namespace on_kokkos
