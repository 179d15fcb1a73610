// Generates a stencil's rows. A point far from every boundary gets a ready-made row; any other gets
// a copy without the entries that leave the grid, and with other ranks' numbers for their points.
#include "problem/stencil.h"

#include "base/memory.h"

#include <stdlib.h>

ASSERT_ALL_HANDLED(STENCIL_LIST, STENCIL_27, STENCIL_7, STENCIL_Q2);

// An entry couples a point to one that is a step of -MOST_REACH to MOST_REACH away along each axis.
enum { STEPS_PER_AXIS = 2 * MOST_REACH + 1 };

// A set of steps along single axes, with a bit for each.
typedef unsigned StepSet;

// Q2's rows depend on which of a point's coordinates are odd. That is a bit for each axis.
enum { PARITY_CLASSES = 8, ALL_ODD = PARITY_CLASSES - 1 };

// The row of a point far from every boundary.
typedef struct {
  int length;
  int step[LONGEST_GENERATED_ROW][3];
  StepSet steps[LONGEST_GENERATED_ROW];             // the same three steps, as a set
  GlobalIndex distance[LONGEST_GENERATED_ROW];      // in rows, to a point of the same frame
  GlobalIndex grid_distance[LONGEST_GENERATED_ROW]; // in the natural order of the whole grid
  double value[LONGEST_GENERATED_ROW];
} InnerRow;

typedef struct {
  RowSource source;
  StencilKind kind;
  Partition partition;
  Frame frame;
  Scaling scaling;
  InnerRow inner_row[PARITY_CLASSES];
} Stencil;

static inline int parities_of(const int64_t point[3]) {
  return (int)((point[0] & 1) | ((point[1] & 1) << 1) | ((point[2] & 1) << 2));
}

static int parity_along(int parities, int axis) { return (parities >> axis) & 1; }

static inline StepSet step_bit(int axis, int64_t step) {
  return 1U << (STEPS_PER_AXIS * axis + MOST_REACH + step);
}

// The steps along an axis that stay within the box.
static inline StepSet steps_along(const Box *box, int axis, int64_t coordinate) {
  const int64_t back = min64(coordinate - box->lo[axis], MOST_REACH);
  const int64_t ahead = min64(box->hi[axis] - 1 - coordinate, MOST_REACH);

  // The difference of two bits is all those from the lower up to the higher, without that one.
  return step_bit(axis, ahead + 1) - step_bit(axis, -back);
}

static inline StepSet steps_leaving(const Box *box, const int64_t point[3]) {
  return ~(steps_along(box, AXIS_X, point[AXIS_X]) | steps_along(box, AXIS_Y, point[AXIS_Y]) |
           steps_along(box, AXIS_Z, point[AXIS_Z]));
}

// 0 for the centre, 1 for a face, 2 for an edge and 3 for a corner.
static int axes_moved(const int step[3]) {
  int axes = 0;
  for (int axis = 0; axis < 3; axis++)
    if (step[axis] != 0) axes++;
  return axes;
}

static bool has_entry(StencilKind kind, int parities, const int step[3]) {
  if (kind == STENCIL_7 && axes_moved(step) > 1) return false;

  for (int axis = 0; axis < 3; axis++)
    if (abs(step[axis]) > stencil_reach(kind, parity_along(parities, axis))) return false;
  return true;
}

// Those of PETSc's bench_kspsolve.
static double coefficient_27(const Box *grid, const int step[3]) {
  const double h = 1 / (double)(grid->hi[AXIS_X] - 1);
  const double by_axes_moved[] = {44 * h / 13, -3 * h / 13, -3 * h / 26, -h / 13};
  return by_axes_moved[axes_moved(step)];
}

// An entry of K x M x M + M x K x M + M x M x K, with the 1D stiffness K and mass M.
static double coefficient_q2(const Box *grid, int parities, const int step[3]) {
  // Rows of the assembled 1D matrices, by the point's parity and the distance. Elements are
  // h = 1 / elements long; the stiffness is in units of 1 / (3 h), and the mass of h / 30.
  static const double stiffness[2][3] = {{16, -8, 0}, {14, -8, 1}};
  static const double mass[2][3] = {{16, 2, 0}, {8, 2, -1}};

  double k[3];
  double m[3];
  for (int axis = 0; axis < 3; axis++) {
    const double elements = (double)(grid->hi[axis] + 1) / 2;
    const int parity = parity_along(parities, axis);
    k[axis] = stiffness[parity][abs(step[axis])] * elements / 3;
    m[axis] = mass[parity][abs(step[axis])] / (30 * elements);
  }
  return k[0] * m[1] * m[2] + m[0] * k[1] * m[2] + m[0] * m[1] * k[2];
}

static double coefficient(const Stencil *stencil, int parities, const int step[3]) {
  const Box *grid = &stencil->partition.grid;
  if (stencil->kind == STENCIL_27) return coefficient_27(grid, step);
  if (stencil->kind == STENCIL_Q2) return coefficient_q2(grid, parities, step);
  return axes_moved(step) == 0 ? 6 : -1;
}

// How many points a step moves on in a box's natural order.
static GlobalIndex distance_in(const Box *box, const int step[3]) {
  const int64_t line = box_side(box, AXIS_X);
  const int64_t plane = line * box_side(box, AXIS_Y);
  return step[AXIS_X] + line * step[AXIS_Y] + plane * step[AXIS_Z];
}

static void add_entry(const Stencil *stencil, int parities, const int step[3], InnerRow *inner) {
  const int k = inner->length;
  inner->length++;

  for (int axis = 0; axis < 3; axis++) {
    inner->step[k][axis] = step[axis];
    inner->steps[k] |= step_bit(axis, step[axis]);
  }
  inner->distance[k] = distance_in(&stencil->frame.box, step);
  inner->grid_distance[k] = distance_in(&stencil->partition.grid, step);
  inner->value[k] = coefficient(stencil, parities, step);
}

static void build_inner_row(const Stencil *stencil, int parities, InnerRow *inner) {
  for (int z = -MOST_REACH; z <= MOST_REACH; z++) {
    for (int y = -MOST_REACH; y <= MOST_REACH; y++) {
      for (int x = -MOST_REACH; x <= MOST_REACH; x++) {
        const int step[3] = {x, y, z};
        if (has_entry(stencil->kind, parities, step)) add_entry(stencil, parities, step, inner);
      }
    }
  }
}

// Not inlined, so that it does not slow the inner rows.
__attribute__((noinline)) static Row boundary_row(const Stencil *stencil, const InnerRow *inner,
                                                  GlobalIndex row, const int64_t point[3],
                                                  RowScratch *scratch) {
  const StepSet off_grid = steps_leaving(&stencil->partition.grid, point);
  const StepSet off_frame = steps_leaving(&stencil->frame.box, point);

  int length = 0;
  for (int k = 0; k < inner->length; k++) {
    if (inner->steps[k] & off_grid) continue;

    if (inner->steps[k] & off_frame) {
      const int *step = inner->step[k];
      const int64_t neighbour[3] = {point[0] + step[0], point[1] + step[1], point[2] + step[2]};
      scratch->columns[length] = partition_row_of_point(&stencil->partition, neighbour);
    } else {
      scratch->columns[length] = row + inner->distance[k];
    }
    scratch->values[length] = inner->value[k];
    length++;
  }
  return (Row){.length = length, .columns = scratch->columns, .values = scratch->values};
}

static inline bool is_near_boundary(const Stencil *stencil, const int64_t point[3]) {
  const Box *box = &stencil->frame.box;
  const int reach = stencil_reach(stencil->kind, 1); // an odd coordinate's, which is the longer
  for (int axis = 0; axis < 3; axis++)
    if (point[axis] < box->lo[axis] + reach || point[axis] >= box->hi[axis] - reach) return true;
  return false;
}

// The values of a row of DAD. The two factors are multiplied first, which keeps the matrix exactly
// symmetric.
static const double *scaled_values(const Stencil *stencil, const InnerRow *inner,
                                   const int64_t point[3], RowScratch *scratch) {
  const Scaling *scaling = &stencil->scaling;
  const GlobalIndex natural_row = box_index(&scaling->grid, point);
  const double row_factor = scaling_at(scaling, natural_row);
  const StepSet off_grid = steps_leaving(&stencil->partition.grid, point);

  int length = 0;
  for (int k = 0; k < inner->length; k++) {
    if (inner->steps[k] & off_grid) continue;
    const double column_factor = scaling_at(scaling, natural_row + inner->grid_distance[k]);
    scratch->values[length++] = inner->value[k] * (row_factor * column_factor);
  }
  return scratch->values;
}

// Rows are mostly asked for in order. The next point of a line is then known without a division.
static inline void find_point(const Stencil *stencil, LocalIndex local_row, RowScratch *scratch,
                              int64_t point[3]) {
  const Frame *frame = &stencil->frame;
  int64_t *next = scratch->next_point;
  const bool follows_last = local_row > 0 && local_row == scratch->next_row;
  if (!follows_last || next[AXIS_X] == frame->box.hi[AXIS_X])
    box_point(&frame->box, stencil->source.first_row + local_row - frame->first_row, next);

  for (int axis = 0; axis < 3; axis++) point[axis] = next[axis];
  next[AXIS_X]++;
  scratch->next_row = local_row + 1;
}

static Row generate_row(const RowSource *source, LocalIndex local_row, RowScratch *scratch) {
  const Stencil *stencil = (const Stencil *)source;
  const GlobalIndex global_row = source->first_row + local_row;
  int64_t point[3];
  find_point(stencil, local_row, scratch, point);

  const InnerRow *inner = &stencil->inner_row[parities_of(point)];
  Row row = {.length = inner->length,
             .origin = global_row,
             .columns = inner->distance,
             .values = inner->value};
  if (is_near_boundary(stencil, point))
    row = boundary_row(stencil, inner, global_row, point, scratch);
  if (stencil->scaling.on) row.values = scaled_values(stencil, inner, point, scratch);
  return row;
}

DiagonalFacts stencil_facts(const RowSource *source) {
  const Stencil *stencil = (const Stencil *)source;
  return (DiagonalFacts){.rows = source->rows,
                         .longest_row = stencil->inner_row[ALL_ODD].length,
                         .symmetric = true,
                         .block_size = 1};
}

static void destroy(RowSource *source) { memory_release(source); }

RowSource *stencil_rows(StencilKind kind, int64_t seed, const Partition *partition, int rank) {
  const int64_t rows = min64(partition_row_count(partition, rank), LOCAL_INDEX_LIMIT);

  Stencil *stencil = ALLOCATE(Stencil, 1);
  stencil->source = (RowSource){.first_row = partition_first_row(partition, rank),
                                .rows = (LocalIndex)rows,
                                .row = generate_row,
                                .destroy = destroy};
  stencil->kind = kind;
  stencil->partition = *partition;
  stencil->frame = partition_frame(partition, rank);
  stencil->scaling = scaling_create(seed, partition, rank);

  for (int parities = 0; parities < PARITY_CLASSES; parities++)
    build_inner_row(stencil, parities, &stencil->inner_row[parities]);
  return &stencil->source;
}
