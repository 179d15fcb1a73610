// The loops around the kernel bodies of backend/kernels.h. For each kernel, RANGE_LOOP defines
//
//   for i in [first, end):   sums += body(operands, i)
//
// in a form that compilers vectorise. cpu_kernel then gives each thread a range.
#include "backend/cpu/cpu.h"

#include <omp.h>

int cpu_threads_for(int64_t elements) {
  const int64_t useful = max64(elements / CPU_ELEMENTS_PER_THREAD, 1);
  return (int)min64(useful, min64(omp_get_max_threads(), CPU_MAX_THREADS));
}

// Each lane keeps its own sums, which fixes the order of addition whatever the vector width, and
// gives the adder independent chains.
enum { LANES = 16 };

// Runs the body on one element. `sums` is a constant, so the tests cost nothing.
#define ADD_TERMS(body, sums, element, lane)                                                       \
  do {                                                                                             \
    const Terms t = body(&own, element);                                                           \
    if ((sums) > 0) sum[0][lane] += t.s0;                                                          \
    if ((sums) > 1) sum[1][lane] += t.s1;                                                          \
    if ((sums) > 2) sum[2][lane] += t.s2;                                                          \
    if ((sums) > 3) sum[3][lane] += t.s3;                                                          \
    if ((sums) > 4) sum[4][lane] += t.s4;                                                          \
    if ((sums) > 5) sum[5][lane] += t.s5;                                                          \
  } while (0)

// Under `omp simd` Clang unrolls the lanes first, and then vectorises across steps, with gathers.
#ifdef __clang__
#define VECTORISED                                                                                 \
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(LANES) unroll(disable)")
#else
#define VECTORISED _Pragma("omp simd")
#endif

#define FULL_STEPS(body, sums)                                                                     \
  for (; i + LANES <= end; i += LANES) {                                                           \
    VECTORISED for (int lane = 0; lane < LANES; lane++) ADD_TERMS(body, sums, i + lane, lane);     \
  }

// The loop stands twice so that neither copy tests for a diagonal. No copy tests for unfinished
// rows either: the sweep, which has those, uses chunk_sums.c.
#define RANGE_LOOP(id, body, event, sums, flops, doubles, reads_diagonal)                          \
  static void range_##id(const Operands *operands, int64_t first, int64_t end, Sums *totals) {     \
    Operands own = *operands;                                                                      \
    own.unfinished = NULL;                                                                         \
    double sum[SUM_COUNT][LANES] = {{0}};                                                          \
    int64_t i = first;                                                                             \
                                                                                                   \
    if ((reads_diagonal) && own.diagonal) {                                                        \
      FULL_STEPS(body, sums)                                                                       \
    } else {                                                                                       \
      own.diagonal = NULL;                                                                         \
      FULL_STEPS(body, sums)                                                                       \
    }                                                                                              \
    for (int lane = 0; i + lane < end; lane++) ADD_TERMS(body, sums, i + lane, lane);              \
                                                                                                   \
    for (int s = 0; s < (sums); s++)                                                               \
      for (int lane = 0; lane < LANES; lane++) totals->sum[s] += sum[s][lane];                     \
  }
KERNEL_LIST(RANGE_LOOP)

#define LOOP_ENTRY(id, body, event, count, ...) {.range = range_##id, .sums = (count)},
static const struct {
  void (*range)(const Operands *operands, int64_t first, int64_t end, Sums *totals);
  int sums;
} loops[] = {KERNEL_LIST(LOOP_ENTRY)};

void cpu_kernel_range(const KernelCall *call, int64_t first, int64_t end, Sums *sums) {
  loops[call->id].range(&call->operands, first, end, sums);
}

void cpu_add_to_totals(double *totals, int count, const Sums *share_sums, int share_count) {
  for (int s = 0; s < count; s++)
    for (int i = 0; i < share_count; i++) totals[s] += share_sums[i].sum[s];
}

void cpu_set_totals(double *totals, int count, const Sums *share_sums, int share_count) {
  for (int s = 0; s < count; s++) totals[s] = 0;
  cpu_add_to_totals(totals, count, share_sums, share_count);
}

void cpu_kernel(const KernelCall *call) {
  static Sums share_sums[CPU_MAX_THREADS];
  const int share_count = cpu_threads_for(call->length);
  const int64_t steps = ceil_div(call->length, LANES);

  if (share_count == 1) {
    share_sums[0] = (Sums){{0}};
    cpu_kernel_range(call, 0, call->length, &share_sums[0]);
  } else {
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < share_count; i++) {
      const int64_t first = even_split(steps, share_count, i) * LANES;
      const int64_t end = min64(even_split(steps, share_count, i + 1) * LANES, call->length);
      Sums own = {{0}};
      cpu_kernel_range(call, first, end, &own);
      share_sums[i] = own;
    }
  }

  cpu_set_totals(call->sums, loops[call->id].sums, share_sums, share_count);
}

// Rows to send often follow each other, and are then packed this many at once.
enum { PACK_STEP = 8 };

// The halo leaves before the sweep has updated the direction, so its values are worked out here.
SPECIALISED double value_to_send(const double *x, const Operands *direction, int64_t row) {
  return direction ? cg_next_direction(direction, row) : x[row];
}

static inline bool rows_adjoin(const LocalIndex *row) {
  LocalIndex differences = 0;
  for (int k = 0; k < PACK_STEP; k++) differences |= row[k] ^ (row[0] + k);
  return differences == 0;
}

SPECIALISED void pack_rows(PackCall call, const Operands *direction) {
#pragma omp for schedule(static) nowait
  for (int64_t first = 0; first < call.count; first += PACK_STEP) {
    const LocalIndex *row = call.index + first;
    double *buffer = call.buffer + first;
    const int count = (int)min64(PACK_STEP, call.count - first);

    if (count == PACK_STEP && rows_adjoin(row)) {
      const int64_t first_row = row[0];
#pragma omp simd
      for (int k = 0; k < PACK_STEP; k++)
        buffer[k] = value_to_send(call.x, direction, first_row + k);
    } else {
      for (int k = 0; k < count; k++) buffer[k] = value_to_send(call.x, direction, row[k]);
    }
  }
}

static void pack_elements(const PackCall *call) {
  if (call->direction) {
    const Operands direction = call->direction->operands;
    pack_rows(*call, &direction);
  } else {
    pack_rows(*call, NULL);
  }
}

void cpu_pack(Queue queue, const PackCall *call) {
  (void)queue;
  ON_THREADS_IF(cpu_threads_for(call->count) > 1, pack_elements(call));
}
