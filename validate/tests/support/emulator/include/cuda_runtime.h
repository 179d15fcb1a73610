// As much of the CUDA runtime as halocg uses, emulated on the host for the tests. CONTRIBUTING.md
// says what it checks; emulator.h lists its settings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static // blocks run one after another

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorNoKernelImageForDevice
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
enum { cudaStreamNonBlocking, cudaEventDisableTiming, cudaGraphInstantiateFlagUseNodePriority };
enum cudaDataType { CUDA_R_64F };

using cudaStream_t = struct EmulatedStream *;
using cudaEvent_t = struct EmulatedEvent *;
using cudaGraph_t = struct EmulatedGraph *;
using cudaGraphExec_t = cudaGraph_t;
struct cudaFuncAttributes {};
struct cudaDeviceProp {
  char name[256];
  int l2CacheSize, integrated, major, minor;
  char gcnArchName[256]; // HIP's
};

const char *cudaGetErrorString(cudaError_t error);
inline cudaError_t cudaGetLastError() { return cudaSuccess; } // a bad launch ends the program
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetPCIBusId(char *id, int length, int device);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel);

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
cudaError_t cudaMalloc(void **block, size_t bytes);
cudaError_t cudaMallocHost(void **block, size_t bytes);
cudaError_t cudaFree(void *block);
cudaError_t cudaFreeHost(void *block);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

struct EmulatedIndex {
  unsigned x;
};
extern EmulatedIndex threadIdx, blockIdx, gridDim;
void __syncthreads();
double __shfl_down_sync(unsigned mask, double value, int distance, int width);
unsigned long long __shfl_down_sync(unsigned mask, unsigned long long value, int distance,
                                    int width);
// Fibers never run at the same time.
inline void atomicAdd(unsigned long long *total, unsigned long long term) { *total += term; }
template <typename T> T __ldcs(const T *pointer) { return *pointer; }

namespace emulator {
void launch(const void *kernel, int blocks, int threads, cudaStream_t stream,
            std::function<void()> thread);
void refuse_host_pointers(const void *argument, size_t bytes);

template <typename T> void check_argument(T argument) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);
  refuse_host_pointers(&argument, sizeof argument);
#endif
}

template <typename... Parameters, typename... Arguments>
void launch_with(void (*kernel)(Parameters...), int blocks, int threads, cudaStream_t stream,
                 Arguments... arguments) {
  (check_argument(arguments), ...);
  launch((const void *)kernel, blocks, threads, stream, [=] { kernel(arguments...); });
}
} // namespace emulator
#define LAUNCH_KERNEL(...) emulator::launch_with(__VA_ARGS__)
