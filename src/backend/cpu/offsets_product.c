// The products of -format offsets and symmetric, for the layout of layout/offsets_cpu.h.
//
// A group's diagonal j holds in lane c the entry a_j[c], of row c - j and column c + offset. So one
// load of x serves all the diagonals of a group, and one update of y all their mirror images:
//
//   sum_j[c]      += a_j[c] x[c + offset]         for each diagonal j of each group
//   y[c + offset] += sum over j of a_j[c] x[c - j]    for each group, if half-stored
//   y[r]           = d[r] x[r] + sum over j of sum_j[r + j]
//
// A step takes a few lanes through all of a run's groups. The last line, which shifts the sums to
// line them up with their rows, is therefore done once a step, however many groups there are.
//
// Clang keeps arrays in registers only if each unrolled loop has a constant bound as it stands. So
// those loops run to the largest bound, and skip what does not apply.
#include "backend/cpu/cpu.h"

#include "backend/cpu/lanes.h"
#include "layout/offsets_cpu.h"

enum {
  VECTORS = LANE_STEP / LANES, // in a step
  WIDTH = 2 * GROUP_REACH + 1, // the diagonals of the widest group
  MID = GROUP_REACH,           // diagonal j is at [MID + j] of an array of that width
  MOST_STORED = WIDTH - 1,     // since the outer two share their lanes
  PREFETCH_VALUES = 512        // how far ahead in its stream a value is asked for: a page
};

// The constants for which a copy of the kernel is compiled.
typedef struct {
  bool mirrored; // the layout is half-stored
  bool guarded;  // the run may reach beyond the thread's rows of y
  int reach;     // of its widest group
} Form;

// One run's product. Rows, and the pointers to vectors, count from the run's first row.
typedef struct {
  int64_t rows;
  int64_t lanes;                              // the rows, padded to whole steps
  const LocalIndex *offset[GROUP_SHAPES + 1]; // of each shape's first group, and then the end
  const double *wide; // 1 in the lanes that have an alternating group's outer diagonals, else 0
  const double *diagonal;
  const double *x;
  double *y;
  RowRange owned;
} RunProduct;

// The next value of each stream.
typedef const double *Streams[GROUP_STREAMS];

// What a step keeps in registers for one vector of lanes c.
typedef struct {
  Lanes near_x[WIDTH]; // x[c - j]
  Lanes sum[WIDTH];    // sum_j[c]
} Registers;

// y = sum, or y += sum if half-stored, in the rows that the thread owns.
SPECIALISED void put_in_y(const RunProduct *run, Form form, double *y, Lanes sum) {
  const int64_t row = y - run->y;
  if (!form.guarded || (row >= run->owned.first && row + LANES <= run->owned.end)) {
    if (form.mirrored) sum += LANES_AT(y);
    LANES_AT(y) = sum;
    return;
  }

  UNROLLED for (int l = 0; l < LANES; l++) {
    if (row + l >= run->owned.first && row + l < run->owned.end)
      y[l] = form.mirrored ? y[l] + sum[l] : sum[l];
  }
}

// The first two equations, for one group and one vector. `x` and `y` point at element c + offset.
SPECIALISED void multiply_group(const RunProduct *run, Form form, GroupShape shape,
                                const double *value, const double *x, double *y, Registers *held) {
  const bool alternating = shape == GROUP_ALTERNATING;
  const int first_stored = MID + group_first_stored(shape);
  const Lanes far_x = group_is_next(shape) ? held->near_x[MID] : LOAD_ONCE(x);

  Lanes mirror = {0}; // so that every form fuses the same operations, and gets the same bits
  UNROLLED for (int k = 0; k < MOST_STORED; k++) {
    if (k >= group_stored(shape)) continue;
    const int j = first_stored + k;
    const Lanes a = LOAD_ONCE(value + k * LANE_STEP);
    held->sum[j] += a * far_x;
    mirror += a * held->near_x[j];

    if (alternating && j == WIDTH - 1) { // the lowest diagonal lies in the highest one's gaps
      held->sum[0] += pairs_swapped(a) * far_x;
      mirror += pairs_swapped(a) * held->near_x[0];
    }
  }

  if (group_is_next(shape))
    held->sum[MID] += mirror; // with an offset of 0, the mirror images fall on these very rows
  else if (form.mirrored)
    put_in_y(run, form, y, mirror);
}

// Half of the lanes of an alternating group's outer diagonals belong to the other one.
SPECIALISED void keep_wide_lanes(const RunProduct *run, Lanes lanes[WIDTH]) {
  lanes[0] *= LANES_AT(run->wide);
  lanes[WIDTH - 1] *= LANES_AT(run->wide);
}

SPECIALISED bool form_has_shape(Form form, GroupShape shape) {
  if (group_highest(shape) > form.reach) return false;
  return form.mirrored || !group_is_next(shape);
}

// sum_0[c] += d[c] x[c]. Lanes that are padding have read the next run's d, which is cleared.
SPECIALISED void add_main_diagonal(const RunProduct *run, int64_t lane, Registers held[VECTORS]) {
  static const double ones_then_zeros[2 * LANE_STEP] = {1, 1, 1, 1, 1, 1, 1, 1};

  UNROLLED for (int v = 0; v < VECTORS; v++) {
    Lanes diagonal = LANES_AT(run->diagonal + lane + v * LANES);
    if (lane + LANE_STEP > run->rows) {
      const int64_t padding = run->lanes - run->rows;
      diagonal *= LANES_AT(ones_then_zeros + padding + v * LANES);
    }
    held[v].sum[MID] += diagonal * LANES_AT(run->x + lane + v * LANES);
  }
}

// Takes the LANE_STEP lanes from `lane` on through all of the run's groups.
SPECIALISED void multiply_step(const RunProduct *run, Form form, int64_t lane, Streams stream,
                               Registers held[VECTORS]) {
  const double *x = run->x + lane;
  double *y = run->y + lane;
  size_t turn = 0;

  UNROLLED for (int shape = 0; shape < GROUP_SHAPES; shape++) {
    if (!form_has_shape(form, shape)) continue;
    if (run->offset[shape] == run->offset[shape + 1]) continue;

    UNROLLED for (int v = 0; v < VECTORS; v++) {
      UNROLLED for (int j = 0; j < WIDTH; j++) held[v].near_x[j] =
          LANES_AT(x + v * LANES + MID - j);
      if (shape == GROUP_ALTERNATING) keep_wide_lanes(run, held[v].near_x);
    }

    for (const LocalIndex *offset = run->offset[shape]; offset != run->offset[shape + 1];
         offset++) {
      const double *far_x = x + *offset;
      double *far_y = y + *offset;
      const double *value = stream[turn % GROUP_STREAMS];
      stream[turn % GROUP_STREAMS] = value + group_stored(shape) * LANE_STEP;
      turn++;

      // With so much arithmetic, the processor does not look far enough ahead by itself.
      UNROLLED for (int k = 0; k < MOST_STORED; k++) {
        if (k < group_stored(shape)) prefetch_far(value + k * LANE_STEP + PREFETCH_VALUES);
      }
      UNROLLED for (int v = 0; v < VECTORS; v++) {
        const int c = v * LANES;
        multiply_group(run, form, shape, value + c, far_x + c, far_y + c, &held[v]);
      }
      if (group_is_next(shape)) break; // tells the compiler that a run has only one
    }

    if (shape == GROUP_ALTERNATING) {
      UNROLLED for (int v = 0; v < VECTORS; v++) keep_wide_lanes(run, held[v].sum);
    }
  }

  add_main_diagonal(run, lane, held);
}

// The third equation. Row r needs lanes up to r + reach, so a vector of rows waits for the next
// vector's sums before it is stored.
SPECIALISED void multiply_run(const RunProduct *run, Form form, Streams stream) {
  Registers previous = {0};
  Lanes waiting = {0};

  for (int64_t lane = 0; lane < run->lanes; lane += LANE_STEP) {
    Registers held[VECTORS] = {0};
    multiply_step(run, form, lane, stream, held);

    UNROLLED for (int v = 0; v < VECTORS; v++) {
      Lanes current = held[v].sum[MID];
      UNROLLED for (int j = 1; j <= GROUP_REACH; j++) {
        if (j > form.reach) continue;
        waiting += window(previous.sum[MID + j], held[v].sum[MID + j], j);
        current += window(previous.sum[MID - j], held[v].sum[MID - j], LANES - j);
      }

      const bool rows_are_waiting = lane + v > 0;
      if (rows_are_waiting) put_in_y(run, form, run->y + lane + (v - 1) * LANES, waiting);
      waiting = current;
      previous = held[v];
    }
  }

  UNROLLED for (int j = 1; j <= GROUP_REACH; j++) {
    if (j <= form.reach) waiting += window(previous.sum[MID + j], (Lanes){0}, j);
  }
  put_in_y(run, form, run->y + run->lanes - LANES, waiting);
}

// Each form is a function, with the registers to itself.
#define DEFINE_FORM(name, ...)                                                                     \
  static void name(const RunProduct *restrict run, Streams stream) {                               \
    multiply_run(run, (Form){__VA_ARGS__}, stream);                                                \
  }
DEFINE_FORM(whole_narrow, .reach = 1)
DEFINE_FORM(whole_wide, .reach = 2)
DEFINE_FORM(whole_guarded_narrow, .guarded = true, .reach = 1)
DEFINE_FORM(whole_guarded_wide, .guarded = true, .reach = 2)
DEFINE_FORM(mirrored_narrow, .mirrored = true, .reach = 1)
DEFINE_FORM(mirrored_wide, .mirrored = true, .reach = 2)
DEFINE_FORM(mirrored_guarded_narrow, .mirrored = true, .guarded = true, .reach = 1)
DEFINE_FORM(mirrored_guarded_wide, .mirrored = true, .guarded = true, .reach = 2)

// By [mirrored][guarded][wide].
static void (*const forms[2][2][2])(const RunProduct *, Streams) = {
    {{whole_narrow, whole_wide}, {whole_guarded_narrow, whole_guarded_wide}},
    {{mirrored_narrow, mirrored_wide}, {mirrored_guarded_narrow, mirrored_guarded_wide}}};

// Whether a run before the thread's rows has mirror images among them.
static bool reaches_owned(const RunProduct *run) {
  for (const LocalIndex *offset = run->offset[0]; offset != run->offset[GROUP_SHAPES]; offset++)
    if (*offset + run->lanes > run->owned.first && *offset < run->owned.end) return true;
  return false;
}

// Moves the streams past a run's values.
static void skip_run(const RunProduct *run, Streams stream) {
  int turn = 0;
  for (int shape = 0; shape < GROUP_SHAPES; shape++) {
    for (; run->offset[0] + turn != run->offset[shape + 1]; turn++)
      stream[turn % GROUP_STREAMS] += group_stored(shape) * run->lanes;
  }
}

static void multiply_runs(const ChunkProduct *chunk, bool mirrored) {
  static const double every_other[LANE_STEP + 1] = {1, 0, 1, 0, 1, 0, 1, 0, 1};
  const double *diagonal = chunk->layout->array[CPU_OFFSETS_MAIN_DIAGONAL];
  const Run *run = CHUNK_ARRAY(Run, chunk, CPU_OFFSETS_RUN);
  const LocalIndex *offset = CHUNK_ARRAY(LocalIndex, chunk, CPU_OFFSETS_OFFSET);
  Streams stream;
  for (int s = 0; s < GROUP_STREAMS; s++)
    stream[s] = CHUNK_ARRAY(double, chunk, CPU_OFFSETS_STREAM + s);

  for (LocalIndex first = chunk->rows.first; first < chunk->rows.end; run++) {
    RunProduct product = {
        .rows = run->rows,
        .lanes = padded_lanes(run->rows),
        .offset = {offset},
        .wide = every_other + run->wide_parity,
        .diagonal = diagonal + first,
        .x = chunk->x + first,
        .y = chunk->y + first,
        .owned = {.first = chunk->owned.first - first, .end = chunk->owned.end - first}};

    int64_t farthest_mirror = 0; // a shape's offsets ascend, so its last is its farthest
    UNROLLED for (int shape = 0; shape < GROUP_SHAPES; shape++) {
      offset += run->groups[shape];
      product.offset[shape + 1] = offset;
      if (mirrored && run->groups[shape] > 0) farthest_mirror = max64(farthest_mirror, offset[-1]);
    }

    const bool reread = product.owned.first > 0;
    const bool guarded = reread || product.lanes + farthest_mirror > product.owned.end;
    const bool wide = run->groups[GROUP_NEXT_TWO] > 0 || run->groups[GROUP_ALTERNATING] > 0;
    if (reread && !reaches_owned(&product))
      skip_run(&product, stream);
    else
      forms[mirrored][guarded][wide](&product, stream);

    first += run->rows;
  }
}

void cpu_offsets_chunk(const ChunkProduct *chunk) { multiply_runs(chunk, false); }
void cpu_symmetric_chunk(const ChunkProduct *chunk) { multiply_runs(chunk, true); }
