// The loops around the shared bodies. Sums land in the execution space's memory, so none waits.
#include "backend/kokkos/kokkos.hpp"

namespace on_kokkos {

using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<int64_t>>;
// As in the CUDA back end, these bounds leave a thread the registers for its batch of loads.
using RowRange =
    Kokkos::RangePolicy<Space, Kokkos::IndexType<int64_t>, Kokkos::LaunchBounds<256, 4>>;
using Teams = Kokkos::TeamPolicy<Space>;

// With Kokkos 4.6 on Intel's SYCL runtime for CPUs, a reduction over teams crashes or is wrong.
#ifdef KOKKOS_ENABLE_SYCL
constexpr bool TEAMS_CAN_SUM = false;
#else
constexpr bool TEAMS_CAN_SUM = true;
#endif

static Range range(int64_t length, Queue queue = QUEUE_COMPUTE) {
  return Range(spaces[queue], 0, length);
}

template <int COUNT> struct Sums {
  double sum[COUNT] = {};

  KOKKOS_FUNCTION void operator+=(const Sums &other) {
    for (int s = 0; s < COUNT; s++) sum[s] += other.sum[s];
  }
#if KOKKOS_VERSION < 40000
  void operator+=(const volatile Sums &other) volatile {
    for (int s = 0; s < COUNT; s++) sum[s] = sum[s] + other.sum[s];
  }
#endif
};

template <typename Loop> struct WithoutSums {
  Loop loop;
  template <typename Index> KOKKOS_FUNCTION void operator()(const Index &index) const {
    typename Loop::value_type unused;
    loop(index, unused);
  }
};

template <typename Policy, typename Loop>
static void run(const char *name, const Policy &policy, const Loop &loop, double *totals) {
  using Result = typename Loop::value_type;
  if (totals)
    Kokkos::parallel_reduce(name, policy, loop,
                            Kokkos::View<Result, Memory, Unmanaged>((Result *)totals));
  else
    Kokkos::parallel_for(name, policy, WithoutSums<Loop>{loop});
}

KERNEL_LIST(KERNEL_BODY_TYPE)

template <typename Body> struct VectorLoop {
  using value_type = Sums<(Body::SUMS > 0 ? Body::SUMS : 1)>;
  Operands given;
  const Scalars *live;

  KOKKOS_FUNCTION void operator()(int64_t i, value_type &totals) const {
    // In the other order, hipcc keeps a coefficient in scratch memory.
    const Operands a = with_scalars(given, live);
    if (has_stopped(live)) return;

    add_terms(totals.sum, Body::SUMS, Body::at(&a, i));
  }
};

template <typename Body> static void run_vector_loop(const char *name, const KernelCall *call) {
  const VectorLoop<Body> loop = {call->operands, call->live};
  if constexpr (Body::SUMS > 0)
    run(name, range(call->length), loop, call->sums);
  else
    Kokkos::parallel_for(name, range(call->length), WithoutSums<VectorLoop<Body>>{loop});
}

#define LOOP_CASE(id, ...)                                                                         \
  case KERNEL_##id: run_vector_loop<Body_##id>(#id, call); break;
void run_kernel(const KernelCall *call) {
  switch (call->id) {
    KERNEL_LIST(LOOP_CASE)
  default: break;
  }
  finish_if_on_host();
}

struct PackLoop {
  PackCall call;
  KOKKOS_FUNCTION void operator()(int64_t k) const { call.buffer[k] = call.x[call.index[k]]; }
};

void pack(Queue queue, const PackCall *call) {
  Kokkos::parallel_for("pack", range(call->count, queue), PackLoop{*call});
  finish_if_on_host();
}

struct Advance {
  Scalars *live;
  unsigned steps;
  KOKKOS_FUNCTION void operator()(int64_t) const { scalars_advance(live, steps); }
};

void advance(Scalars *live, unsigned steps) {
  Kokkos::parallel_for("advance", range(1), Advance{live, steps});
  finish_if_on_host();
}

struct Sweep {
  const double *x;
  RowOutput output;
  const Scalars *live;
};

DEVICE_LAYOUT_LIST(LAYOUT_ROW_TYPE)

template <typename Row, int SUMS> struct RowLoop : Sweep {
  using value_type = Sums<SUMS>;
  DeviceArrays matrix;
  KOKKOS_FUNCTION void operator()(int64_t index, value_type &totals) const {
    const LocalIndex block = block_in_turn(&matrix, (LocalIndex)((uint32_t)index / BLOCK_ROWS));
    const LocalIndex thread = block * BLOCK_ROWS + (LocalIndex)((uint32_t)index % BLOCK_ROWS);
    if (has_stopped(live) || thread >= matrix.rows) return;
    add_terms(totals.sum, SUMS, Row::template at<SUMS>(&matrix, thread, x, output));
  }
};

// A processor takes a whole slice at a time, whose lanes fill its vector registers.
template <int SUMS> struct OffsetsSliceLoop : Sweep {
  using value_type = Sums<SUMS>;
  DeviceArrays matrix;

  KERNEL_FUNCTION void add_lanes(double *__restrict sum, const double *__restrict value,
                                 const double *__restrict from, int lanes) {
    for (int lane = 0; lane < lanes; lane++) sum[lane] += value[lane] * from[lane];
  }

  KOKKOS_FUNCTION void operator()(int64_t index, value_type &totals) const {
    if (has_stopped(live)) return;
    const SliceTerms slice = ((const SliceTerms *)matrix.array[OFFSETS_SLICE_TERMS])[index];
    const TermBatch *batch =
        (const TermBatch *)matrix.array[OFFSETS_TERM_BATCHES] + slice.first_batch;
    const double *value = (const double *)matrix.array[OFFSETS_VALUE] + slice.first_value;
    const LocalIndex first = (LocalIndex)index * SLICE_ROWS;
    double sum[SLICE_ROWS] = {};
    for (int k = 0; k < slice.mirrors; k++) {
      const auto [offset, split, low, high] = batch[k / OFFSETS_BATCH].mirror[k % OFFSETS_BATCH];
      const double *from = x + first + offset;
      if (low) add_lanes(sum, value + low, from, split);
      if (high) add_lanes(sum + split, value + high + split, from + split, SLICE_ROWS - split);
    }
    for (int k = 0; k < slice.diagonals; k++)
      add_lanes(sum, value + k * SLICE_ROWS,
                x + first + batch[k / OFFSETS_BATCH].offset[k % OFFSETS_BATCH], SLICE_ROWS);
    value_type own;
    for (int lane = 0; lane < SLICE_ROWS && first + lane < matrix.rows; lane++)
      add_terms(own.sum, SUMS, store_row(&output, SUMS, first + lane, sum[lane]));
    totals += own;
  }
};

template <int SUMS> struct CsrLoop : Sweep {
  using value_type = Sums<SUMS>;
  DeviceCsr csr;
  int rows_a_team, row_teams;
  HaloHashCall halo; // each index or team beyond the rows hashes one part of it

  // The atomic sums are of integers, so they repeat exactly.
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

  KOKKOS_FUNCTION void hash_halo_part(const Teams::member_type &team, int64_t part) const {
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

  KOKKOS_FUNCTION void multiply_row(const Teams::member_type &team, LocalIndex stored,
                                    value_type &totals) const {
    const CsrRow row = csr_row(&csr, stored);
    double sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, csr.lanes),
        [&](int lane, double &part) { part += csr_lane_sum(&csr, row, lane, csr.lanes, x); }, sum);
    Kokkos::single(Kokkos::PerThread(team),
                   [&] { add_terms(totals.sum, SUMS, store_row(&output, SUMS, row.row, sum)); });
  }

  KOKKOS_FUNCTION void operator()(int64_t stored, value_type &totals) const {
    if (has_stopped(live)) return;
    if (stored >= csr.stored_rows) return hash_halo_part(stored - csr.stored_rows);

    const CsrRow row = csr_row(&csr, (LocalIndex)stored);
    const double sum = csr_lane_sum(&csr, row, 0, 1, x);
    add_terms(totals.sum, SUMS, store_row(&output, SUMS, row.row, sum));
  }

  // A team's parallel_reduce adds up what each thread's first lane leaves in `totals`.
  KOKKOS_FUNCTION void operator()(const Teams::member_type &team, value_type &totals) const {
    if (has_stopped(live)) return;
    if (team.league_rank() >= row_teams)
      return hash_halo_part(team, team.league_rank() - row_teams);

    const LocalIndex first = team.league_rank() * rows_a_team, left = csr.stored_rows - first;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, left < rows_a_team ? left : rows_a_team),
                         [&](int i) { multiply_row(team, first + i, totals); });
  }
};

struct AddSums {
  double *totals;
  const double *more;
  KOKKOS_FUNCTION void operator()(int64_t s) const { totals[s] += more[s]; }
};

template <typename Row, int SUMS>
static void run_row_loop(const DeviceLayout *device, const ProductCall *call) {
  const DeviceArrays &matrix = device->arrays;
  const Sweep sweep = {call->x, call->output, call->live};
  const RowRange rows(spaces[QUEUE_COMPUTE], 0, ceil_div(matrix.rows, BLOCK_ROWS) * BLOCK_ROWS);
  if constexpr (ON_HOST) {
    if (device->gathers)
      return run("slices", range(ceil_div(matrix.rows, SLICE_ROWS)),
                 OffsetsSliceLoop<SUMS>{sweep, matrix}, call->sums);
  }
  if (!device->layout.kind->half_stored)
    return run("rows", rows, RowLoop<Row, SUMS>{sweep, matrix}, call->sums);
  // A device's parallel_reduce gives each block one long run of rows, so mirrored values would
  // leave the cache before their second reading. parallel_for takes the blocks in turn.
  Sweep plain = {call->x, {}, call->live};
  plain.output.y = call->output.y;
  run("rows", rows, RowLoop<Row, 1>{plain, matrix}, nullptr);
  const KernelCall sums = sums_after_product(call, matrix.rows);
  if (call->sums) run_kernel(&sums);
}

#define ROW_LOOPS(format, ...)                                                                     \
  {run_row_loop<Row_##format, 1>, run_row_loop<Row_##format, SUM_COUNT>},
static void run_listed(const DeviceLayout *device, const ProductCall *call) {
  static const decltype(&run_listed) loops[][2] = {DEVICE_LAYOUT_LIST(ROW_LOOPS)};
  loops[device->listed][call->output.z != nullptr](device, call);
}

template <int SUMS> static void run_csr_loop(const DeviceCsr *csr, const ProductCall *call) {
  enum { TEAM_LANES = 256 };
  const int rows_a_team = TEAM_LANES / csr->lanes;
  const int row_teams = (int)max64(1, ceil_div(csr->stored_rows, rows_a_team));
  const int halo_parts = halo_hash_parts(&call->halo_hash);
  const int teams = row_teams + halo_parts;
  const CsrLoop<SUMS> loop = {
      {call->x, call->output, call->live}, *csr, rows_a_team, row_teams, call->halo_hash};

  const bool adds_sums = call->output.add && call->sums;
  double *totals = adds_sums ? spare_sums : call->sums;
  if (ON_HOST || (totals && !TEAMS_CAN_SUM))
    run("csr", range(csr->stored_rows + halo_parts), loop, totals);
  else
    run("csr", Teams(spaces[QUEUE_COMPUTE], teams, rows_a_team, csr->lanes), loop, totals);
  if (adds_sums) Kokkos::parallel_for("add", range(SUMS), AddSums{call->sums, spare_sums});
}

static void run_rows(const DeviceCsr *csr, const ProductCall *call) {
  (call->output.z ? run_csr_loop<SUM_COUNT> : run_csr_loop<1>)(csr, call);
}

ProductLoops product_loops = {run_listed, run_rows};
void prepare_listed_loop(const DeviceArrays *) {}
void prepare_csr_loops(const SplitCsr *) {}

} // namespace on_kokkos
