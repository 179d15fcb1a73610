// Sends each entry of a triangle to its own row, and its mirror image to the owner of its column.
#include "file/mirror.h"

#include "comm/router.h"
#include "file/file_shares.h"

static void count_entries(void *rows, const void *entries, int count) {
  stored_rows_count(rows, entries, count);
}

static void add_entries(void *rows, const void *entries, int count) {
  stored_rows_add(rows, entries, count);
}

static void send_mirrored(const StoredRows *old, const Partition *partition, bool upper, bool last,
                          Router router) {
  OwnerCache owner = {.partition = partition};
  for (LocalIndex i = 0; i < old->source.rows; i++) {
    for (int64_t k = old->start[i]; k < old->start[i + 1]; k++) {
      const Entry entry = {old->source.first_row + i, old->column[k], old->value[k]};
      if (!is_in_triangle(entry, upper)) continue;

      *(Entry *)router_next(&router, comm_team()->rank) = entry;
      if (entry.column != entry.row)
        *(Entry *)router_next(&router, cached_owner(&owner, entry.column)) =
            (Entry){entry.column, entry.row, entry.value};
    }
    if (last) stored_rows_forget_behind(old, i);
  }
  router_finish(&router);
}

StoredRows *rows_count_mirrored(const StoredRows *old, const Partition *partition, bool upper) {
  StoredRows *whole = stored_rows_create(old->source.first_row, old->source.rows);
  send_mirrored(old, partition, upper, false, router_create(sizeof(Entry), count_entries, whole));
  return whole;
}

void rows_mirror(StoredRows *old, const Partition *partition, bool upper, StoredRows *whole) {
  stored_rows_make_room(whole, stored_rows_counted(whole));
  send_mirrored(old, partition, upper, true, router_create(sizeof(Entry), add_entries, whole));
  old->source.destroy(&old->source);
}
