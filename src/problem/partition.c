#include "problem/partition.h"

#include <math.h>
#include <string.h>

IMPLEMENTS(PARTITION_LIST, PARTITION_ROWS, PARTITION_BOX, PARTITION_METIS);

// One level of the nested cut: `ranks` ranks in `parts` groups along an axis of `points` points.
typedef struct {
  int64_t points, ranks, parts;
} Cut;

// The inverse of even_split.
static int64_t even_owner(int64_t total, int64_t parts, int64_t item) {
  const int64_t small = total / parts, in_large_parts = (total % parts) * (small + 1);
  return item < in_large_parts ? item / (small + 1)
                               : total % parts + (item - in_large_parts) / small;
}

static int64_t ranks_before(Cut cut, int64_t part) {
  return even_split(cut.ranks, cut.parts, part);
}

static int64_t points_before(Cut cut, int64_t part) {
  if (cut.ranks % cut.parts == 0) return even_split(cut.points, cut.parts, part);
  return (cut.points * ranks_before(cut, part) + cut.ranks / 2) / cut.ranks;
}

static int64_t part_holding(Cut cut, int64_t coordinate) {
  int64_t low = 0, high = cut.parts - 1;
  while (low < high) {
    const int64_t middle = (low + high + 1) / 2;
    if (points_before(cut, middle) <= coordinate)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

typedef enum { BY_RANK, BY_POINT, BY_ROW } Lookup;

// Descends from layers to strips to boxes. `key` is a rank, a point or a row.
static Cell find_cell(const Partition *partition, Lookup lookup, const int64_t *key) {
  Cell cell = {.box = partition->grid};
  int64_t ranks = partition->ranks, cross_section = partition->rows;
  for (int axis = 2; axis >= 0; axis--) {
    const int64_t parts = axis == 2 ? partition->layers : axis == 1 ? partition->strips : ranks;
    const Cut cut = {partition->grid.hi[axis], ranks, parts};
    cross_section /= cut.points;
    const int64_t part = lookup == BY_RANK ? even_owner(ranks, parts, *key - cell.rank)
                         : lookup == BY_POINT
                             ? part_holding(cut, key[axis])
                             : part_holding(cut, (*key - cell.first_row) / max64(cross_section, 1));
    cell.box.lo[axis] = points_before(cut, part);
    cell.box.hi[axis] = points_before(cut, part + 1);
    cell.rank += (int)ranks_before(cut, part);
    cell.first_row += cross_section * cell.box.lo[axis];
    cross_section *= box_side(&cell.box, axis);
    ranks = ranks_before(cut, part + 1) - ranks_before(cut, part);
  }
  return cell;
}

// The area of all cuts, weighted against cuts that leave ranks empty or give them more neighbours.
static double cut_cost(const int64_t sides[3], int ranks, int layers, int strips) {
  const double along_x = (double)ranks / layers / strips;
  const double x = (double)sides[0], y = (double)sides[1], z = (double)sides[2];
  const double area = (layers - 1) * x * y + (strips - 1) * x * z + (along_x - 1) * y * z;
  const bool regular = ranks % (layers * strips) == 0;
  return area * (regular ? 1 : 1.6) * (ceil(along_x) > x ? 100 * along_x / x : 1);
}

Partition partition_grid(PartitionKind kind, const int64_t sides[3], int ranks) {
  const Box grid = {.hi = {sides[0], sides[1], sides[2]}};
  Partition partition = {kind,        ranks,       box_volume(&grid), grid,
                         .layers = 1, .strips = 1, .block_size = 1};
  if (kind == PARTITION_ROWS) return partition;
  double least = INFINITY;
  // Ties go to cuts along z, then y, which keep the lines along x long.
  for (int layers = (int)min64(ranks, sides[2]); layers >= 1; layers--)
    for (int strips = (int)min64(ranks / layers, sides[1]); strips >= 1; strips--) {
      const double cost = cut_cost(sides, ranks, layers, strips);
      if (cost >= least) continue;
      least = cost;
      partition.layers = layers;
      partition.strips = strips;
    }
  return partition;
}

Partition partition_rows(GlobalIndex rows, int ranks, int block_size) {
  Partition partition = partition_grid(PARTITION_ROWS, (int64_t[]){1, 1, rows}, ranks);
  partition.block_size = block_size;
  return partition;
}

GlobalIndex partition_first_row(const Partition *partition, int rank) {
  const int size = partition->block_size;
  if (partition->first_mesh_nodes) return size * partition->first_mesh_nodes[rank];
  if (partition->kind == PARTITION_ROWS || rank == partition->ranks)
    return size * even_split(partition->rows / size, partition->ranks, rank);
  return find_cell(partition, BY_RANK, (int64_t[]){rank}).first_row;
}

int64_t partition_row_count(const Partition *partition, int rank) {
  return partition_first_row(partition, rank + 1) - partition_first_row(partition, rank);
}

int partition_owner(const Partition *partition, GlobalIndex row) {
  if (partition->kind == PARTITION_BOX) return find_cell(partition, BY_ROW, &row).rank;
  const GlobalIndex node = row / partition->block_size;
  if (!partition->first_mesh_nodes)
    return (int)even_owner(partition->rows / partition->block_size, partition->ranks, node);
  int rank = 0;
  for (int left = partition->ranks, half; (half = left / 2); left -= half)
    rank += partition->first_mesh_nodes[rank + half] <= node ? half : 0;
  return rank;
}

GlobalIndex partition_row_of_point(const Partition *partition, const int64_t point[3]) {
  if (partition->kind == PARTITION_ROWS) return box_index(&partition->grid, point);
  const Cell cell = find_cell(partition, BY_POINT, point);
  return cell.first_row + box_index(&cell.box, point);
}

int partition_middle_rank(const Partition *partition) {
  const int64_t *sides = partition->grid.hi, centre[3] = {sides[0] / 2, sides[1] / 2, sides[2] / 2};
  return partition_owner(partition, partition_row_of_point(partition, centre));
}

Cell partition_frame(const Partition *partition, int rank) {
  if (partition->kind != PARTITION_BOX) return (Cell){rank, 0, partition->grid};
  return find_cell(partition, BY_RANK, (int64_t[]){rank});
}

Cell partition_cell_at(const Partition *partition, const int64_t point[3]) {
  return find_cell(partition, BY_POINT, point);
}

static Box grid_of_boxes(const Partition *partition) {
  const int layers = partition->layers, strips = partition->strips;
  return (Box){.hi = {partition->ranks / layers / strips, strips, layers}};
}

// The most boxes that divide both the grid and a node's ranks, and then the least surface.
void partition_group(Partition *partition, int ranks_per_node) {
  const Box boxes = grid_of_boxes(partition);
  const int64_t *count = boxes.hi, *sides = partition->grid.hi;
  partition->ranks_per_node = ranks_per_node;
  double best = INFINITY;
  for (int z = 1; box_volume(&boxes) == partition->ranks && z <= count[2]; z++)
    for (int y = 1; count[2] % z == 0 && y <= count[1]; y++)
      for (int x = 1; count[1] % y == 0 && x <= min64(count[0], ranks_per_node); x++) {
        const int group[3] = {x, y, z};
        if (count[0] % x || ranks_per_node % (x * y * z) || partition->kind != PARTITION_BOX)
          continue;
        double cost = -(double)x * y * z * 4; // the cuts below add up to less than 3
        for (int a = 0; a < 3; a++)
          cost += ((double)count[a] / group[a] - 1) / (double)max64(sides[a], count[a]);
        if (cost < best) best = cost, memcpy(partition->group, group, sizeof group);
      }
}

int partition_rank_at(const Partition *partition, int place, bool inverse) {
  const int *shape = partition->group, size = shape[0] * shape[1] * shape[2];
  if (size <= 1) return place;
  const Box boxes = grid_of_boxes(partition), group = {.hi = {shape[0], shape[1], shape[2]}};
  const Box groups = {
      .hi = {boxes.hi[0] / shape[0], boxes.hi[1] / shape[1], boxes.hi[2] / shape[2]}};
  int64_t at[3], within[3];
  box_point(inverse ? &boxes : &groups, inverse ? place : place / size, at);
  box_point(&group, place % size, within);
  for (int a = 0; a < 3; a++) {
    if (inverse) within[a] = at[a] % shape[a];
    at[a] = inverse ? at[a] / shape[a] : at[a] * shape[a] + within[a];
  }
  return (int)(inverse ? box_index(&groups, at) * size + box_index(&group, within)
                       : box_index(&boxes, at));
}
