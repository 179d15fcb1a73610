// cuSPARSE's generic product, with the rules that its manual sets.
#include "emulator.h"

#include <cusparse.h>

using namespace emulator;

struct EmulatedHandle {
  cudaStream_t stream;
};

struct EmulatedVector {
  int64_t length;
  double *values;
};

struct EmulatedMatrix {
  int64_t rows, columns, nonzeros, entries;
  int64_t height; // of a slice; 1 makes sliced ELLPACK the same as CSR
  const void *start, *column;
  const double *value;
  bool wide;
  void *prepared_in;

  int64_t index(const void *array, int64_t at) const {
    return wide ? ((const int64_t *)array)[at] : ((const int32_t *)array)[at];
  }
};

enum { WORKSPACE_BYTES = 1000 };
static const cusparseStatus_t OK = CUSPARSE_STATUS_SUCCESS;

template <typename T> static cusparseStatus_t create(T **object, T contents) {
  *object = new T(contents);
  return OK;
}

template <typename T> static cusparseStatus_t destroy(T *object) {
  delete object;
  return OK;
}

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) { return create(handle, {}); }
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return destroy(handle); }
cusparseStatus_t cusparseDestroySpMat(cusparseSpMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnVec(cusparseDnVecDescr_t vector) { return destroy(vector); }

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return OK;
}

cusparseStatus_t cusparseCreateSlicedEll(cusparseSpMatDescr_t *matrix, int64_t rows,
                                         int64_t columns, int64_t nonzeros, int64_t entries,
                                         int64_t height, void *start, void *column, void *value,
                                         cusparseIndexType_t start_type,
                                         cusparseIndexType_t column_type, cusparseIndexBase_t,
                                         cudaDataType) {
  const bool wide = start_type == CUSPARSE_INDEX_64I;
  const size_t width = wide ? 8 : 4;
  require(start_type == column_type, "offsets and columns must have the same width");
  require(nonzeros > 0, "the library must not be given an empty matrix");
  require(on_device(start, width * ((rows + height - 1) / height + 1)) &&
              on_device(column, width * entries) && on_device(value, 8 * entries),
          "a matrix's arrays must be whole and on the device");
  count(wide ? "64-bit library matrices" : "32-bit library matrices");
  return create(matrix, {rows, columns, nonzeros, entries, height, start, column, (double *)value,
                         wide, nullptr});
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t *matrix, int64_t rows, int64_t columns,
                                   int64_t nonzeros, void *start, void *column, void *value,
                                   cusparseIndexType_t start_type, cusparseIndexType_t column_type,
                                   cusparseIndexBase_t base, cudaDataType type) {
  return cusparseCreateSlicedEll(matrix, rows, columns, nonzeros, nonzeros, 1, start, column, value,
                                 start_type, column_type, base, type);
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *vector, int64_t length, void *values,
                                     cudaDataType) {
  return create(vector, {length, (double *)values});
}

cusparseStatus_t cusparseDnVecSetValues(cusparseDnVecDescr_t vector, void *values) {
  vector->values = (double *)values;
  return OK;
}

static void check(cusparseSpMatDescr_t matrix, cusparseDnVecDescr_t x, cusparseDnVecDescr_t y,
                  cusparseSpMVAlg_t algorithm) {
  require(x->length == matrix->columns && y->length == matrix->rows, "sizes must agree");
  for (cusparseDnVecDescr_t vector : {x, y})
    require(on_device(vector->values, 8 * vector->length) && (uintptr_t)vector->values % 16 == 0,
            "a vector must be aligned and on the device");
  require((algorithm == CUSPARSE_SPMV_SELL_ALG1) == (matrix->height > 1),
          "the algorithm must suit the format");
}

cusparseStatus_t cusparseSpMV_bufferSize(cusparseHandle_t, cusparseOperation_t, const void *,
                                         cusparseSpMatDescr_t matrix, cusparseDnVecDescr_t x,
                                         const void *, cusparseDnVecDescr_t y, cudaDataType,
                                         cusparseSpMVAlg_t algorithm, size_t *bytes) {
  check(matrix, x, y, algorithm);
  *bytes = WORKSPACE_BYTES;
  return OK;
}

cusparseStatus_t cusparseSpMV_preprocess(cusparseHandle_t, cusparseOperation_t, const void *,
                                         cusparseSpMatDescr_t matrix, cusparseDnVecDescr_t x,
                                         const void *, cusparseDnVecDescr_t y, cudaDataType,
                                         cusparseSpMVAlg_t algorithm, void *workspace) {
  check(matrix, x, y, algorithm);
  count(algorithm == CUSPARSE_SPMV_CSR_ALG2 ? "prepared ALG2" : "prepared ALG1");
  matrix->prepared_in = workspace;
  return OK;
}

static void multiply(const EmulatedMatrix &m, double alpha, const double *x, double beta,
                     double *y) {
  int64_t nonzeros = 0;
  for (int64_t row = 0; row < m.rows; row++) {
    const int64_t slice = row / m.height, end = m.index(m.start, slice + 1);
    double sum = 0;
    for (int64_t k = m.index(m.start, slice) + row % m.height; k < end; k += m.height) {
      const int64_t column = m.index(m.column, k);
      if (column == -1) continue;
      sum += m.value[k] * x[column];
      nonzeros++;
    }
    y[row] = alpha * sum + (beta == 0 ? 0 : beta * y[row]);
  }
  require(nonzeros == m.nonzeros, "a matrix must hold the nonzeros it declares");
  spend_time((const void *)multiply, (double)m.rows);
}

cusparseStatus_t cusparseSpMV(cusparseHandle_t handle, cusparseOperation_t, const void *alpha,
                              cusparseSpMatDescr_t matrix, cusparseDnVecDescr_t x, const void *beta,
                              cusparseDnVecDescr_t y, cudaDataType, cusparseSpMVAlg_t algorithm,
                              void *workspace) {
  check(matrix, x, y, algorithm);
  require(on_device(workspace, WORKSPACE_BYTES) &&
              (!matrix->prepared_in || matrix->prepared_in == workspace),
          "a matrix must keep its own workspace");
  count("library products");
  enqueue(handle->stream, std::bind(multiply, *matrix, *(const double *)alpha, x->values,
                                    *(const double *)beta, y->values));
  return OK;
}
