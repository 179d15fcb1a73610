#include "file/move_rows.h"

#include "base/memory.h"
#include "comm/router.h"
#include "file/file_shares.h"
#include "file/pattern.h"
#include "problem/split_rows.h"

#include <string.h>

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
  const int size = partition->block_size;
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
    stored_rows_forget_behind(old, i);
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
    const GlobalIndex row = renumbered(old->source.first_row + i, new_node, partition->block_size);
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
