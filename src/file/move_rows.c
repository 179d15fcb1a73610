#include "file/move_rows.h"

#include "base/memory.h"
#include "comm/router.h"
#include "file/file_shares.h"
#include "file/pattern.h"
#include "problem/blocks.h"

#include <string.h>

static void count_entries(void *rows, const void *entries, int count) {
  stored_rows_count(rows, entries, count);
}

static void add_entries(void *rows, const void *entries, int count) {
  stored_rows_add(rows, entries, count);
}

static void forget_behind(const StoredRows *rows, LocalIndex row) {
  if (row % (4 * UNIT_ROWS) == 0 && row)
    rows->source.forget(&rows->source, row - 4 * UNIT_ROWS, row);
}

typedef struct {
  StoredRows *rows;
  int64_t *unit_fill;
} Arrivals;

static void take_lengths(void *context, const void *records, int count) {
  StoredRows *rows = ((Arrivals *)context)->rows;
  for (const Entry *entry = records; count--; entry++)
    rows->start[entry->row - rows->source.first_row + 1] = entry->column;
}

// Rows come in any order. Each takes the next place in its unit, or every page would be touched at
// once.
static void take_entries(void *context, const void *records, int count) {
  const Arrivals *arrivals = context;
  StoredRows *rows = arrivals->rows;
  for (const Entry *entry = records; count--; entry++) {
    const int64_t i = entry->row - rows->source.first_row,
                  length = rows->start[i + 1] - rows->start[i];
    int64_t *fill = &arrivals->unit_fill[i / UNIT_ROWS];
    if (!rows->end[i]) {
      rows->end[i] = rows->start[i - i % UNIT_ROWS] + *fill;
      *fill += length;
    }
    if (rows->narrow)
      rows->narrow[rows->end[i]] = (LocalIndex)entry->column;
    else
      rows->column[rows->end[i]] = entry->column;
    rows->value[rows->end[i]++] = entry->value;
  }
}

static void send_rows(Router *router, const StoredRows *old, const Partition *partition,
                      const LocalIndex *new_node) {
  const int size = partition->node_rows;
  OwnerCache owner = {.partition = partition};
  const int64_t longest = stored_rows_longest(old);
  GlobalIndex *column = ALLOCATE(GlobalIndex, longest);
  double *place = ALLOCATE(double, longest);
  for (LocalIndex i = 0; i < old->source.rows; i++) {
    const int64_t first = old->start[i], length = old->start[i + 1] - first;
    // The rows of a node mostly have the same columns, which are then sorted once.
    if (!i || old->narrow || length != first - old->start[i - 1] ||
        memcmp(old->column + first, old->column + first - length,
               sizeof *column * (size_t)length) != 0) {
      for (int64_t k = 0; k < length; k++) {
        column[k] = renumbered(old->narrow ? old->narrow[first + k] : old->column[first + k],
                               new_node, size);
        place[k] = (double)k;
      }
      if (new_node) sort_row(column, place, length);
    }
    const GlobalIndex row = renumbered(old->source.first_row + i, new_node, size);
    const int rank = cached_owner(&owner, row);
    for (int64_t k = 0; k < length; k++)
      *(Entry *)router_next(router, rank) =
          (Entry){row, column[k], old->value[first + (int64_t)place[k]]};
    forget_behind(old, i);
  }
  RELEASE(column, place);
}

StoredRows *rows_renumbered(StoredRows *old, const Partition *partition,
                            const LocalIndex *new_node) {
  const int rank = comm_team()->rank;
  const LocalIndex count = (LocalIndex)partition_row_count(partition, rank);
  StoredRows *rows = stored_rows_create(partition_first_row(partition, rank), count);
  Arrivals arrivals = {rows, ALLOCATE(int64_t, count / UNIT_ROWS + 1)};
  Router router = router_create(sizeof(Entry), take_lengths, &arrivals);
  OwnerCache owner = {.partition = partition};
  for (LocalIndex i = 0; i < old->source.rows; i++) {
    const GlobalIndex row = renumbered(old->source.first_row + i, new_node, partition->node_rows);
    *(Entry *)router_next(&router, cached_owner(&owner, row)) =
        (Entry){row, old->start[i + 1] - old->start[i], 0};
  }
  router_finish(&router);
  stored_rows_make_room(rows, stored_rows_counted(rows));
  if (partition->rows <= LOCAL_INDEX_LIMIT && stored_rows_are_short(rows))
    rows->narrow = (LocalIndex *)rows->column;
  memory_use_small_pages(rows->column);
  memory_use_small_pages(rows->value);
  rows->end = ALLOCATE(int64_t, count);
  router = router_create(sizeof(Entry), take_entries, &arrivals);
  send_rows(&router, old, partition, new_node);
  router_finish(&router);
  memory_release(arrivals.unit_fill);
  old->source.destroy(&old->source);
  return rows;
}

static void send_mirrored(const StoredRows *old, const Partition *partition, bool upper, bool last,
                          Router router) {
  OwnerCache owner = {.partition = partition};
  for (LocalIndex i = 0; i < old->source.rows; i++) {
    const GlobalIndex row = old->source.first_row + i;
    for (int64_t k = old->start[i]; k < old->start[i + 1]; k++) {
      const GlobalIndex column = old->column[k];
      if (upper ? column < row : column > row) continue;
      *(Entry *)router_next(&router, comm_team()->rank) = (Entry){row, column, old->value[k]};
      if (column != row)
        *(Entry *)router_next(&router, cached_owner(&owner, column)) =
            (Entry){column, row, old->value[k]};
    }
    if (last) forget_behind(old, i);
  }
  router_finish(&router);
}

StoredRows *rows_count_mirrored(const StoredRows *old, const Partition *partition, bool *upper) {
  StoredRows *whole = stored_rows_create(old->source.first_row, old->source.rows);
  *upper = triangle_upper_is_stored(old);
  send_mirrored(old, partition, *upper, false, router_create(sizeof(Entry), count_entries, whole));
  return whole;
}

void rows_mirror(StoredRows *old, const Partition *partition, bool upper, StoredRows *whole) {
  stored_rows_make_room(whole, stored_rows_counted(whole));
  send_mirrored(old, partition, upper, true, router_create(sizeof(Entry), add_entries, whole));
  old->source.destroy(&old->source);
}
