// The products of the grouped layouts. A step takes a few lanes through all of a run's groups.
// There is a sum for each diagonal j of a group, whose lane c belongs to row c - j. The sums are
// lined up only once a step, however many groups there are.
#include "backend/cpu/cpu.h"

#include "layout/offsets_cpu.h"

#if !defined(LANES) && defined(__AVX512F__)
#define LANES 8
#elif !defined(LANES) && defined(__AVX__)
#define LANES 4
#elif !defined(LANES)
#define LANES 2
#endif

#if LANES == 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif LANES == 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#else
#define EACH_LANE(f) f(0), f(1)
#endif
typedef double Lanes __attribute__((vector_size(8 * LANES), aligned(8)));
#define AT(address) (*(Lanes *)(address))
// Compilers would otherwise load it again for each use, and loads are what limits a core here.
#define ONCE(address) (*(const volatile Lanes *)(address))

// Clang keeps arrays in registers only if each of these loops has a constant bound as it stands.
#define UNROLLED _Pragma("GCC unroll 8") for

enum { VECTORS = LANE_STEP / LANES, WIDTH = 2 * GROUP_REACH + 1, MID = GROUP_REACH };
enum { MOST_STORED = WIDTH - 1, PREFETCH_VALUES = 512 };

// The lanes from `shift` on, of two vectors laid end to end.
SPECIALISED Lanes window(Lanes first, Lanes second, int shift) {
#define SHIFTED(l)                                                                                 \
  ((l) + shift < LANES ? first[((l) + shift) % LANES] : second[((l) + shift) % LANES])
  return (Lanes){EACH_LANE(SHIFTED)};
}

SPECIALISED Lanes pairs_swapped(Lanes lanes) {
#define SWAPPED(l) lanes[(l) ^ 1]
  return (Lanes){EACH_LANE(SWAPPED)};
}

typedef struct {
  bool mirrored;
  bool guarded; // the run may reach beyond the thread's part of y
  int reach;    // of its widest group
} Form;

// Rows, and the pointers to vectors, count from the run's first row.
typedef struct {
  int64_t rows, lanes;
  const LocalIndex *offset[GROUP_SHAPES + 1]; // of each shape's first group
  const double *wide; // 1 in the lanes that have an alternating group's outer diagonals
  const double *diagonal, *x;
  double *y;
  RowRange owned;
} RunProduct;

SPECIALISED void put_in_y(const RunProduct *p, Form form, double *y, Lanes sum) {
  const int64_t row = y - p->y;
  if (!form.guarded || (row >= p->owned.first && row + LANES <= p->owned.end)) {
    if (form.mirrored) sum += AT(y);
    AT(y) = sum;
    return;
  }
  UNROLLED(int l = 0; l < LANES; l++) {
    if (row + l >= p->owned.first && row + l < p->owned.end)
      y[l] = form.mirrored ? y[l] + sum[l] : sum[l];
  }
}

typedef const double *Streams[GROUP_STREAMS]; // where each goes on

// One vector of lanes c: x[c - j], and the sums, at [MID + j].
typedef struct {
  Lanes near[WIDTH], sum[WIDTH];
} Strip;

// sum_j[c] += a_j[c] x[c + offset], and the mirror image: y[c + offset] += a_j[c] x[c - j].
SPECIALISED void multiply_group(const RunProduct *p, Form form, GroupShape shape,
                                const double *value, const double *x, double *y, Strip *strip) {
  const int lowest = MID + group_lowest(shape), outer = shape == GROUP_ALTERNATING;
  const Lanes far = group_is_next(shape) ? strip->near[MID] : ONCE(x);
  Lanes mirror = {0}; // so that every form fuses the same operations, and gets the same bits
  UNROLLED(int k = 0; k < MOST_STORED; k++) {
    if (k >= group_stored(shape)) continue;
    const int j = lowest + outer + k;
    const Lanes a = ONCE(value + k * LANE_STEP);
    strip->sum[j] += a * far;
    mirror += a * strip->near[j];
    if (!outer || j < WIDTH - 1) continue;
    strip->sum[0] += pairs_swapped(a) * far;
    mirror += pairs_swapped(a) * strip->near[0];
  }
  if (group_is_next(shape))
    strip->sum[MID] += mirror;
  else if (form.mirrored)
    put_in_y(p, form, y, mirror);
}

// Half of the lanes of an alternating group's outer diagonals belong to the other one.
SPECIALISED void keep_wide_lanes(const RunProduct *p, Lanes lanes[WIDTH]) {
  lanes[0] *= AT(p->wide);
  lanes[WIDTH - 1] *= AT(p->wide);
}

SPECIALISED void multiply_step(const RunProduct *p, Form form, int64_t lane, Streams stream,
                               Strip strip[VECTORS]) {
  static const double is_row[2 * LANE_STEP] = {1, 1, 1, 1, 1, 1, 1, 1};
  const double *x = p->x + lane;
  double *y = p->y + lane;
  size_t turn = 0;
  UNROLLED(int shape = 0; shape < GROUP_SHAPES; shape++) {
    if (group_highest(shape) > form.reach || (group_is_next(shape) && !form.mirrored)) continue;
    if (p->offset[shape] == p->offset[shape + 1]) continue;
    UNROLLED(int v = 0; v < VECTORS; v++) {
      UNROLLED(int j = 0; j < WIDTH; j++) strip[v].near[j] = AT(x + v * LANES + MID - j);
      if (shape == GROUP_ALTERNATING) keep_wide_lanes(p, strip[v].near);
    }
    for (const LocalIndex *next = p->offset[shape]; next != p->offset[shape + 1]; next++) {
      const double *far = x + *next;
      double *mirror = y + *next;
      const double *value = stream[turn % GROUP_STREAMS];
      stream[turn++ % GROUP_STREAMS] = value + group_stored(shape) * LANE_STEP;
      // With so much arithmetic, the processor does not look far enough ahead by itself.
      UNROLLED(int k = 0; k < MOST_STORED; k++) {
        if (k < group_stored(shape)) prefetch_far(value + k * LANE_STEP + PREFETCH_VALUES);
      }
      UNROLLED(int v = 0; v < VECTORS; v++) {
        multiply_group(p, form, shape, value + v * LANES, far + v * LANES, mirror + v * LANES,
                       &strip[v]);
      }
      if (group_is_next(shape)) break;
    }
    if (shape == GROUP_ALTERNATING)
      UNROLLED(int v = 0; v < VECTORS; v++) keep_wide_lanes(p, strip[v].sum);
  }
  UNROLLED(int v = 0; v < VECTORS; v++) {
    Lanes diagonal = AT(p->diagonal + lane + v * LANES);
    if (lane + LANE_STEP > p->rows) diagonal *= AT(is_row + p->lanes - p->rows + v * LANES);
    strip[v].sum[MID] += diagonal * AT(x + v * LANES);
  }
}

// A vector's rows are complete once the next vector's sums are known.
SPECIALISED void multiply_run(const RunProduct *p, Form form, Streams stream) {
  Strip last = {0};
  Lanes waiting = {0};
  for (int64_t lane = 0; lane < p->lanes; lane += LANE_STEP) {
    Strip strip[VECTORS] = {0};
    multiply_step(p, form, lane, stream, strip);
    UNROLLED(int v = 0; v < VECTORS; v++) {
      Lanes own = strip[v].sum[MID];
      UNROLLED(int j = 1; j <= GROUP_REACH; j++) {
        if (j > form.reach) continue;
        waiting += window(last.sum[MID + j], strip[v].sum[MID + j], j);
        own += window(last.sum[MID - j], strip[v].sum[MID - j], LANES - j);
      }
      if (lane + v > 0) put_in_y(p, form, p->y + lane + (v - 1) * LANES, waiting);
      waiting = own;
      last = strip[v];
    }
  }
  UNROLLED(int j = 1; j <= GROUP_REACH; j++) {
    if (j <= form.reach) waiting += window(last.sum[MID + j], (Lanes){0}, j);
  }
  put_in_y(p, form, p->y + p->lanes - LANES, waiting);
}

// Each form is a function, with the registers to itself.
#define FORM_LIST(X)                                                                               \
  X(0, 0, 1) X(0, 0, 2) X(0, 1, 1) X(0, 1, 2) X(1, 0, 1) X(1, 0, 2) X(1, 1, 1) X(1, 1, 2)
#define DEFINE_FORM(mirrored, guarded, reach)                                                      \
  static void multiply_##mirrored##guarded##reach(const RunProduct *restrict p, Streams stream) {  \
    multiply_run(p, (Form){mirrored, guarded, reach}, stream);                                     \
  }
FORM_LIST(DEFINE_FORM)
#define LIST_FORM(mirrored, guarded, reach)                                                        \
  [mirrored][guarded][(reach)-1] = multiply_##mirrored##guarded##reach,
static void (*const forms[2][2][GROUP_REACH])(const RunProduct *, Streams) = {FORM_LIST(LIST_FORM)};

// Whether a run before the thread's rows has mirror images among them.
static bool reaches_owned(const RunProduct *p) {
  for (const LocalIndex *offset = p->offset[0]; offset != p->offset[GROUP_SHAPES]; offset++)
    if (*offset + p->lanes > p->owned.first && *offset < p->owned.end) return true;
  return false;
}

static void pass_over(const RunProduct *p, Streams stream) {
  for (int shape = 0, turn = 0; shape < GROUP_SHAPES; shape++)
    for (; p->offset[0] + turn != p->offset[shape + 1]; turn++)
      stream[turn % GROUP_STREAMS] += group_stored(shape) * p->lanes;
}

static void multiply_runs(const ChunkProduct *chunk, bool mirrored) {
  static const double alternate[LANE_STEP + 1] = {1, 0, 1, 0, 1, 0, 1, 0, 1};
  void *const *array = chunk->layout->array;
  const int64_t *start = chunk->start->array;
  const Run *run = (const Run *)array[CPU_OFFSETS_RUN] + start[CPU_OFFSETS_RUN];
  const LocalIndex *offset =
      (const LocalIndex *)array[CPU_OFFSETS_OFFSET] + start[CPU_OFFSETS_OFFSET];
  Streams stream;
  for (int s = 0; s < GROUP_STREAMS; s++)
    stream[s] = (const double *)array[CPU_OFFSETS_STREAM + s] + start[CPU_OFFSETS_STREAM + s];
  for (LocalIndex first = chunk->rows.first; first < chunk->rows.end; first += run++->rows) {
    RunProduct p = {run->rows,
                    padded_lanes(run->rows),
                    {offset},
                    .wide = alternate + run->wide_parity,
                    .diagonal = (const double *)array[CPU_OFFSETS_MAIN_DIAGONAL] + first,
                    .x = chunk->x + first,
                    .y = chunk->y + first,
                    .owned = {chunk->owned.first - first, chunk->owned.end - first}};
    int64_t farthest = 0;
    UNROLLED(int shape = 0; shape < GROUP_SHAPES; shape++) {
      p.offset[shape + 1] = offset += run->groups[shape];
      if (mirrored && run->groups[shape]) farthest = max64(farthest, offset[-1]);
    }
    const bool guarded = p.owned.first > 0 || p.lanes + farthest > p.owned.end;
    const bool wide = run->groups[GROUP_NEXT_TWO] || run->groups[GROUP_ALTERNATING];
    if (p.owned.first > 0 && !reaches_owned(&p))
      pass_over(&p, stream);
    else
      forms[mirrored][guarded][wide](&p, stream);
  }
}

void cpu_offsets_chunk(const ChunkProduct *chunk) { multiply_runs(chunk, false); }
void cpu_symmetric_chunk(const ChunkProduct *chunk) { multiply_runs(chunk, true); }
