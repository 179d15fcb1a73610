// Cuts a grid into boxes, or rows into ranges, and finds ranks, rows and points in the result.
#include "problem/partition.h"

#include <math.h>
#include <string.h>

ASSERT_ALL_HANDLED(PARTITION_LIST, PARTITION_ROWS, PARTITION_BOX, PARTITION_METIS);

// Boxes that do not line up have more neighbours, so their cuts count as this much larger.
static const double IRREGULAR_PENALTY = 1.6;
// More boxes than points along x leave ranks empty, which is a last resort.
static const double EMPTY_RANKS_PENALTY = 100;
// A cluster's cuts cost less than 3 in all, so one more box in it always outweighs them.
static const double WORTH_OF_BOX = 4;

// One level of the nested cut: `ranks` ranks in `parts` parts along an axis of `points` points.
typedef struct {
  int64_t points;
  int64_t ranks;
  int64_t parts;
} Cut;

// The inverse of even_split: which part has this item.
static int64_t even_owner(int64_t total, int64_t parts, int64_t item) {
  const int64_t small_size = total / parts;
  const int64_t large_parts = total % parts;
  const int64_t in_large_parts = large_parts * (small_size + 1);

  if (item < in_large_parts) return item / (small_size + 1);
  return large_parts + (item - in_large_parts) / small_size;
}

static int64_t ranks_before(Cut cut, int64_t part) {
  return even_split(cut.ranks, cut.parts, part);
}

static int64_t points_before(Cut cut, int64_t part) {
  if (cut.ranks % cut.parts == 0) return even_split(cut.points, cut.parts, part);

  // In proportion to the ranks, rounded to the nearest point.
  return (cut.points * ranks_before(cut, part) + cut.ranks / 2) / cut.ranks;
}

static int64_t part_holding(Cut cut, int64_t coordinate) {
  int64_t low = 0;
  int64_t high = cut.parts - 1;
  while (low < high) {
    const int64_t middle = (low + high + 1) / 2;
    if (points_before(cut, middle) <= coordinate)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

// How many parts an axis is cut into, for so many ranks that are left to place.
static int64_t parts_along(const Partition *partition, int axis, int64_t ranks) {
  if (axis == AXIS_Z) return partition->layers;
  if (axis == AXIS_Y) return partition->strips;
  return ranks;
}

// What a box is looked up by. Only the member that `by` names is set.
typedef struct {
  enum { BY_RANK, BY_POINT, BY_ROW } by;
  int rank;
  const int64_t *point;
  GlobalIndex row;
} Key;

// Descends from the whole grid to a layer, a strip and a box.
static Frame find_box(const Partition *partition, const Key *key) {
  Frame frame = {.box = partition->grid};
  int64_t ranks = partition->ranks; // that share the frame so far
  int64_t rows = partition->rows;   // in it

  for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
    const Cut cut = {.points = partition->grid.hi[axis],
                     .ranks = ranks,
                     .parts = parts_along(partition, axis, ranks)};
    const int64_t cross_section = rows / cut.points;

    int64_t part = 0;
    if (key->by == BY_RANK)
      part = even_owner(ranks, cut.parts, key->rank - frame.rank);
    else if (key->by == BY_POINT)
      part = part_holding(cut, key->point[axis]);
    else
      part = part_holding(cut, (key->row - frame.first_row) / max64(cross_section, 1));

    frame.box.lo[axis] = points_before(cut, part);
    frame.box.hi[axis] = points_before(cut, part + 1);
    frame.rank += (int)ranks_before(cut, part);
    frame.first_row += cross_section * frame.box.lo[axis];

    rows = cross_section * box_side(&frame.box, axis);
    ranks = ranks_before(cut, part + 1) - ranks_before(cut, part);
  }
  return frame;
}

// The area of all cuts, with the penalties above.
static double cut_cost(const int64_t sides[3], int ranks, int layers, int strips) {
  const double x = (double)sides[AXIS_X];
  const double y = (double)sides[AXIS_Y];
  const double z = (double)sides[AXIS_Z];
  const double along_x = (double)ranks / layers / strips;

  double cost = (layers - 1) * x * y + (strips - 1) * x * z + (along_x - 1) * y * z;
  if (ranks % (layers * strips) != 0) cost *= IRREGULAR_PENALTY;
  if (ceil(along_x) > x) cost *= EMPTY_RANKS_PENALTY * along_x / x;
  return cost;
}

// Ties go to cuts along z, then y, which keep the lines along x long.
static void choose_cuts(Partition *partition) {
  const int64_t *sides = partition->grid.hi;
  const int ranks = partition->ranks;

  double least_cost = INFINITY;
  for (int layers = (int)min64(ranks, sides[AXIS_Z]); layers >= 1; layers--) {
    for (int strips = (int)min64(ranks / layers, sides[AXIS_Y]); strips >= 1; strips--) {
      const double cost = cut_cost(sides, ranks, layers, strips);
      if (cost >= least_cost) continue;

      least_cost = cost;
      partition->layers = layers;
      partition->strips = strips;
    }
  }
}

Partition partition_grid(PartitionKind kind, const int64_t sides[3], int ranks) {
  const Box grid = {.hi = {sides[0], sides[1], sides[2]}};
  Partition partition = {.kind = kind,
                         .ranks = ranks,
                         .rows = box_volume(&grid),
                         .grid = grid,
                         .block_size = 1,
                         .layers = 1,
                         .strips = 1};
  if (kind != PARTITION_ROWS) choose_cuts(&partition);
  return partition;
}

Partition partition_rows(GlobalIndex rows, int ranks, int block_size) {
  const int64_t sides[3] = {1, 1, rows};
  Partition partition = partition_grid(PARTITION_ROWS, sides, ranks);
  partition.block_size = block_size;
  return partition;
}

GlobalIndex partition_first_row(const Partition *partition, int rank) {
  const int block_size = partition->block_size;
  if (partition->first_rows) return partition->first_rows[rank];

  // The rank after the last has no box. The even split puts it at the end of the rows.
  const bool is_past_last = rank == partition->ranks;
  if (partition->kind == PARTITION_ROWS || is_past_last)
    return block_size * even_split(partition->rows / block_size, partition->ranks, rank);
  return find_box(partition, &(Key){.by = BY_RANK, .rank = rank}).first_row;
}

int64_t partition_row_count(const Partition *partition, int rank) {
  return partition_first_row(partition, rank + 1) - partition_first_row(partition, rank);
}

// Bisects for the last rank that starts at or before this row.
static int listed_owner(const Partition *partition, GlobalIndex row) {
  int rank = 0;
  int candidates = partition->ranks;
  while (candidates > 1) {
    const int half = candidates / 2;
    if (partition->first_rows[rank + half] <= row) rank += half;
    candidates -= half;
  }
  return rank;
}

int partition_owner(const Partition *partition, GlobalIndex row) {
  if (partition->kind == PARTITION_BOX)
    return find_box(partition, &(Key){.by = BY_ROW, .row = row}).rank;

  if (partition->first_rows) return listed_owner(partition, row);

  const GlobalIndex mesh_node = row / partition->block_size;
  return (int)even_owner(partition->rows / partition->block_size, partition->ranks, mesh_node);
}

Frame partition_frame(const Partition *partition, int rank) {
  if (partition->kind != PARTITION_BOX)
    return (Frame){.rank = rank, .first_row = 0, .box = partition->grid};
  return find_box(partition, &(Key){.by = BY_RANK, .rank = rank});
}

Frame partition_frame_at(const Partition *partition, const int64_t point[3]) {
  return find_box(partition, &(Key){.by = BY_POINT, .point = point});
}

GlobalIndex partition_row_of_point(const Partition *partition, const int64_t point[3]) {
  if (partition->kind == PARTITION_ROWS) return box_index(&partition->grid, point);

  const Frame frame = partition_frame_at(partition, point);
  return frame.first_row + box_index(&frame.box, point);
}

int partition_middle_rank(const Partition *partition) {
  const int64_t *sides = partition->grid.hi;
  const int64_t centre[3] = {sides[0] / 2, sides[1] / 2, sides[2] / 2};
  return partition_owner(partition, partition_row_of_point(partition, centre));
}

// A grid with a point for each box. If the boxes are regular, a point's number is the box's rank.
static Box grid_of_boxes(const Partition *partition) {
  const int along_x = partition->ranks / partition->layers / partition->strips;
  return (Box){.hi = {along_x, partition->strips, partition->layers}};
}

// Least for the most boxes, and among those for the least area of the cuts between clusters.
static double cluster_cost(const Partition *partition, const Box *boxes, const int shape[3]) {
  double cost = -(double)shape[0] * shape[1] * shape[2] * WORTH_OF_BOX;
  for (int axis = 0; axis < 3; axis++) {
    // A cut across an axis has the area of the grid's volume over that side.
    const double cuts = (double)boxes->hi[axis] / shape[axis] - 1;
    cost += cuts / (double)max64(partition->grid.hi[axis], boxes->hi[axis]);
  }
  return cost;
}

// Tries every shape that tiles the grid of boxes, and whose boxes divide a node's ranks.
void partition_cluster(Partition *partition, int ranks_per_node) {
  partition->ranks_per_node = ranks_per_node;

  const Box boxes = grid_of_boxes(partition);
  const bool is_regular = box_volume(&boxes) == partition->ranks;
  if (partition->kind != PARTITION_BOX || !is_regular) return;

  double least_cost = INFINITY;
  for (int z = 1; z <= boxes.hi[AXIS_Z]; z++) {
    if (boxes.hi[AXIS_Z] % z != 0) continue;
    for (int y = 1; y <= boxes.hi[AXIS_Y]; y++) {
      if (boxes.hi[AXIS_Y] % y != 0) continue;
      for (int x = 1; x <= min64(boxes.hi[AXIS_X], ranks_per_node); x++) {
        if (boxes.hi[AXIS_X] % x != 0 || ranks_per_node % (x * y * z) != 0) continue;

        const int shape[3] = {x, y, z};
        const double cost = cluster_cost(partition, &boxes, shape);
        if (cost < least_cost) {
          least_cost = cost;
          memcpy(partition->cluster_shape, shape, sizeof shape);
        }
      }
    }
  }
}

// A grid with a point for each box of one cluster.
static Box grid_within_cluster(const Partition *partition) {
  const int *shape = partition->cluster_shape;
  return (Box){.hi = {shape[0], shape[1], shape[2]}};
}

// A grid with a point for each cluster.
static Box grid_of_clusters(const Partition *partition) {
  Box clusters = grid_of_boxes(partition);
  for (int axis = 0; axis < 3; axis++) clusters.hi[axis] /= partition->cluster_shape[axis];
  return clusters;
}

// Places run through the boxes of one cluster, and then on to the next cluster.
int partition_rank_at_place(const Partition *partition, int place) {
  const Box cluster = grid_within_cluster(partition);
  const int64_t cluster_size = box_volume(&cluster);
  if (cluster_size <= 1) return place;

  const Box clusters = grid_of_clusters(partition);
  int64_t cluster_at[3];
  int64_t within[3];
  box_point(&clusters, place / cluster_size, cluster_at);
  box_point(&cluster, place % cluster_size, within);

  const Box boxes = grid_of_boxes(partition);
  int64_t box_at[3];
  for (int axis = 0; axis < 3; axis++)
    box_at[axis] = cluster_at[axis] * cluster.hi[axis] + within[axis];
  return (int)box_index(&boxes, box_at);
}

int partition_place_of_rank(const Partition *partition, int rank) {
  const Box cluster = grid_within_cluster(partition);
  const int64_t cluster_size = box_volume(&cluster);
  if (cluster_size <= 1) return rank;

  const Box boxes = grid_of_boxes(partition);
  int64_t box_at[3];
  box_point(&boxes, rank, box_at);

  int64_t cluster_at[3];
  int64_t within[3];
  for (int axis = 0; axis < 3; axis++) {
    cluster_at[axis] = box_at[axis] / cluster.hi[axis];
    within[axis] = box_at[axis] % cluster.hi[axis];
  }

  const Box clusters = grid_of_clusters(partition);
  return (int)(box_index(&clusters, cluster_at) * cluster_size + box_index(&cluster, within));
}
