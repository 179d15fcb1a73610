// The lists of choices that a port may add to. Those that define the problem and the solve are in
// choices.h, which is frozen.
#pragma once

#define BACKEND_LIST(X)                                                                            \
  X(BACKEND_CPU, "cpu") X(BACKEND_CUDA, "cuda") X(BACKEND_HIP, "hip") X(BACKEND_KOKKOS, "kokkos")

#define TRANSPORT_LIST(X)                                                                          \
  X(TRANSPORT_STAGED, "staged") X(TRANSPORT_GPU_MPI, "gpu_mpi") X(TRANSPORT_NCCL, "nccl")

#define OVERLAP_LIST(X)                                                                            \
  X(OVERLAP_SCATTER_FIRST, "scatter_first")                                                        \
  X(OVERLAP_MULT_FIRST, "mult_first") X(OVERLAP_OFF, "off")

// A back end refuses a layout for which its table has no kernel.
#define FORMAT_LIST(X)                                                                             \
  X(FORMAT_AUTO, "auto")                                                                           \
  X(FORMAT_CSR, "csr")                                                                             \
  X(FORMAT_OFFSETS, "offsets")                                                                     \
  X(FORMAT_SYMMETRIC, "symmetric")                                                                 \
  X(FORMAT_SELL, "sell")                                                                           \
  X(FORMAT_CUSPARSE_SELL, "cusparse_sell")                                                         \
  X(FORMAT_TILES, "tiles")                                                                         \
  X(FORMAT_BLOCKS, "blocks")                                                                       \
  X(FORMAT_SYMMETRIC_BLOCKS, "symmetric_blocks")
