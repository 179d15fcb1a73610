// What the CUDA, HIP and Kokkos back ends each define, and the Backend that it makes. Include this
// inside the back end's namespace, after for_cxx.h.
#pragma once

extern const Backend &backend;
inline const Options *options;
inline double cache_bytes; // as in DeviceInfo

bool open_device(const Options *given, int node_rank, int node_ranks, DeviceInfo *info);
void close_device();
void *allocate(MemorySpace space, size_t bytes);
void release(MemorySpace space, void *block);
void copy(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes);
void order(Queue later, Queue earlier);
void wait_for(Queue queue);
void pack(Queue queue, const PackCall *call);
void run_kernel(const KernelCall *call);
void advance(Scalars *live, unsigned steps);

extern ProductLoops product_loops; // not const, or hipcc would want it on the device too
// Called for every set of rows that a loop will be run on.
void prepare_listed_loop(const DeviceArrays *arrays);
void prepare_csr_loops(const SplitCsr *csr);

struct LibraryProduct {
  bool reads_y = false;
  virtual ~LibraryProduct() = default;
  virtual void multiply(const double *x, double *y) = 0;
};
LibraryProduct *library_product_create(const Layout *layout);
const char *remedy_for_varying_product(const LayoutKind *kind);

// A back end without a device promises that each call's work is done when it returns.
inline void finish_if_on_host() {
  if (!backend.on_device) wait_for(QUEUE_COMPUTE);
}

struct DeviceMatrix {
  DeviceLayout device;
  LibraryProduct *library; // NULL for halocg's own kernels, and for an empty block
};

inline DiagonalMatrix *diagonal_create(Layout *given) {
  auto *matrix = new DeviceMatrix{device_layout_create(&backend, given, cache_bytes), nullptr};
  const Layout *layout = &matrix->device.layout;
  if (!layout->kind->for_library) {
    prepare_listed_loop(&matrix->device.arrays);
    prepare_csr_loops(&matrix->device.csr);
    prepare_csr_loops(&matrix->device.crowded);
  } else if (layout->facts.nonzeros) {
    matrix->library = library_product_create(layout);
  }
  return reinterpret_cast<DiagonalMatrix *>(matrix);
}

inline void diagonal_destroy(DiagonalMatrix *opaque) {
  auto *matrix = reinterpret_cast<DeviceMatrix *>(opaque);
  delete matrix->library;
  device_layout_destroy(&matrix->device);
  delete matrix;
}

// A library may leave y unwritten for an empty matrix.
inline void multiply_by_library(const DeviceMatrix *matrix, const ProductCall *call) {
  KernelCall clear = {KERNEL_SET, matrix->device.arrays.rows, {}, nullptr, nullptr};
  clear.operands.y = call->output.y;
  if (!matrix->library || matrix->library->reads_y) run_kernel(&clear);
  if (matrix->library) matrix->library->multiply(call->x, call->output.y);
  KernelCall sums = sums_after_product(call, matrix->device.arrays.rows);
  sums.operands.unfinished = matrix->device.unfinished[PASS_LISTED];
  if (call->sums) run_kernel(&sums);
}

inline void multiply(const DiagonalMatrix *opaque, const ProductCall *call) {
  const auto *matrix = reinterpret_cast<const DeviceMatrix *>(opaque);
  if (matrix->device.layout.kind->for_library)
    multiply_by_library(matrix, call);
  else
    device_layout_multiply(&matrix->device, &product_loops, call);
  finish_if_on_host();
}

inline OffDiagonalMatrix *off_diagonal_create(OffDiagonal *given) {
  auto *device = new DeviceOffDiagonal{device_off_diagonal_create(&backend, given)};
  prepare_csr_loops(&device->csr);
  return reinterpret_cast<OffDiagonalMatrix *>(device);
}

inline void off_diagonal_release(OffDiagonalMatrix *opaque) {
  auto *device = reinterpret_cast<DeviceOffDiagonal *>(opaque);
  device_off_diagonal_destroy(device);
  delete device;
}

inline void multiply_add(const OffDiagonalMatrix *opaque, const ProductCall *call) {
  const auto *device = reinterpret_cast<const DeviceOffDiagonal *>(opaque);
  device_off_diagonal_multiply_add(device, &product_loops, call);
  finish_if_on_host();
}

// By name, since CUDA's header for these is a package of its own, and rocprofv3 preloads ROCTx.
inline void profile(bool on) {
  enum { ALL_THREADS = 0 };
  void *cuda = dlsym(RTLD_DEFAULT, on ? "cudaProfilerStart" : "cudaProfilerStop");
  void *roctx = dlsym(RTLD_DEFAULT, on ? "roctxProfilerResume" : "roctxProfilerPause");
  if (backend.vendor == VENDOR_NVIDIA && cuda) reinterpret_cast<int (*)()>(cuda)();
  if (backend.vendor == VENDOR_AMD && roctx)
    reinterpret_cast<int (*)(uint64_t)>(roctx)(ALL_THREADS);
}

inline Backend device_table(Vendor vendor, bool on_device, decltype(Backend::layout_for) layouts) {
  Backend table = {};
  table.on_device = on_device;
  table.best_overlap = on_device ? OVERLAP_MULT_FIRST : OVERLAP_SCATTER_FIRST;
  table.layout_for = layouts;
  table.open = open_device;
  table.close = close_device;
  table.allocate = allocate;
  table.release = release;
  table.copy = copy;
  table.order = order;
  table.wait = wait_for;
  table.diagonal_create = diagonal_create;
  table.diagonal_destroy = diagonal_destroy;
  table.multiply = multiply;
  table.off_diagonal_create = off_diagonal_create;
  table.off_diagonal_destroy = off_diagonal_release;
  table.multiply_add = multiply_add;
  table.pack = pack;
  table.kernel = run_kernel;
  table.hashes_halo = true;
  table.remedy_for_varying_product = remedy_for_varying_product;
  table.vendor = vendor;
  table.advance = advance;
  table.energy_joules = gpu_energy_joules;
  table.profile = profile;
  return table;
}
