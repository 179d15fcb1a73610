// Sends each row to its new owner: first its length, and then its renumbered entries.
#include "file/move_rows.h"

#include "base/memory.h"
#include "comm/router.h"
#include "file/traits.h"
#include "problem/split_rows.h"

typedef struct {
  const StoredRows *old;
  const Partition *partition;
  const LocalIndex *new_row;

  StoredRows *rows;
  int64_t *taken_in_unit; // places, in each unit of UNIT_ROWS of the new rows
} Move;

typedef struct {
  GlobalIndex row;
  int64_t length;
} RowLength;

static inline GlobalIndex new_number(const Move *move, GlobalIndex index) {
  return renumbered(index, move->new_row);
}

static void take_lengths(void *context, const void *records, int count) {
  StoredRows *rows = context;
  const RowLength *lengths = records;
  for (int i = 0; i < count; i++)
    rows->start[lengths[i].row - rows->source.first_row + 1] = lengths[i].length;
}

static void send_lengths(const Move *move) {
  const StoredRows *old = move->old;
  Router router = router_create(sizeof(RowLength), take_lengths, move->rows);
  OwnerCache owners = {.partition = move->partition};

  for (LocalIndex i = 0; i < old->source.rows; i++) {
    const GlobalIndex row = new_number(move, old->source.first_row + i);
    RowLength *outgoing = router_next(&router, cached_owner(&owners, row));
    *outgoing = (RowLength){.row = row, .length = stored_rows_length(old, i)};
  }
  router_finish(&router);
}

// Rows come in any order. Each takes the next free place in its unit: in their proper places they
// would touch every page at once, before the old rows have given any back.
static inline int64_t take_place(const Move *move, int64_t i) {
  const int64_t unit = i / UNIT_ROWS;
  const int64_t place = move->rows->start[unit * UNIT_ROWS] + move->taken_in_unit[unit];
  move->taken_in_unit[unit] += stored_rows_length(move->rows, i);
  return place;
}

static void take_entries(void *context, const void *records, int count) {
  const Move *move = context;
  const Entry *entries = records;
  StoredRows *rows = move->rows;

  for (int k = 0; k < count; k++) {
    const int64_t i = entries[k].row - rows->source.first_row;
    const bool opens_row = rows->end[i] == 0;
    const int64_t place = opens_row ? take_place(move, i) : rows->end[i];

    if (rows->narrow)
      rows->narrow[place] = (LocalIndex)entries[k].column;
    else
      rows->column[place] = entries[k].column;
    rows->value[place] = entries[k].value;
    rows->end[i] = place + 1;
  }
}

// Finds a row's new columns in ascending order, and each one's place in the old row. The places are
// doubles, so that sort_row can carry them along as it does values.
static void renumber_columns(const Move *move, LocalIndex i, GlobalIndex *column,
                             double *old_place) {
  const StoredRows *old = move->old;
  const int64_t first = old->start[i];
  const int64_t length = stored_rows_length(old, i);

  for (int64_t k = 0; k < length; k++) {
    column[k] = new_number(move, old->narrow ? old->narrow[first + k] : old->column[first + k]);
    old_place[k] = (double)k;
  }
  if (move->new_row) sort_row(column, old_place, length);
}

static void send_entries(Move *move) {
  const StoredRows *old = move->old;
  const int64_t longest = stored_rows_longest(old);
  GlobalIndex *column = ALLOCATE(GlobalIndex, longest);
  double *old_place = ALLOCATE(double, longest);

  Router router = router_create(sizeof(Entry), take_entries, move);
  OwnerCache owners = {.partition = move->partition};
  for (LocalIndex i = 0; i < old->source.rows; i++) {
    const bool is_sorted_already = !old->narrow && stored_rows_repeats_columns(old, i);
    if (!is_sorted_already) renumber_columns(move, i, column, old_place);

    const GlobalIndex row = new_number(move, old->source.first_row + i);
    const int owner = cached_owner(&owners, row);
    const int64_t length = stored_rows_length(old, i);
    const double *value = old->value + old->start[i];
    for (int64_t k = 0; k < length; k++) {
      Entry *outgoing = router_next(&router, owner);
      *outgoing = (Entry){.row = row, .column = column[k], .value = value[(int64_t)old_place[k]]};
    }
    stored_rows_forget_behind(old, i);
  }
  router_finish(&router);

  RELEASE(column, old_place);
}

static void make_room(StoredRows *rows, GlobalIndex all_rows) {
  stored_rows_make_room(rows, stored_rows_counted(rows));
  if (all_rows <= LOCAL_INDEX_LIMIT && stored_rows_are_short(rows))
    rows->narrow = (LocalIndex *)rows->column;

  memory_use_small_pages(rows->column);
  memory_use_small_pages(rows->value);
  rows->end = ALLOCATE(int64_t, rows->source.rows);
}

StoredRows *move_rows(StoredRows *old, const Partition *partition, const LocalIndex *new_row) {
  const int rank = comm_team()->rank;
  const LocalIndex count = (LocalIndex)partition_row_count(partition, rank);
  Move move = {.old = old,
               .partition = partition,
               .new_row = new_row,
               .rows = stored_rows_create(partition_first_row(partition, rank), count),
               .taken_in_unit = ALLOCATE(int64_t, count / UNIT_ROWS + 1)};

  send_lengths(&move);
  make_room(move.rows, partition->rows);
  send_entries(&move);

  memory_release(move.taken_in_unit);
  old->source.destroy(&old->source);
  return move.rows;
}
