// The product's kernels: one for the listed layouts, and one for CSR. A thread's own work is in
// device/row_sums.h. Thread blocks are many and short, which lets the halo's kernels in between.
//
// A kernel's SUMS is SUM_COUNT for one-sweep CG. Otherwise it is 1, for p.Ap or for no sum at all.
#include "backend/gpu/gpu.h"

namespace GPU_NAMESPACE {

// How many thread blocks a multiprocessor must be able to hold. Left to aim at full occupancy, the
// compiler saves registers by using each load before it issues the next, which undoes the batches.
constexpr int RESIDENT_THREAD_BLOCKS = 4;

// With all of CG's sums, the CSR kernel needs more registers still.
template <int SUMS>
constexpr int CSR_RESIDENT_THREAD_BLOCKS =
    SUMS > 1 ? RESIDENT_THREAD_BLOCKS - 1 : RESIDENT_THREAD_BLOCKS;

// What every kernel here is given beside its matrix.
struct Sweep {
  const double *x;
  RowOutput output;
  const Scalars *live;
  double *partial_sums; // SUMS for each thread block; NULL if none is wanted
};

// Sums are kept by the thread block's place among the rows, so that the order in which thread
// blocks run changes no bit.
template <int SUMS>
KERNEL_FUNCTION void store_sums(const Sweep &sweep, LocalIndex thread_block, const double *sums) {
  if (!sweep.partial_sums) return;
  thread_block_sums<SUMS>(sums, sweep.partial_sums + (int64_t)thread_block * SUMS);
}

DEVICE_LAYOUT_LIST(LAYOUT_ROW_TYPE)

// y = A x in a listed layout, with a thread for each row.
template <typename Row, int SUMS>
static __global__ void __launch_bounds__(THREADS, RESIDENT_THREAD_BLOCKS)
    row_loop(DeviceArrays matrix, Sweep sweep) {
  const LocalIndex thread_block = thread_block_in_turn(&matrix, (LocalIndex)blockIdx.x);
  if (has_stopped(sweep.live)) return;

  const LocalIndex thread = thread_block * THREADS + (LocalIndex)threadIdx.x;
  double sums[SUMS] = {};
  if (thread < matrix.rows) {
    const Terms row_terms = Row::template at<SUMS>(&matrix, thread, sweep.x, sweep.output);
    add_terms(sums, SUMS, row_terms);
  }

  store_sums<SUMS>(sweep, thread_block, sums);
}

// A thread block hashes one part of the halo. Atomic sums of integers repeat exactly.
KERNEL_FUNCTION void hash_halo_part(const HaloHashCall &halo, const Scalars *live, int part) {
  uint64_t *totals = halo_hash_totals(&halo, live);
  if (!totals) return;

  constexpr int VALUES_PER_THREAD = HALO_PART_VALUES / THREADS;
  const int64_t first = (int64_t)part * HALO_PART_VALUES + threadIdx.x;

  UNROLLED
  for (int side = 0; side < HALO_SIDES; side++) {
    uint64_t own = 0;
    FOR_BATCH(j, VALUES_PER_THREAD) own += halo_hash_term(&halo, side, first + j * THREADS);

    const unsigned long long of_group = group_sum<unsigned long long>(own, GROUP_THREADS);
    if (threadIdx.x % GROUP_THREADS == 0) atomicAdd((unsigned long long *)&totals[side], of_group);
  }
}

// y = A x or y += A x in CSR, with LANES threads for each row.
//
// A row's entries cannot be loaded until its start has been. So a thread block takes its rows in
// several rounds, and finds where each row lies during the round before. Threads beyond the last
// row repeat it and store nothing, since all must take part in group_sum.
//
// The thread blocks after the first `row_thread_blocks` hash the halo, which saves a launch.
template <int LANES, int SUMS>
static __global__ void __launch_bounds__(THREADS, CSR_RESIDENT_THREAD_BLOCKS<SUMS>)
    csr_loop(DeviceCsr csr, int row_thread_blocks, int rounds, Sweep sweep, HaloHashCall halo) {
  if (has_stopped(sweep.live)) return;
  if ((int)blockIdx.x >= row_thread_blocks) {
    hash_halo_part(halo, sweep.live, (int)blockIdx.x - row_thread_blocks);
    return;
  }

  constexpr int ROWS_PER_ROUND = THREADS / LANES;
  const int lane = (int)(threadIdx.x % LANES);
  const LocalIndex last = csr.stored_rows - 1;
  LocalIndex stored = (LocalIndex)(blockIdx.x * rounds * ROWS_PER_ROUND + threadIdx.x / LANES);

  double sums[SUMS] = {};
  if (last < 0) { // an empty matrix still has sums, of zero
    store_sums<SUMS>(sweep, 0, sums);
    return;
  }

  CsrRow next = csr_row(&csr, stored < last ? stored : last);
  NOT_UNROLLED
  for (int rounds_left = rounds; rounds_left != 0; rounds_left--) {
    const CsrRow row = next;
    const bool has_next = rounds_left > 1 && stored + ROWS_PER_ROUND < last;
    next = csr_row(&csr, has_next ? stored + ROWS_PER_ROUND : last);

    const bool stores = lane == 0 && stored <= last;
    const RowInput input = load_row(&sweep.output, SUMS, row.row, stores, sweep.x);
    const double lane_sum = csr_lane_sum(&csr, row, lane, LANES, sweep.x);
    const double row_sum = group_sum(lane_sum, LANES);
    if (stores) add_terms(sums, SUMS, finish_row(&sweep.output, SUMS, row.row, input, row_sum));

    stored += ROWS_PER_ROUND;
  }

  store_sums<SUMS>(sweep, (LocalIndex)blockIdx.x, sums);
}

// Reserves the place for the thread blocks' sums, so call it once for each launch.
static Sweep begin_sweep(const ProductCall *call, int thread_blocks) {
  Sweep sweep = {};
  sweep.x = call->x;
  sweep.output = call->output;
  sweep.live = call->live;

  const int sums = output_sums(&call->output);
  if (sums > 0)
    sweep.partial_sums = sums_begin(call->sums, sums, thread_blocks, call->output.add, call->live);
  return sweep;
}

template <typename Row>
static void launch_row_loop(const DeviceArrays &matrix, const ProductCall *call) {
  const int thread_blocks = thread_blocks_for(matrix.rows);
  const Sweep sweep = begin_sweep(call, thread_blocks);

  auto kernel = row_loop<Row, 1>;
  if (output_sums(&call->output) == SUM_COUNT) kernel = row_loop<Row, SUM_COUNT>;
  launch(kernel, thread_blocks, THREADS, QUEUE_COMPUTE, matrix, sweep);
}

#define ROW_LOOP_LAUNCHER(format, ...) launch_row_loop<Row_##format>,
static void launch_listed_loop(const DeviceLayout *device, const ProductCall *call) {
  using Launcher = void (*)(const DeviceArrays &, const ProductCall *);
  static const Launcher launchers[] = {DEVICE_LAYOUT_LIST(ROW_LOOP_LAUNCHER)};
  launchers[device->place](device->arrays, call);
}

// More rounds mean fewer thread blocks, and a small matrix needs all it can make to fill the
// device.
static int csr_rounds(const DeviceCsr &csr) {
  enum { MOST_ROUNDS = 4, FEWEST_THREAD_BLOCKS = 1024 };

  const int64_t lanes = (int64_t)csr.stored_rows * csr.lanes;
  const int64_t affordable = lanes / THREADS / FEWEST_THREAD_BLOCKS;
  return (int)max64(1, min64(affordable, MOST_ROUNDS));
}

static int csr_thread_blocks(const DeviceCsr &csr) {
  const int64_t lanes = (int64_t)csr.stored_rows * csr.lanes;
  return thread_blocks_for(ceil_div(lanes, csr_rounds(csr)));
}

// There is a kernel for each power of two. This halves LANES until it is the matrix's.
template <int LANES> static void launch_csr_loop(const DeviceCsr *csr, const ProductCall *call) {
  if constexpr (LANES > 1) {
    if (csr->lanes < LANES) {
      launch_csr_loop<LANES / 2>(csr, call);
      return;
    }
  }

  const int row_thread_blocks = csr_thread_blocks(*csr);
  const int thread_blocks = row_thread_blocks + halo_hash_parts(&call->halo_hash);
  const Sweep sweep = begin_sweep(call, row_thread_blocks);

  auto kernel = csr_loop<LANES, 1>;
  if (output_sums(&call->output) == SUM_COUNT) kernel = csr_loop<LANES, SUM_COUNT>;
  launch(kernel, thread_blocks, THREADS, QUEUE_COMPUTE, *csr, row_thread_blocks, csr_rounds(*csr),
         sweep, call->halo_hash);
}

ProductLoops product_loops = {launch_listed_loop, launch_csr_loop<MOST_ROW_LANES>};

void prepare_listed_loop(const DeviceArrays *arrays) {
  sums_make_room(thread_blocks_for(arrays->rows));
}

// The loop over the pieces has no sums.
void prepare_csr_loops(const SplitCsr *csr) {
  sums_make_room(csr_thread_blocks(csr->rows) + csr_thread_blocks(csr->piece_totals));
}

} // namespace GPU_NAMESPACE
