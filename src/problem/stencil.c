#include "problem/stencil.h"

#include "base/memory.h"

#include <stdlib.h>

// The row of a point far from every boundary.
typedef struct {
  int length;
  int step[LONGEST_GENERATED_ROW][3];
  unsigned step_bits[LONGEST_GENERATED_ROW];        // five for each axis
  GlobalIndex distance[LONGEST_GENERATED_ROW];      // in rows, to a point of the same frame
  GlobalIndex grid_distance[LONGEST_GENERATED_ROW]; // in the natural order of the whole grid
  double value[LONGEST_GENERATED_ROW];
} Pattern;

typedef struct {
  RowSource source;
  StencilKind kind;
  Partition partition;
  Cell frame;
  Scaling scaling;
  Pattern pattern[8]; // by the parities of x, y and z
} Stencil;

static double q2_coefficient(const Box *grid, int parities, const int step[3]) {
  // Rows of the assembled 1D matrices, by the point's parity and the distance.
  static const double stiffness[2][3] = {{16, -8, 0}, {14, -8, 1}};
  static const double mass[2][3] = {{16, 2, 0}, {8, 2, -1}};
  double k[3], m[3];
  for (int axis = 0; axis < 3; axis++) {
    const double elements = (double)(grid->hi[axis] + 1) / 2;
    const int parity = parities >> axis & 1;
    k[axis] = stiffness[parity][abs(step[axis])] * elements / 3;
    m[axis] = mass[parity][abs(step[axis])] / (30 * elements);
  }
  return k[0] * m[1] * m[2] + m[0] * k[1] * m[2] + m[0] * m[1] * k[2];
}

IMPLEMENTS(STENCIL_LIST, STENCIL_27, STENCIL_7, STENCIL_Q2);

// Returns false where the stencil has no entry.
static bool coefficient(const Stencil *stencil, int parities, const int step[3], double *value) {
  const Box *grid = &stencil->partition.grid;
  int axes_moved = 0;
  for (int axis = 0; axis < 3; axis++) {
    if (abs(step[axis]) > stencil_reach(stencil->kind, parities >> axis & 1)) return false;
    axes_moved += step[axis] != 0;
  }
  const double h = 1 / (double)(grid->hi[0] - 1);
  const double by_axes_moved[] = {44 * h / 13, -3 * h / 13, -3 * h / 26, -h / 13};
  switch (stencil->kind) {
  case STENCIL_27: *value = by_axes_moved[axes_moved]; return true;
  case STENCIL_7: *value = axes_moved ? -1 : 6; return axes_moved <= 1;
  default: *value = q2_coefficient(grid, parities, step); return true;
  }
}

static void build_pattern(const Stencil *stencil, int parities, Pattern *pattern) {
  const int64_t line = box_side(&stencil->frame.box, 0),
                plane = line * box_side(&stencil->frame.box, 1);
  for (int candidate = 0; candidate < 125; candidate++) {
    const int step[3] = {candidate % 5 - 2, candidate / 5 % 5 - 2, candidate / 25 - 2};
    const int at = pattern->length;
    if (!coefficient(stencil, parities, step, &pattern->value[at])) continue;
    for (int axis = 0; axis < 3; axis++) {
      pattern->step[at][axis] = step[axis];
      pattern->step_bits[at] |= 1U << (5 * axis + 2 + step[axis]);
    }
    pattern->distance[at] = step[0] + line * step[1] + plane * step[2];
    pattern->grid_distance[at] =
        box_index(&stencil->partition.grid, (int64_t[]){step[0], step[1], step[2]});
    pattern->length++;
  }
}

// Bit 2 + s is set if a step of s along the axis stays within the box.
static inline unsigned steps_within(const Box *box, int axis, int64_t coordinate) {
  const int64_t below = min64(coordinate - box->lo[axis], 2),
                above = min64(box->hi[axis] - 1 - coordinate, 2);
  return (8U << above) - (4U >> below);
}

static inline unsigned step_bits(const Box *box, const int64_t point[3]) {
  return steps_within(box, 0, point[0]) | steps_within(box, 1, point[1]) << 5 |
         steps_within(box, 2, point[2]) << 10;
}

// Apart, so that it does not slow the inner rows.
__attribute__((noinline)) static Row boundary_row(const Stencil *stencil, const Pattern *pattern,
                                                  GlobalIndex row, const int64_t point[3],
                                                  RowScratch *scratch) {
  const unsigned off_grid = ~step_bits(&stencil->partition.grid, point);
  const unsigned off_frame = ~step_bits(&stencil->frame.box, point);
  int length = 0;
  for (int k = 0; k < pattern->length; k++) {
    if (pattern->step_bits[k] & off_grid) continue;
    const int *step = pattern->step[k];
    scratch->columns[length] =
        pattern->step_bits[k] & off_frame
            ? partition_row_of_point(
                  &stencil->partition,
                  (int64_t[]){point[0] + step[0], point[1] + step[1], point[2] + step[2]})
            : row + pattern->distance[k];
    scratch->values[length++] = pattern->value[k];
  }
  return (Row){length, 0, scratch->columns, scratch->values};
}

// A times the product of the two factors, which keeps the matrix exactly symmetric.
static Row scaled_row(const Stencil *stencil, const Pattern *pattern, Row row,
                      const int64_t point[3], RowScratch *scratch) {
  const Scaling *scaling = &stencil->scaling;
  const GlobalIndex place = box_index(&scaling->grid, point);
  const unsigned off_grid = ~step_bits(&stencil->partition.grid, point);
  const double own = scaling_at(scaling, place);
  for (int k = 0, at = 0; k < pattern->length; k++)
    if (!(pattern->step_bits[k] & off_grid))
      scratch->values[at++] =
          pattern->value[k] * (own * scaling_at(scaling, place + pattern->grid_distance[k]));
  row.values = scratch->values;
  return row;
}

static inline Row plain_row(const Stencil *stencil, const Pattern *pattern, GlobalIndex row,
                            const int64_t point[3], RowScratch *scratch) {
  const int reach = stencil_reach(stencil->kind, 1);
  for (int axis = 0; axis < 3; axis++)
    if (point[axis] < stencil->frame.box.lo[axis] + reach ||
        point[axis] >= stencil->frame.box.hi[axis] - reach)
      return boundary_row(stencil, pattern, row, point, scratch);
  return (Row){pattern->length, row, pattern->distance, pattern->value};
}

static Row generate_row(const RowSource *source, LocalIndex local_row, RowScratch *scratch) {
  const Stencil *stencil = (const Stencil *)source;
  const GlobalIndex row = source->first_row + local_row;
  int64_t *next = scratch->next_point;
  if (local_row == 0 || local_row != scratch->next_row || next[0] == stencil->frame.box.hi[0])
    box_point(&stencil->frame.box, row - stencil->frame.first_row, next);
  const int64_t point[3] = {next[0]++, next[1], next[2]};
  scratch->next_row = local_row + 1;
  const Pattern *pattern =
      &stencil->pattern[(point[0] & 1) | (point[1] & 1) << 1 | (point[2] & 1) << 2];
  const Row plain = plain_row(stencil, pattern, row, point, scratch);
  return stencil->scaling.on ? scaled_row(stencil, pattern, plain, point, scratch) : plain;
}

DiagonalFacts stencil_facts(const RowSource *source) {
  const Pattern *widest = &((const Stencil *)source)->pattern[7];
  return (DiagonalFacts){source->rows, .longest_row = widest->length, .symmetric = true,
                         .block_size = 1};
}

static void destroy(RowSource *source) { memory_release(source); }

RowSource *stencil_rows(StencilKind kind, int64_t seed, const Partition *partition, int rank) {
  Stencil *stencil = ALLOCATE(Stencil, 1);
  stencil->source =
      (RowSource){partition_first_row(partition, rank),
                  (LocalIndex)min64(partition_row_count(partition, rank), LOCAL_INDEX_LIMIT),
                  generate_row, .destroy = destroy};
  stencil->kind = kind;
  stencil->partition = *partition;
  stencil->scaling = scaling_create(seed, partition, rank);
  stencil->frame = partition_frame(partition, rank);
  for (int parities = 0; parities < 8; parities++)
    build_pattern(stencil, parities, &stencil->pattern[parities]);
  return &stencil->source;
}
