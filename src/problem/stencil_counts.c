// Describes a rank's points, and the points that their rows touch, as a few boxes each. Every count
// then follows from volumes.
#include "problem/stencil_counts.h"

#include "problem/stencil.h"

ASSERT_ALL_HANDLED(STENCIL_LIST, STENCIL_27, STENCIL_7, STENCIL_Q2);

// A range of rows is at most 5 boxes, and what it touches at most 15 that overlap. Cutting out the
// overlaps of such near-nested boxes leaves far fewer than this.
enum { MOST_BOXES = 256 };

// Disjoint boxes.
typedef struct {
  int count;
  Box box[MOST_BOXES];
} Region;

static int64_t volume_shared(const Box *a, const Box *b) {
  const Box shared = box_intersection(a, b);
  return box_volume(&shared);
}

static int64_t region_volume(const Region *region) {
  int64_t volume = 0;
  for (int i = 0; i < region->count; i++) volume += box_volume(&region->box[i]);
  return volume;
}

static void add_box(Region *region, Box box) {
  if (box_volume(&box) > 0) region->box[region->count++] = box;
}

// Adds the part of `box` that the region's boxes from `first` up to `end` do not cover.
static void add_uncovered(Region *region, Box box, int first, int end) {
  for (int i = first; i < end; i++) {
    const Box shared = box_intersection(&box, &region->box[i]);
    if (box_volume(&shared) == 0) continue;

    // Slice off what lies on either side of the shared part, until only that is left.
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
      Box below = box;
      below.hi[axis] = shared.lo[axis];
      add_uncovered(region, below, i + 1, end);

      Box above = box;
      above.lo[axis] = shared.hi[axis];
      add_uncovered(region, above, i + 1, end);

      box.lo[axis] = shared.lo[axis];
      box.hi[axis] = shared.hi[axis];
    }
    return;
  }
  add_box(region, box);
}

// Whether a range of rows opens with a whole line or plane, which has this many rows.
static bool opens_with_whole(GlobalIndex first, GlobalIndex end, int64_t rows) {
  return first % rows == 0 && end - first >= rows;
}

// The box that a range of rows opens with: whole planes, or else whole lines, or else single
// points.
static Box first_box_of_range(const Box *grid, GlobalIndex first, GlobalIndex end) {
  const int64_t stride[3] = {1, grid->hi[AXIS_X], grid->hi[AXIS_X] * grid->hi[AXIS_Y]};
  int axis = AXIS_X;
  if (opens_with_whole(first, end, stride[AXIS_Z]))
    axis = AXIS_Z;
  else if (opens_with_whole(first, end, stride[AXIS_Y]))
    axis = AXIS_Y;

  // It spans the grid along the faster axes, and is one point thick along the slower ones. Along
  // `axis` it goes as far as the range and the grid allow.
  Box box;
  box_point(grid, first, box.lo);
  for (int other = 0; other < 3; other++)
    box.hi[other] = other < axis ? grid->hi[other] : box.lo[other] + 1;
  box.hi[axis] = min64(grid->hi[axis], box.lo[axis] + (end - first) / stride[axis]);
  return box;
}

static void find_owned(const Partition *partition, int rank, Region *owned) {
  owned->count = 0;
  if (partition->kind == PARTITION_BOX) {
    add_box(owned, partition_frame(partition, rank).box);
    return;
  }

  // A range of rows is part of a line, part of a plane, whole planes, and the same in reverse.
  GlobalIndex row = partition_first_row(partition, rank);
  const GlobalIndex end = partition_first_row(partition, rank + 1);
  while (row < end) {
    const Box box = first_box_of_range(&partition->grid, row, end);
    add_box(owned, box);
    row += box_volume(&box);
  }
}

// By the stencil's reach along one axis.
static Box widened(StencilKind kind, const Box *grid, Box box, int axis) {
  box.lo[axis] -= stencil_reach(kind, box.lo[axis]);
  box.hi[axis] += stencil_reach(kind, box.hi[axis] - 1);
  return box_intersection(&box, grid);
}

// The points in whose columns the owned rows have entries, which include the owned points.
static void find_touched(StencilKind kind, const Box *grid, const Region *owned, Region *touched) {
  touched->count = 0;
  for (int i = 0; i < owned->count; i++) {
    Box box = owned->box[i];
    if (kind == STENCIL_7) {
      // It reaches across faces, but not edges or corners.
      for (int axis = 0; axis < 3; axis++)
        add_uncovered(touched, widened(kind, grid, box, axis), 0, touched->count);
    } else {
      for (int axis = 0; axis < 3; axis++) box = widened(kind, grid, box, axis);
      add_uncovered(touched, box, 0, touched->count);
    }
  }
}

// Along one axis: how many coordinates of `rows` take this step, and land in `columns`.
static int64_t count_steps(StencilKind kind, const Box *rows, const Box *columns, int axis,
                           int step) {
  const int64_t lo = max64(rows->lo[axis], columns->lo[axis] - step);
  const int64_t hi = min64(rows->hi[axis], columns->hi[axis] - step);
  if (hi <= lo) return 0;

  if (step >= -1 && step <= 1) return hi - lo;
  if (kind == STENCIL_Q2) return hi / 2 - lo / 2; // only the odd coordinates reach further
  return 0;
}

// Nonzeros with their row in one box and their column in another.
static int64_t couplings(StencilKind kind, const Box *rows, const Box *columns) {
  int64_t stay[3];
  int64_t move[3] = {0};
  for (int axis = 0; axis < 3; axis++) {
    stay[axis] = count_steps(kind, rows, columns, axis, 0);
    for (int step = 1; step <= MOST_REACH; step++) {
      move[axis] += count_steps(kind, rows, columns, axis, step);
      move[axis] += count_steps(kind, rows, columns, axis, -step);
    }
  }

  // The 7-point stencil moves along at most one axis, and the others along any.
  if (kind == STENCIL_7)
    return stay[0] * stay[1] * stay[2] + move[0] * stay[1] * stay[2] + stay[0] * move[1] * stay[2] +
           stay[0] * stay[1] * move[2];
  return (stay[0] + move[0]) * (stay[1] + move[1]) * (stay[2] + move[2]);
}

int64_t stencil_nonzeros(StencilKind kind, const Box *grid) { return couplings(kind, grid, grid); }

// How many points of the box come before `point` in natural order.
static int64_t points_before(const Box *box, const int64_t point[3]) {
  int64_t before = 0;
  int64_t stride = box_volume(box);

  // The earlier planes; then, if the point lies in one of the box's, that one's earlier lines.
  for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
    const int64_t side = box->hi[axis] - box->lo[axis];
    const int64_t offset = point[axis] - box->lo[axis];
    stride /= side;
    before += stride * min64(max64(offset, 0), side);
    if (offset < 0 || offset >= side) break;
  }
  return before;
}

// The region's first row that is `from` or later, or else the number of rows.
static GlobalIndex next_row_in(const Region *region, const Box *grid, GlobalIndex from) {
  int64_t from_point[3];
  box_point(grid, from, from_point);

  GlobalIndex next = box_volume(grid);
  for (int i = 0; i < region->count; i++) {
    const Box *box = &region->box[i];
    const int64_t skipped = points_before(box, from_point);
    if (skipped == box_volume(box)) continue;

    int64_t point[3];
    box_point(box, skipped, point);
    next = min64(next, box_index(grid, point));
  }
  return next;
}

// Who owns the touched points.
typedef struct {
  int64_t ranks;           // with the one that touches them
  int64_t off_node_points; // owned by ranks of other nodes than that one's
} Owners;

// Where the nodes are not known, all ranks count as being on one.
static int node_of(const Partition *partition, int rank) {
  if (partition->ranks_per_node == 0) return 0;
  return partition_place_of_rank(partition, rank) / partition->ranks_per_node;
}

// A node's ranges of rows form one range.
static int64_t count_beyond_node(const Partition *partition, const Region *touched, int node) {
  const int ranks_per_node = partition->ranks_per_node;
  if (ranks_per_node == 0) return 0;

  const int first_rank = node * ranks_per_node;
  const int end_rank = (int)min64((int64_t)first_rank + ranks_per_node, partition->ranks);
  int64_t first[3];
  int64_t end[3];
  box_point(&partition->grid, partition_first_row(partition, first_rank), first);
  box_point(&partition->grid, partition_first_row(partition, end_rank), end);

  int64_t on_node = 0;
  for (int i = 0; i < touched->count; i++)
    on_node += points_before(&touched->box[i], end) - points_before(&touched->box[i], first);
  return region_volume(touched) - on_node;
}

// Hops from each owner's end to the next touched row.
static Owners owners_of_ranges(const Partition *partition, const Region *touched, int node) {
  Owners owners = {.off_node_points = count_beyond_node(partition, touched, node)};

  GlobalIndex row = next_row_in(touched, &partition->grid, 0);
  while (row < partition->rows) {
    owners.ranks++;
    const GlobalIndex end = partition_first_row(partition, partition_owner(partition, row) + 1);
    row = next_row_in(touched, &partition->grid, end);
  }
  return owners;
}

static bool meets_earlier_box(const Region *region, int boxes, const Box *box) {
  for (int i = 0; i < boxes; i++)
    if (volume_shared(&region->box[i], box) > 0) return true;
  return false;
}

// Walks the layers, strips and boxes that each touched box meets, and counts an owner at its first.
static Owners owners_of_boxes(const Partition *partition, const Region *touched, int node) {
  Owners owners = {0};
  for (int i = 0; i < touched->count; i++) {
    const Box *box = &touched->box[i];
    Frame owner = {.box = *box};

    // Each loop goes on from the far side of the last owner's box.
    for (int64_t z = box->lo[AXIS_Z]; z < box->hi[AXIS_Z]; z = owner.box.hi[AXIS_Z]) {
      for (int64_t y = box->lo[AXIS_Y]; y < box->hi[AXIS_Y]; y = owner.box.hi[AXIS_Y]) {
        for (int64_t x = box->lo[AXIS_X]; x < box->hi[AXIS_X]; x = owner.box.hi[AXIS_X]) {
          const int64_t point[3] = {x, y, z};
          owner = partition_frame_at(partition, point);

          if (!meets_earlier_box(touched, i, &owner.box)) owners.ranks++;
          if (node_of(partition, owner.rank) != node)
            owners.off_node_points += volume_shared(box, &owner.box);
        }
      }
    }
  }
  return owners;
}

RankCounts stencil_counts(StencilKind kind, const Partition *partition, int rank) {
  Region owned;
  find_owned(partition, rank, &owned);
  if (owned.count == 0) return (RankCounts){0};

  int64_t nonzeros = 0;
  int64_t in_own_columns = 0;
  for (int i = 0; i < owned.count; i++) {
    nonzeros += couplings(kind, &owned.box[i], &partition->grid);
    for (int j = 0; j < owned.count; j++)
      in_own_columns += couplings(kind, &owned.box[i], &owned.box[j]);
  }

  Region touched;
  find_touched(kind, &partition->grid, &owned, &touched);
  const int node = node_of(partition, rank);
  Owners owners;
  if (partition->kind == PARTITION_BOX)
    owners = owners_of_boxes(partition, &touched, node);
  else
    owners = owners_of_ranges(partition, &touched, node);

  const int64_t rows = region_volume(&owned);
  return (RankCounts){.rows = rows,
                      .nonzeros = nonzeros,
                      .off_diagonal_nonzeros = nonzeros - in_own_columns,
                      .ghosts = region_volume(&touched) - rows,
                      .neighbours = owners.ranks - 1,
                      .off_node_ghosts = owners.off_node_points};
}
