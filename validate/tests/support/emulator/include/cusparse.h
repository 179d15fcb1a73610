// The part of cuSPARSE that halocg calls; sparse.cpp implements it.
#pragma once

#include <cuda_runtime.h>

#define CUSPARSE_VERSION 12600

enum cusparseStatus_t {
  CUSPARSE_STATUS_SUCCESS,
  CUSPARSE_STATUS_ALLOC_FAILED,
  CUSPARSE_STATUS_INTERNAL_ERROR
};
enum cusparseOperation_t { CUSPARSE_OPERATION_NON_TRANSPOSE };
enum cusparseIndexType_t { CUSPARSE_INDEX_32I, CUSPARSE_INDEX_64I };
enum cusparseIndexBase_t { CUSPARSE_INDEX_BASE_ZERO };
enum cusparseSpMVAlg_t { CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2, CUSPARSE_SPMV_SELL_ALG1 };
using cusparseHandle_t = struct EmulatedHandle *;
using cusparseSpMatDescr_t = struct EmulatedMatrix *;
using cusparseDnVecDescr_t = struct EmulatedVector *;

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle);
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle);
cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream);
cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t *matrix, int64_t rows, int64_t columns,
                                   int64_t nonzeros, void *start, void *column, void *value,
                                   cusparseIndexType_t start_type, cusparseIndexType_t column_type,
                                   cusparseIndexBase_t base, cudaDataType type);
cusparseStatus_t cusparseCreateSlicedEll(cusparseSpMatDescr_t *matrix, int64_t rows,
                                         int64_t columns, int64_t nonzeros, int64_t entries,
                                         int64_t height, void *start, void *column, void *value,
                                         cusparseIndexType_t start_type,
                                         cusparseIndexType_t column_type, cusparseIndexBase_t base,
                                         cudaDataType type);
cusparseStatus_t cusparseDestroySpMat(cusparseSpMatDescr_t matrix);
cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *vector, int64_t length, void *values,
                                     cudaDataType type);
cusparseStatus_t cusparseDnVecSetValues(cusparseDnVecDescr_t vector, void *values);
cusparseStatus_t cusparseDestroyDnVec(cusparseDnVecDescr_t vector);

template <typename Last>
using EmulatedStage = cusparseStatus_t(cusparseHandle_t, cusparseOperation_t, const void *alpha,
                                       cusparseSpMatDescr_t, cusparseDnVecDescr_t x,
                                       const void *beta, cusparseDnVecDescr_t y, cudaDataType,
                                       cusparseSpMVAlg_t, Last);
EmulatedStage<size_t *> cusparseSpMV_bufferSize;
EmulatedStage<void *> cusparseSpMV_preprocess, cusparseSpMV;
