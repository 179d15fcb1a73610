// The product by cuSPARSE or hipSPARSE, through their generic interface.
#include "backend/gpu/gpu.h"

// The two libraries under one spelling: SPARSE(SpMV) is cusparseSpMV or hipsparseSpMV.
#ifdef WITH_HIP
#include <hipsparse/hipsparse.h>
#define SPARSE(name) hipsparse##name
#define SPARSE_CONSTANT(name) HIPSPARSE_##name
#define SPARSE_LIBRARY "hipSPARSE"
#define REAL_64 HIP_R_64F
#define HAS_PREPROCESS 1
#define HAS_SLICED_ELL 0
// rocSPARSE's adaptive product adds (beta - 1) y to a long row's y, which keeps a NaN at beta = 0.
#define LONGEST_OVERWRITTEN_ROW 1024
#else
#include <cusparse.h>
#define SPARSE(name) cusparse##name
#define SPARSE_CONSTANT(name) CUSPARSE_##name
#define SPARSE_LIBRARY "cuSPARSE"
#define REAL_64 CUDA_R_64F
#define HAS_PREPROCESS (CUDART_VERSION >= 12040)
#define HAS_SLICED_ELL (CUSPARSE_VERSION >= 12100)
#define LONGEST_OVERWRITTEN_ROW INT64_MAX
#endif

#define SPARSE_CHECK(call)                                                                         \
  do {                                                                                             \
    const SPARSE(Status_t) status = (call);                                                        \
    if (status != SPARSE_CONSTANT(STATUS_SUCCESS))                                                 \
      error_abort(STATUS_REFUSED, SPARSE_LIBRARY " failed at %s:%d with status %d%s", __FILE__,    \
                  __LINE__, (int)status, remedy_for(status));                                      \
  } while (0)

namespace GPU_NAMESPACE {

static const char *remedy_for(SPARSE(Status_t) status) {
  if (status == SPARSE_CONSTANT(STATUS_ALLOC_FAILED)) return " (out of memory; use a smaller size)";
  if (status == SPARSE_CONSTANT(STATUS_INTERNAL_ERROR))
    return " (internal error; if a rank has about 2^31 nonzeros or more, use more ranks or a "
           "newer " SPARSE_LIBRARY ")";
  return "";
}

const bool has_sliced_ell = HAS_SLICED_ELL;

static bool is_csr(const Layout *layout) { return layout->kind->format == FORMAT_CSR; }

class SparseProduct : public LibraryProduct {
  SPARSE(Handle_t) handle;
  SPARSE(SpMatDescr_t) matrix;
  SPARSE(DnVecDescr_t) input;
  SPARSE(DnVecDescr_t) output;
  SPARSE(SpMVAlg_t) algorithm;
  void *workspace; // holds what preprocessing found, so it belongs to this matrix alone

  // One stage of y = alpha A x + beta y: sizing the workspace, preprocessing, or the product. They
  // take the same arguments but for the last.
  template <typename Stage, typename Last> void run_stage(Stage stage, Last last) {
    const double alpha = 1;
    const double beta = 0;
    SPARSE_CHECK(stage(handle, SPARSE_CONSTANT(OPERATION_NON_TRANSPOSE), &alpha, matrix, input,
                       &beta, output, REAL_64, algorithm, last));
  }

  void describe_matrix(const Layout *layout) {
    const int64_t rows = layout->facts.rows;
    const int64_t nonzeros = layout->facts.nonzeros;
    void *start = layout->array[CSR_START];
    void *column = layout->array[CSR_COLUMN];
    void *value = layout->array[CSR_VALUE];
    const auto index_type =
        has_wide_starts(layout) ? SPARSE_CONSTANT(INDEX_64I) : SPARSE_CONSTANT(INDEX_32I);

#if HAS_SLICED_ELL
    if (!is_csr(layout)) {
      const int64_t with_padding = layout->before[layout->chunks].array[CSR_VALUE];
      algorithm = CUSPARSE_SPMV_SELL_ALG1;
      SPARSE_CHECK(cusparseCreateSlicedEll(&matrix, rows, rows, nonzeros, with_padding,
                                           SLICED_ELL_HEIGHT, start, column, value, index_type,
                                           index_type, CUSPARSE_INDEX_BASE_ZERO, REAL_64));
      return;
    }
#endif

    algorithm =
        options->repeatable_spmv ? SPARSE_CONSTANT(SPMV_CSR_ALG2) : SPARSE_CONSTANT(SPMV_CSR_ALG1);
    SPARSE_CHECK(SPARSE(CreateCsr)(&matrix, rows, rows, nonzeros, start, column, value, index_type,
                                   index_type, SPARSE_CONSTANT(INDEX_BASE_ZERO), REAL_64));
  }

public:
  explicit SparseProduct(const Layout *layout) {
    reads_y = layout->facts.longest_row > LONGEST_OVERWRITTEN_ROW;

    SPARSE_CHECK(SPARSE(Create)(&handle));
    SPARSE_CHECK(SPARSE(SetStream)(handle, streams[QUEUE_COMPUTE]));
    describe_matrix(layout);

    // Preparing needs vectors, though not the ones that are multiplied later.
    const int64_t rows = layout->facts.rows;
    void *x = allocate(MEMORY_DEVICE, sizeof(double) * (size_t)rows);
    void *y = allocate(MEMORY_DEVICE, sizeof(double) * (size_t)rows);
    SPARSE_CHECK(SPARSE(CreateDnVec)(&input, rows, x, REAL_64));
    SPARSE_CHECK(SPARSE(CreateDnVec)(&output, rows, y, REAL_64));

    size_t workspace_bytes = 0;
    run_stage(SPARSE(SpMV_bufferSize), &workspace_bytes);
    workspace = allocate(MEMORY_DEVICE, workspace_bytes);
#if HAS_PREPROCESS
    if (is_csr(layout)) run_stage(SPARSE(SpMV_preprocess), workspace);
#endif

    release(MEMORY_DEVICE, x);
    release(MEMORY_DEVICE, y);
  }

  ~SparseProduct() override {
    release(MEMORY_DEVICE, workspace);
    SPARSE_CHECK(SPARSE(DestroyDnVec)(input));
    SPARSE_CHECK(SPARSE(DestroyDnVec)(output));
    SPARSE_CHECK(SPARSE(DestroySpMat)(matrix));
    SPARSE_CHECK(SPARSE(Destroy)(handle));
  }

  void multiply(const double *x, double *y) override {
    SPARSE_CHECK(SPARSE(DnVecSetValues)(input, const_cast<double *>(x)));
    SPARSE_CHECK(SPARSE(DnVecSetValues)(output, y));
    run_stage(SPARSE(SpMV), workspace);
  }
};

LibraryProduct *library_product_create(const Layout *layout) { return new SparseProduct(layout); }

// Of the libraries' algorithms, only CSR_ALG1 may add in varying order.
const char *remedy_for_varying_product(const LayoutKind *kind) {
  const bool is_library_csr = kind->for_library && kind->format == FORMAT_CSR;
  if (is_library_csr && !options->repeatable_spmv) return "add -repeatable_spmv";
  return nullptr;
}

} // namespace GPU_NAMESPACE
