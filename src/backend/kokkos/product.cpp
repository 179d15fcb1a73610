// The product's loops, for the listed layouts and for CSR. A thread's own work is in
// device/row_sums.h.
//
// A loop's SUMS is SUM_COUNT for one-sweep CG. Otherwise it is 1, for p.Ap or for no sum at all.
#include "backend/kokkos/loops.hpp"

namespace on_kokkos {

// What every loop here is given beside its matrix.
struct Sweep {
  const double *x;
  RowOutput output;
  const Scalars *live;
};

static Sweep sweep_of(const ProductCall *call) { return {call->x, call->output, call->live}; }

// ---- The listed layouts ----

DEVICE_LAYOUT_LIST(LAYOUT_ROW_TYPE)

// As in the CUDA back end, these bounds leave a thread the registers for its batch of loads.
enum { RESIDENT_THREAD_BLOCKS = 4 };
using RowRange =
    Kokkos::RangePolicy<Space, Kokkos::IndexType<int64_t>,
                        Kokkos::LaunchBounds<THREAD_BLOCK_ROWS, RESIDENT_THREAD_BLOCKS>>;

// y = A x, with an index for each row. Each THREAD_BLOCK_ROWS indices stand for a thread block.
template <typename Row, int SUMS> struct RowLoop : Sweep {
  using value_type = Sums<SUMS>;

  DeviceArrays matrix;

  KOKKOS_FUNCTION void operator()(int64_t index, value_type &totals) const {
    const LocalIndex turn = (LocalIndex)((uint32_t)index / THREAD_BLOCK_ROWS);
    const LocalIndex within = (LocalIndex)((uint32_t)index % THREAD_BLOCK_ROWS);
    const LocalIndex thread = thread_block_in_turn(&matrix, turn) * THREAD_BLOCK_ROWS + within;
    if (has_stopped(live) || thread >= matrix.rows) return;

    add_terms(totals.sum, SUMS, Row::template at<SUMS>(&matrix, thread, x, output));
  }
};

// y = A x for offsets and symmetric on the host, with an index for each slice. A slice's rows fill
// a processor's vector registers. layout/offsets_terms.h explains the terms.
template <int SUMS> struct OffsetsSliceLoop : Sweep {
  using value_type = Sums<SUMS>;

  DeviceArrays matrix;

  KERNEL_FUNCTION void add_lanes(double *__restrict sum, const double *__restrict value,
                                 const double *__restrict from_x, int lanes) {
    for (int lane = 0; lane < lanes; lane++) sum[lane] += value[lane] * from_x[lane];
  }

  // A mirror image comes from two slices: one for the lanes below `split`, and one for the rest.
  // `low` and `high` locate their values, and are 0 where that slice stores no such diagonal.
  KERNEL_FUNCTION void add_mirror(double *sum, const double *slice_values, const double *slice_x,
                                  MirrorTerm mirror) {
    const double *from_x = slice_x + mirror.offset;
    const int split = mirror.split;

    if (mirror.low) add_lanes(sum, slice_values + mirror.low, from_x, split);
    if (mirror.high)
      add_lanes(sum + split, slice_values + mirror.high + split, from_x + split,
                SLICE_ROWS - split);
  }

  KOKKOS_FUNCTION void operator()(int64_t index, value_type &totals) const {
    if (has_stopped(live)) return;

    const SliceTerms slice = ((const SliceTerms *)matrix.array[OFFSETS_SLICE_TERMS])[index];
    const TermBatch *batches =
        (const TermBatch *)matrix.array[OFFSETS_TERM_BATCHES] + slice.first_batch;
    const double *slice_values = (const double *)matrix.array[OFFSETS_VALUE] + slice.first_value;
    const LocalIndex first_row = (LocalIndex)index * SLICE_ROWS;
    const double *slice_x = x + first_row;

    double sum[SLICE_ROWS] = {};
    for (int k = 0; k < slice.mirrors; k++) {
      const MirrorTerm mirror = batches[k / OFFSETS_BATCH].mirror[k % OFFSETS_BATCH];
      add_mirror(sum, slice_values, slice_x, mirror);
    }
    for (int k = 0; k < slice.diagonals; k++) {
      const LocalIndex offset = batches[k / OFFSETS_BATCH].offset[k % OFFSETS_BATCH];
      add_lanes(sum, slice_values + k * SLICE_ROWS, slice_x + offset, SLICE_ROWS);
    }

    value_type of_slice;
    for (int lane = 0; lane < SLICE_ROWS; lane++) {
      const LocalIndex row = first_row + lane;
      if (row >= matrix.rows) break;
      add_terms(of_slice.sum, SUMS, store_row(&output, SUMS, row, sum[lane]));
    }
    totals += of_slice;
  }
};

static RowRange whole_thread_blocks(LocalIndex rows) {
  return RowRange(spaces[QUEUE_COMPUTE], 0, ceil_div(rows, THREAD_BLOCK_ROWS) * THREAD_BLOCK_ROWS);
}

// A device's parallel_reduce gives each thread block one long run of rows, so mirrored values would
// leave the cache before their second reading. parallel_for takes the thread blocks in turn. So a
// half-stored matrix is multiplied first, and its sums are taken afterwards.
template <typename Row>
static void multiply_and_then_sum(const DeviceArrays &matrix, const ProductCall *call) {
  Sweep only_y = sweep_of(call);
  only_y.output = {};
  only_y.output.y = call->output.y;
  run_without_sums("rows", whole_thread_blocks(matrix.rows), RowLoop<Row, 1>{only_y, matrix});

  if (call->sums) {
    const KernelCall sums = sums_after_product(call, matrix.rows);
    run_kernel(&sums);
  }
}

template <typename Row, int SUMS>
static void run_row_loop(const DeviceLayout *device, const ProductCall *call) {
  const DeviceArrays &matrix = device->arrays;

  if constexpr (ON_HOST) {
    if (device->has_term_lists) {
      const OffsetsSliceLoop<SUMS> loop = {sweep_of(call), matrix};
      run("slices", range(ceil_div(matrix.rows, SLICE_ROWS)), loop, call->sums);
      return;
    }
  }

  if (device->layout.kind->half_stored) {
    multiply_and_then_sum<Row>(matrix, call);
  } else {
    const RowLoop<Row, SUMS> loop = {sweep_of(call), matrix};
    run("rows", whole_thread_blocks(matrix.rows), loop, call->sums);
  }
}

template <typename Row>
static void multiply_rows(const DeviceLayout *device, const ProductCall *call) {
  if (output_sums(&call->output) == SUM_COUNT)
    run_row_loop<Row, SUM_COUNT>(device, call);
  else
    run_row_loop<Row, 1>(device, call);
}

#define LISTED_PRODUCT(format, ...) multiply_rows<Row_##format>,
static void multiply_listed(const DeviceLayout *device, const ProductCall *call) {
  using Product = void (*)(const DeviceLayout *, const ProductCall *);
  static const Product products[] = {DEVICE_LAYOUT_LIST(LISTED_PRODUCT)};
  products[device->place](device, call);
}

// ---- CSR ----

using Teams = Kokkos::TeamPolicy<Space>;
using TeamMember = Teams::member_type;

// The lanes of all the rows of a team of threads: as many as the CUDA back end's thread block has.
enum { TEAM_LANES = 256 };

// With Kokkos 4.6 on Intel's SYCL runtime for CPUs, a reduction over teams crashes or is wrong.
#ifdef KOKKOS_ENABLE_SYCL
constexpr bool TEAMS_CAN_SUM = false;
#else
constexpr bool TEAMS_CAN_SUM = true;
#endif

// y = A x or y += A x, with an index for each row. Each index after those hashes one part of the
// halo, by atomic sums of integers, which repeat exactly.
template <int SUMS> struct CsrRangeLoop : Sweep {
  using value_type = Sums<SUMS>;

  DeviceCsr csr;
  HaloHashCall halo;

  KOKKOS_FUNCTION void hash_halo_part(int64_t part) const {
    uint64_t *totals = halo_hash_totals(&halo, live);
    if (!totals) return;

    for (int side = 0; side < HALO_SIDES; side++) {
      uint64_t hash = 0;
      for (int i = 0; i < HALO_PART_VALUES; i++)
        hash += halo_hash_term(&halo, side, part * HALO_PART_VALUES + i);
      Kokkos::atomic_add(&totals[side], hash);
    }
  }

  KOKKOS_FUNCTION void operator()(int64_t stored, value_type &totals) const {
    if (has_stopped(live)) return;
    if (stored >= csr.stored_rows) {
      hash_halo_part(stored - csr.stored_rows);
      return;
    }

    const CsrRow row = csr_row(&csr, (LocalIndex)stored);
    const double sum = csr_lane_sum(&csr, row, /*lane=*/0, /*lanes=*/1, x);
    add_terms(totals.sum, SUMS, store_row(&output, SUMS, row.row, sum));
  }
};

// The same for a device. Each of a team's threads takes a row, and its vector lanes share that.
// Each team after the first `row_teams` hashes one part of the halo.
template <int SUMS> struct CsrTeamLoop : Sweep {
  using value_type = Sums<SUMS>;

  DeviceCsr csr;
  int rows_per_team;
  int row_teams;
  HaloHashCall halo;

  KOKKOS_FUNCTION void hash_halo_part(const TeamMember &team, int64_t part) const {
    uint64_t *totals = halo_hash_totals(&halo, live);
    if (!totals) return;

    for (int side = 0; side < HALO_SIDES; side++) {
      const auto add_term = [&](int i, uint64_t &sum) {
        sum += halo_hash_term(&halo, side, part * HALO_PART_VALUES + i);
      };
      uint64_t hash = 0;
      Kokkos::parallel_reduce(Kokkos::TeamVectorRange(team, (int)HALO_PART_VALUES), add_term, hash);
      Kokkos::single(Kokkos::PerTeam(team), [&] { Kokkos::atomic_add(&totals[side], hash); });
    }
  }

  KOKKOS_FUNCTION void multiply_row(const TeamMember &team, LocalIndex stored,
                                    value_type &totals) const {
    const CsrRow row = csr_row(&csr, stored);
    const auto add_lane = [&](int lane, double &sum) {
      sum += csr_lane_sum(&csr, row, lane, csr.lanes, x);
    };
    double row_sum = 0;
    Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, csr.lanes), add_lane, row_sum);

    // The reduction over the teams adds up what each thread's first lane leaves in `totals`.
    Kokkos::single(Kokkos::PerThread(team), [&] {
      add_terms(totals.sum, SUMS, store_row(&output, SUMS, row.row, row_sum));
    });
  }

  KOKKOS_FUNCTION void operator()(const TeamMember &team, value_type &totals) const {
    if (has_stopped(live)) return;
    if (team.league_rank() >= row_teams) {
      hash_halo_part(team, team.league_rank() - row_teams);
      return;
    }

    const LocalIndex first = team.league_rank() * rows_per_team;
    const LocalIndex left = csr.stored_rows - first;
    const LocalIndex rows = left < rows_per_team ? left : rows_per_team;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, rows),
                         [&](int i) { multiply_row(team, first + i, totals); });
  }
};

template <int SUMS>
static void run_csr_range(const DeviceCsr *csr, const ProductCall *call, double *totals) {
  const int64_t indices = csr->stored_rows + halo_hash_parts(&call->halo_hash);
  const CsrRangeLoop<SUMS> loop = {sweep_of(call), *csr, call->halo_hash};
  run("csr", range(indices), loop, totals);
}

template <int SUMS>
static void run_csr_teams(const DeviceCsr *csr, const ProductCall *call, double *totals) {
  const int rows_per_team = TEAM_LANES / csr->lanes;
  const int row_teams = (int)max64(1, ceil_div(csr->stored_rows, rows_per_team));
  const int teams = row_teams + halo_hash_parts(&call->halo_hash);

  const CsrTeamLoop<SUMS> loop = {sweep_of(call), *csr, rows_per_team, row_teams, call->halo_hash};
  run("csr", Teams(spaces[QUEUE_COMPUTE], teams, rows_per_team, csr->lanes), loop, totals);
}

struct AddSums {
  double *totals;
  const double *more;

  KOKKOS_FUNCTION void operator()(int64_t s) const { totals[s] += more[s]; }
};

template <int SUMS> static void run_csr_loop(const DeviceCsr *csr, const ProductCall *call) {
  // parallel_reduce overwrites its result, so sums that are to be added go elsewhere first.
  const bool adds_sums = call->output.add && call->sums;
  double *totals = adds_sums ? spare_sums : call->sums;

  if (ON_HOST || (totals && !TEAMS_CAN_SUM))
    run_csr_range<SUMS>(csr, call, totals);
  else
    run_csr_teams<SUMS>(csr, call, totals);

  if (adds_sums) Kokkos::parallel_for("add", range(SUMS), AddSums{call->sums, spare_sums});
}

static void multiply_csr(const DeviceCsr *csr, const ProductCall *call) {
  if (output_sums(&call->output) == SUM_COUNT)
    run_csr_loop<SUM_COUNT>(csr, call);
  else
    run_csr_loop<1>(csr, call);
}

ProductLoops product_loops = {multiply_listed, multiply_csr};

// Kokkos keeps its own room for partial sums.
void prepare_listed_loop(const DeviceArrays *) {}
void prepare_csr_loops(const SplitCsr *) {}

} // namespace on_kokkos
