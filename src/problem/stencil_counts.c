#include "problem/stencil_counts.h"

#include "problem/stencil.h"

IMPLEMENTS(STENCIL_LIST, STENCIL_27, STENCIL_7, STENCIL_Q2);

// Disjoint boxes. A range of rows is at most 5, and what it touches at most 15 that overlap;
// cutting out the overlaps of such near-nested boxes leaves far fewer than the capacity.
typedef struct {
  int count;
  Box box[256];
} Region;

// Adds the part of `box` that the boxes from `first` up to `end` do not cover.
static void add_uncovered(Region *region, Box box, int first, int end) {
  if (box_volume(&box) == 0) return;
  for (int i = first; i < end; i++) {
    const Box shared = box_intersection(&box, &region->box[i]);
    if (box_volume(&shared) == 0) continue;
    for (int axis = 2; axis >= 0; axis--) {
      Box below = box, above = box;
      below.hi[axis] = box.lo[axis] = shared.lo[axis];
      above.lo[axis] = box.hi[axis] = shared.hi[axis];
      add_uncovered(region, below, i + 1, end);
      add_uncovered(region, above, i + 1, end);
    }
    return;
  }
  region->box[region->count++] = box;
}

// A range of rows is part of a line, part of a plane, whole planes, and the same in reverse.
static void find_owned(const Partition *partition, int rank, Region *owned) {
  owned->count = 0;
  if (partition->kind == PARTITION_BOX) {
    add_uncovered(owned, partition_frame(partition, rank).box, 0, 0);
    return;
  }
  const Box *grid = &partition->grid;
  const int64_t stride[3] = {1, grid->hi[0], grid->hi[0] * grid->hi[1]};
  const GlobalIndex end = partition_first_row(partition, rank + 1);
  for (GlobalIndex row = partition_first_row(partition, rank); row < end;) {
    int axis = 2;
    while (axis > 0 && (row % stride[axis] || end - row < stride[axis])) axis--;
    Box box;
    box_point(grid, row, box.lo);
    for (int other = 0; other < 3; other++)
      box.hi[other] = other < axis ? grid->hi[other] : box.lo[other] + 1;
    box.hi[axis] = min64(grid->hi[axis], box.lo[axis] + (end - row) / stride[axis]);
    owned->box[owned->count++] = box;
    row += box_volume(&box);
  }
}

static Box widened(StencilKind kind, const Box *grid, Box box, int axis) {
  box.lo[axis] -= stencil_reach(kind, box.lo[axis]);
  box.hi[axis] += stencil_reach(kind, box.hi[axis] - 1);
  return box_intersection(&box, grid);
}

static void find_touched(StencilKind kind, const Box *grid, const Region *owned, Region *touched) {
  touched->count = 0;
  for (int i = 0; i < owned->count; i++) {
    Box box = owned->box[i];
    for (int axis = 0; axis < 3; axis++) {
      box = widened(kind, grid, kind == STENCIL_7 ? owned->box[i] : box, axis);
      if (kind == STENCIL_7 || axis == 2) add_uncovered(touched, box, 0, touched->count);
    }
  }
}

// Nonzeros with their row in one box and their column in another.
static int64_t couplings(StencilKind kind, const Box *rows, const Box *columns) {
  int64_t same[3], moved[3] = {0};
  for (int axis = 0; axis < 3; axis++)
    for (int step = -2; step <= 2; step++) {
      const int64_t lo = max64(rows->lo[axis], columns->lo[axis] - step);
      const int64_t hi = max64(lo, min64(rows->hi[axis], columns->hi[axis] - step));
      if (step == 0)
        same[axis] = hi - lo;
      else if (step == 1 || step == -1)
        moved[axis] += hi - lo;
      else if (kind == STENCIL_Q2)
        moved[axis] += hi / 2 - lo / 2; // the odd coordinates
    }
  if (kind != STENCIL_7) return (same[0] + moved[0]) * (same[1] + moved[1]) * (same[2] + moved[2]);
  return (same[0] + moved[0]) * same[1] * same[2] + same[0] * moved[1] * same[2] +
         same[0] * same[1] * moved[2];
}

int64_t stencil_nonzeros(StencilKind kind, const Box *grid) { return couplings(kind, grid, grid); }

// How many points of the box come before `point` in natural order.
static int64_t points_before(const Box *box, const int64_t point[3]) {
  int64_t before = 0, stride = box_volume(box);
  for (int axis = 2; axis >= 0; axis--) {
    stride /= box->hi[axis] - box->lo[axis];
    before += stride * min64(max64(point[axis] - box->lo[axis], 0), box_side(box, axis));
    if (point[axis] < box->lo[axis] || point[axis] >= box->hi[axis]) break;
  }
  return before;
}

static int64_t count_range_owners(const Partition *partition, const Region *touched) {
  int64_t owners = 0;
  for (GlobalIndex from = 0;; owners++) {
    int64_t point[3], found[3];
    box_point(&partition->grid, from, point);
    GlobalIndex next = partition->rows;
    for (const Box *box = touched->box; box < touched->box + touched->count; box++) {
      const int64_t skipped = points_before(box, point);
      if (skipped == box_volume(box)) continue;
      box_point(box, skipped, found);
      next = min64(next, box_index(&partition->grid, found));
    }
    if (next == partition->rows) return owners;
    from = partition_first_row(partition, partition_owner(partition, next) + 1);
  }
}

static int node_of(const Partition *partition, int rank) {
  return partition->ranks_per_node
             ? partition_rank_at(partition, rank, true) / partition->ranks_per_node
             : 0;
}

// A node's ranges of rows form one range.
static int64_t count_beyond_node(const Partition *partition, const Region *touched, int node) {
  const int ranks = partition->ranks_per_node;
  int64_t beyond = 0, first[3], end[3];
  box_point(&partition->grid, partition_first_row(partition, node * ranks), first);
  box_point(&partition->grid,
            partition_first_row(partition, (int)min64((node + 1L) * ranks, partition->ranks)), end);
  for (const Box *box = touched->box; ranks && box < touched->box + touched->count; box++)
    beyond += box_volume(box) - points_before(box, end) + points_before(box, first);
  return beyond;
}

static bool meets(const Region *region, int boxes, const Box *box) {
  for (int i = 0; i < boxes; i++) {
    const Box shared = box_intersection(&region->box[i], box);
    if (box_volume(&shared)) return true;
  }
  return false;
}

// Walks the layers, strips and boxes that each touched box meets, and counts an owner at its first.
static int64_t count_box_owners(const Partition *partition, const Region *touched, int node,
                                int64_t *off_node) {
  int64_t owners = 0;
  for (int i = 0; i < touched->count; i++) {
    const Box *box = &touched->box[i];
    Box cell = *box;
    int64_t at[3];
    for (at[2] = box->lo[2]; at[2] < box->hi[2]; at[2] = cell.hi[2])
      for (at[1] = box->lo[1]; at[1] < box->hi[1]; at[1] = cell.hi[1])
        for (at[0] = box->lo[0]; at[0] < box->hi[0]; at[0] = cell.hi[0]) {
          const Cell owner = partition_cell_at(partition, at);
          cell = owner.box;
          owners += !meets(touched, i, &cell);
          const Box shared = box_intersection(box, &cell);
          if (node_of(partition, owner.rank) != node) *off_node += box_volume(&shared);
        }
  }
  return owners;
}

RankCounts stencil_counts(StencilKind kind, const Partition *partition, int rank) {
  Region owned, touched;
  find_owned(partition, rank, &owned);
  RankCounts counts = {0};
  if (owned.count == 0) return counts;
  find_touched(kind, &partition->grid, &owned, &touched);

  int64_t diagonal = 0;
  for (int i = 0; i < owned.count; i++) {
    counts.rows += box_volume(&owned.box[i]);
    counts.nonzeros += couplings(kind, &owned.box[i], &partition->grid);
    for (int j = 0; j < owned.count; j++) diagonal += couplings(kind, &owned.box[i], &owned.box[j]);
  }
  counts.off_diagonal_nonzeros = counts.nonzeros - diagonal;
  counts.ghosts = -counts.rows;
  for (int i = 0; i < touched.count; i++) counts.ghosts += box_volume(&touched.box[i]);
  const int node = node_of(partition, rank);
  if (partition->kind == PARTITION_BOX) {
    counts.neighbours = count_box_owners(partition, &touched, node, &counts.off_node_ghosts) - 1;
  } else {
    counts.neighbours = count_range_owners(partition, &touched) - 1;
    counts.off_node_ghosts = count_beyond_node(partition, &touched, node);
  }
  return counts;
}
