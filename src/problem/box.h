// A box of grid points: lo[axis] <= coordinate < hi[axis].
#pragma once

#include "base/types.h"

enum { AXIS_X, AXIS_Y, AXIS_Z };

typedef struct {
  int64_t lo[3];
  int64_t hi[3];
} Box;

static inline int64_t box_side(const Box *box, int axis) {
  return max64(box->hi[axis] - box->lo[axis], 0);
}

static inline int64_t box_volume(const Box *box) {
  return box_side(box, 0) * box_side(box, 1) * box_side(box, 2);
}

static inline Box box_intersection(const Box *a, const Box *b) {
  Box both;
  for (int axis = 0; axis < 3; axis++) {
    both.lo[axis] = max64(a->lo[axis], b->lo[axis]);
    both.hi[axis] = min64(a->hi[axis], b->hi[axis]);
  }
  return both;
}

// A point's number in the box's natural order, in which x runs fastest and z slowest.
static inline int64_t box_index(const Box *box, const int64_t point[3]) {
  const int64_t x = point[AXIS_X] - box->lo[AXIS_X];
  const int64_t y = point[AXIS_Y] - box->lo[AXIS_Y];
  const int64_t z = point[AXIS_Z] - box->lo[AXIS_Z];
  return x + box_side(box, AXIS_X) * (y + box_side(box, AXIS_Y) * z);
}

// The inverse of box_index. The box must not be empty.
static inline void box_point(const Box *box, int64_t index, int64_t point[3]) {
  const int64_t points_per_line = box->hi[AXIS_X] - box->lo[AXIS_X];
  const int64_t lines_per_plane = box->hi[AXIS_Y] - box->lo[AXIS_Y];
  const int64_t line = index / points_per_line;

  point[AXIS_X] = box->lo[AXIS_X] + index % points_per_line;
  point[AXIS_Y] = box->lo[AXIS_Y] + line % lines_per_plane;
  point[AXIS_Z] = box->lo[AXIS_Z] + line / lines_per_plane;
}
