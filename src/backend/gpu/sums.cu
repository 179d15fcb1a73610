// Sums without atomics: every thread block leaves its own partial sums, and one thread block then
// adds them in a fixed order. That second kernel is put off until its result is needed, so that one
// launch serves all the kernels of a product and takes CG's scalar step as well.
#include "backend/gpu/gpu.h"

namespace GPU_NAMESPACE {

// The second kernel has the largest thread block that devices allow. Each thread loads the partial
// sums of ADDING_BATCH thread blocks at once.
enum { ADDING_THREADS = 1024, ADDING_BATCH = 2 };

// One thread block alone would be slow to read the sums of more than MOST_SUMMING_THREAD_BLOCKS.
// One more launch then first folds each FOLD of them into one.
enum { FOLD = ADDING_THREADS * ADDING_BATCH };

// Partial sums that are still to be added up.
struct PendingSums {
  double *totals; // NULL if there are none
  int thread_blocks;
  int count; // of sums from each thread block
  bool add;  // to what `totals` holds
  const Scalars *live;
};

static PendingSums pending;
static double *partial_sums; // on the device: `capacity` doubles, and then the folded sums
static int64_t capacity;

// Each thread block adds up the sums of `share` pending ones, into its own place among the totals.
// With `advancing` there is only one, and it goes on to take CG's scalar steps.
template <int SUMS>
static __global__ void __launch_bounds__(ADDING_THREADS)
    add_up(PendingSums sums, const double *partials, int share, Scalars *advancing,
           unsigned steps) {
  if (has_stopped(sums.live)) return;

  const int first = (int)blockIdx.x * share;
  const int end = sums.thread_blocks - first < share ? sums.thread_blocks : first + share;

  double own[SUMS] = {};
  NOT_UNROLLED
  for (int next = first + (int)threadIdx.x; next < end; next += FOLD) {
    // As in row_sums.h, all loads come first. Beyond the end, a batch reads its first again.
    double loaded[ADDING_BATCH][SUMS];
    FOR_BATCH(j, ADDING_BATCH) {
      const int wanted = next + j * ADDING_THREADS;
      const int64_t read = wanted < end ? wanted : next;
      FOR_BATCH(s, SUMS) loaded[j][s] = partials[read * SUMS + s];
    }

    FOR_BATCH(j, ADDING_BATCH) {
      const bool exists = next + j * ADDING_THREADS < end;
      FOR_BATCH(s, SUMS) own[s] += exists ? loaded[j][s] : 0;
    }
  }
  thread_block_sums<SUMS, ADDING_THREADS>(own, sums.totals + blockIdx.x * SUMS, sums.add);

  __syncthreads(); // other threads have written the totals that the scalar steps read
  if (advancing && threadIdx.x == 0) scalars_advance(advancing, steps);
}

// CG's scalar steps, when there is nothing to add up.
static __global__ void advance_only(Scalars *live, unsigned steps) {
  if (threadIdx.x == 0) scalars_advance(live, steps);
}

static void launch_add_up(const PendingSums &sums, const double *partials, int share,
                          Scalars *advancing, unsigned steps) {
  using Kernel = decltype(&add_up<1>);
  static const Kernel kernels[SUM_COUNT] = {add_up<1>, add_up<2>, add_up<3>,
                                            add_up<4>, add_up<5>, add_up<6>};

  const int thread_blocks = (int)ceil_div(sums.thread_blocks, share);
  launch(kernels[sums.count - 1], thread_blocks, ADDING_THREADS, QUEUE_COMPUTE, sums, partials,
         share, advancing, steps);
}

// Leaves FOLD times fewer sums pending, and returns where they are.
static const double *fold_pending_sums() {
  PendingSums folding = pending;
  folding.totals = partial_sums + capacity;
  folding.add = false;
  launch_add_up(folding, partial_sums, FOLD, nullptr, 0);

  pending.thread_blocks = (int)ceil_div(pending.thread_blocks, FOLD);
  return folding.totals;
}

// Adds up whatever is pending, and then takes the steps if `advancing` is given.
static void finish(Scalars *advancing, unsigned steps) {
  const double *partials = partial_sums;
  if (pending.thread_blocks > MOST_SUMMING_THREAD_BLOCKS) partials = fold_pending_sums();

  if (pending.totals)
    launch_add_up(pending, partials, pending.thread_blocks, advancing, steps);
  else if (advancing)
    launch(advance_only, 1, WIDEST_WARP, QUEUE_COMPUTE, advancing, steps);

  pending = {};
}

void sums_finish() { finish(nullptr, 0); }

void advance(Scalars *live, unsigned steps) { finish(live, steps); }

double *sums_begin(double *totals, int count, int thread_blocks, bool add, const Scalars *live) {
  const bool adds_to_pending = add && totals == pending.totals && count == pending.count;
  const bool fits = ((int64_t)pending.thread_blocks + thread_blocks) * count <= capacity;
  if (!adds_to_pending || !fits) {
    sums_finish();
    pending.totals = totals;
    pending.count = count;
    pending.add = add;
    pending.live = live;
  }

  double *place = partial_sums + (int64_t)pending.thread_blocks * count;
  pending.thread_blocks += thread_blocks;
  return place;
}

void sums_make_room(int64_t more_thread_blocks) {
  if (partial_sums) release(MEMORY_DEVICE, partial_sums);

  capacity += SUM_COUNT * more_thread_blocks;
  const int64_t folded = capacity / FOLD + SUM_COUNT;
  partial_sums = (double *)allocate(MEMORY_DEVICE, sizeof(double) * (size_t)(capacity + folded));
}

void sums_close() {
  release(MEMORY_DEVICE, partial_sums);
  partial_sums = nullptr;
  capacity = 0;
}

} // namespace GPU_NAMESPACE
