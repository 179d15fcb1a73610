// What the CUDA, HIP and Kokkos back ends each define, and the Backend that it makes. Include this
// inside the back end's namespace, after for_cxx.h.
#pragma once

// ---- What each back end defines ----

extern const Backend &backend;

// open_device sets these.
inline const Options *options;
inline double cache_bytes; // as in DeviceInfo

// backend.h describes these.
bool open_device(const Options *given, int node_rank, int node_ranks, DeviceInfo *info);
void close_device();
void *allocate(MemorySpace space, size_t bytes);
void release(MemorySpace space, void *allocation);
void copy(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes);
void order(Queue later, Queue earlier);
void wait_for(Queue queue);
void pack(Queue queue, const PackCall *call);
void run_kernel(const KernelCall *call);
void advance(Scalars *live, unsigned steps);

extern ProductLoops product_loops; // not const, or hipcc would want it on the device too

// Called during set-up for every matrix that a loop will run on, since no iteration may allocate.
void prepare_listed_loop(const DeviceArrays *arrays);
void prepare_csr_loops(const SplitCsr *csr);

// y = A x by a vendor's library, for one matrix.
struct LibraryProduct {
  bool reads_y = false; // so y must be cleared first, or a NaN in it would stay

  virtual ~LibraryProduct() = default;
  virtual void multiply(const double *x, double *y) = 0;
};
LibraryProduct *library_product_create(const Layout *layout);
const char *remedy_for_varying_product(const LayoutKind *kind);

// ---- What they share ----

// A back end without a device promises that each call's work is done when it returns.
inline void finish_if_on_host() {
  if (!backend.on_device) wait_for(QUEUE_COMPUTE);
}

struct DeviceMatrix {
  DeviceLayout device;
  LibraryProduct *library; // NULL for halocg's own kernels, and for a matrix with no entries
};

inline DiagonalMatrix *diagonal_create(Layout *given) {
  auto *matrix = new DeviceMatrix{device_layout_create(&backend, given, cache_bytes), nullptr};
  const Layout *layout = &matrix->device.layout;

  if (!layout->kind->for_library) {
    prepare_listed_loop(&matrix->device.arrays);
    prepare_csr_loops(&matrix->device.csr);
    prepare_csr_loops(&matrix->device.crowded);
  } else if (layout->facts.nonzeros > 0) {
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

inline void clear_vector(double *y, int64_t length) {
  KernelCall clear = {};
  clear.id = KERNEL_SET;
  clear.length = length;
  clear.operands.y = y;
  run_kernel(&clear);
}

inline void multiply_by_library(const DeviceMatrix *matrix, const ProductCall *call) {
  const LocalIndex rows = matrix->device.arrays.rows;
  LibraryProduct *library = matrix->library;

  // A library is not given an empty matrix, for which it might leave y unwritten.
  if (!library || library->reads_y) clear_vector(call->output.y, rows);
  if (library) library->multiply(call->x, call->output.y);

  if (call->sums) {
    KernelCall sums = sums_after_product(call, rows);
    sums.operands.unfinished = matrix->device.unfinished[PASS_LISTED];
    run_kernel(&sums);
  }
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

inline void off_diagonal_destroy(OffDiagonalMatrix *opaque) {
  auto *device = reinterpret_cast<DeviceOffDiagonal *>(opaque);
  device_off_diagonal_destroy(device);
  delete device;
}

inline void multiply_add(const OffDiagonalMatrix *opaque, const ProductCall *call) {
  const auto *device = reinterpret_cast<const DeviceOffDiagonal *>(opaque);
  device_off_diagonal_multiply_add(device, product_loops.csr, call);
  finish_if_on_host();
}

// The profilers' switches are looked up by name: CUDA's header for them is a package of its own,
// and rocprofv3 preloads ROCTx.
inline void profile(bool on) {
  if (backend.vendor == VENDOR_NVIDIA) {
    void *symbol = dlsym(RTLD_DEFAULT, on ? "cudaProfilerStart" : "cudaProfilerStop");
    const auto switch_profiler = reinterpret_cast<int (*)()>(symbol);
    if (switch_profiler) switch_profiler();
  }

  if (backend.vendor == VENDOR_AMD) {
    enum { ALL_THREADS = 0 };
    void *symbol = dlsym(RTLD_DEFAULT, on ? "roctxProfilerResume" : "roctxProfilerPause");
    const auto switch_profiler = reinterpret_cast<int (*)(uint64_t)>(symbol);
    if (switch_profiler) switch_profiler(ALL_THREADS);
  }
}

using LayoutFor = const LayoutKind *(Format format, Tier tier);

inline Backend device_table(Vendor vendor, bool on_device, LayoutFor *layout_for) {
  Backend table = {};
  table.vendor = vendor;
  table.on_device = on_device;
  table.best_overlap = on_device ? OVERLAP_MULT_FIRST : OVERLAP_SCATTER_FIRST;
  table.hashes_halo = true;
  table.layout_for = layout_for;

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
  table.remedy_for_varying_product = remedy_for_varying_product;

  table.off_diagonal_create = off_diagonal_create;
  table.off_diagonal_destroy = off_diagonal_destroy;
  table.multiply_add = multiply_add;

  table.pack = pack;
  table.kernel = run_kernel;
  table.advance = advance;

  table.energy_joules = gpu_energy_joules;
  table.profile = profile;
  return table;
}
