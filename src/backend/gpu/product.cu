// The product's loops. Blocks are many and short, which lets the halo's kernels in between them.
#include "backend/gpu/gpu.h"

namespace GPU_NAMESPACE {

// Left to aim at full occupancy, the compiler saves registers by using each load before it issues
// the next, which undoes the batches.
enum { RESIDENT_BLOCKS = 4 };

struct Sweep {
  const double *x;
  RowOutput output;
  const Scalars *live;
  double *of_blocks; // NULL if no sums are wanted
};

// Sums are kept by the block's place among the rows, so that the order of blocks changes no bit.
template <int SUMS>
KERNEL_FUNCTION void store_sums(const Sweep &sweep, LocalIndex block, const double *sum) {
  if (sweep.of_blocks) block_sums<SUMS>(sum, sweep.of_blocks + (int64_t)block * SUMS);
}

DEVICE_LAYOUT_LIST(LAYOUT_ROW_TYPE)

template <typename Row, int SUMS>
static __global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS)
    row_loop(DeviceArrays matrix, Sweep sweep) {
  const LocalIndex block = block_in_turn(&matrix, (LocalIndex)blockIdx.x);
  if (has_stopped(sweep.live)) return;
  const LocalIndex thread = block * BLOCK + (LocalIndex)threadIdx.x;
  double sum[SUMS] = {};
  if (thread < matrix.rows)
    add_terms(sum, SUMS, Row::template at<SUMS>(&matrix, thread, sweep.x, sweep.output));
  store_sums<SUMS>(sweep, block, sum);
}

// A block hashes one part of the halo. The atomic sums are of integers, so they repeat exactly.
KERNEL_FUNCTION void hash_halo_part(const HaloHashCall &halo, const Scalars *live, int part) {
  uint64_t *totals = halo_hash_totals(&halo, live);
  if (!totals) return;

  const int64_t first = (int64_t)part * HALO_PART_VALUES + threadIdx.x;
  UNROLLED for (int side = 0; side < HALO_SIDES; side++) {
    uint64_t own = 0;
    FOR_BATCH(j, HALO_PART_VALUES / BLOCK) own += halo_hash_term(&halo, side, first + j * BLOCK);

    const unsigned long long of_group = group_sum<unsigned long long>(own, GROUP);
    if (threadIdx.x % GROUP == 0) atomicAdd((unsigned long long *)&totals[side], of_group);
  }
}

// A block makes several passes, and finds where each row lies during the pass before. Threads
// beyond the last row repeat it, and store nothing. Blocks beyond `row_blocks` hash the halo.
template <int LANES, int SUMS>
static __global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS - (SUMS > 1))
    csr_loop(DeviceCsr csr, int row_blocks, int passes, Sweep sweep, HaloHashCall halo) {
  if (has_stopped(sweep.live)) return;
  if ((int)blockIdx.x >= row_blocks)
    return hash_halo_part(halo, sweep.live, (int)blockIdx.x - row_blocks);

  constexpr int ROWS = BLOCK / LANES;
  const int lane = (int)(threadIdx.x % LANES);
  const LocalIndex last = csr.stored_rows - 1;
  LocalIndex stored = (LocalIndex)(blockIdx.x * passes * ROWS + threadIdx.x / LANES);
  double sum[SUMS] = {};
  if (last < 0) return store_sums<SUMS>(sweep, 0, sum);
  CsrRow next = csr_row(&csr, stored < last ? stored : last);
  NOT_UNROLLED for (; passes; passes--, stored += ROWS) {
    const CsrRow row = next;
    next = csr_row(&csr, passes > 1 && stored + ROWS < last ? stored + ROWS : last);
    const bool stores = lane == 0 && stored <= last;
    const RowInput input = load_row(&sweep.output, SUMS, row.row, stores, sweep.x);
    const double whole = group_sum(csr_lane_sum(&csr, row, lane, LANES, sweep.x), LANES);
    if (stores) add_terms(sum, SUMS, finish_row(&sweep.output, SUMS, row.row, input, whole));
  }
  store_sums<SUMS>(sweep, (LocalIndex)blockIdx.x, sum);
}

static Sweep sweep_of(const ProductCall *call, int blocks) {
  const int sums = output_sums(&call->output);
  return {call->x, call->output, call->live,
          sums ? sums_begin(call->sums, sums, blocks, call->output.add, call->live) : nullptr};
}

#define ROW_LOOPS(format, ...) {row_loop<Row_##format, 1>, row_loop<Row_##format, SUM_COUNT>},
static void launch_listed(const DeviceLayout *device, const ProductCall *call) {
  static void (*const loops[][2])(DeviceArrays, Sweep) = {DEVICE_LAYOUT_LIST(ROW_LOOPS)};
  const int blocks = blocks_for(device->arrays.rows);
  launch(loops[device->listed][call->output.z != nullptr], blocks, BLOCK, QUEUE_COMPUTE,
         device->arrays, sweep_of(call, blocks));
}

// A small matrix needs all the blocks that it can make, to fill the device.
static int csr_passes(const DeviceCsr &csr) {
  enum { MOST_PASSES = 4, FEWEST_BLOCKS = 1024 };
  const int64_t threads = (int64_t)csr.stored_rows * csr.lanes;
  return (int)max64(1, min64(threads / BLOCK / FEWEST_BLOCKS, MOST_PASSES));
}

static int csr_blocks(const DeviceCsr &csr) {
  return blocks_for(ceil_div((int64_t)csr.stored_rows * csr.lanes, csr_passes(csr)));
}

template <int LANES = MOST_ROW_LANES>
static void launch_rows(const DeviceCsr *csr, const ProductCall *call) {
  if constexpr (LANES > 1)
    if (csr->lanes < LANES) return launch_rows<LANES / 2>(csr, call);
  const int blocks = csr_blocks(*csr);
  launch(call->output.z ? csr_loop<LANES, SUM_COUNT> : csr_loop<LANES, 1>,
         blocks + halo_hash_parts(&call->halo_hash), BLOCK, QUEUE_COMPUTE, *csr, blocks,
         csr_passes(*csr), sweep_of(call, blocks), call->halo_hash);
}

ProductLoops product_loops = {launch_listed, launch_rows<>};

void prepare_listed_loop(const DeviceArrays *arrays) {
  sums_make_room((int64_t)SUM_COUNT * blocks_for(arrays->rows));
}

void prepare_csr_loops(const SplitCsr *csr) {
  sums_make_room((int64_t)SUM_COUNT * (csr_blocks(csr->rows) + csr_blocks(csr->piece_totals)));
}

} // namespace GPU_NAMESPACE
