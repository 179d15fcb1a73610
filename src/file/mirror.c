// Sends each entry of a triangle to its own row, and its mirror image to the owner of its column.
#include "file/mirror.h"

#include "comm/router.h"

static void count_entries(void *rows, const void *entries, int count) {
  stored_rows_count(rows, entries, count);
}

static void add_entries(void *rows, const void *entries, int count) {
  stored_rows_add(rows, entries, count);
}

static void send_row(Router *router, OwnerCache *owners, const StoredRows *old, LocalIndex i,
                     Triangle kept) {
  const int own_rank = comm_team()->rank;
  for (int64_t k = old->start[i]; k < old->start[i + 1]; k++) {
    const Entry entry = stored_rows_entry(old, i, k);
    if (!is_in_triangle(entry, kept)) continue;

    Entry *itself = router_next(router, own_rank);
    *itself = entry;
    if (entry.column == entry.row) continue;

    Entry *image = router_next(router, cached_owner(owners, entry.column));
    *image = mirror_image(entry);
  }
}

StoredRows *mirror_count(const StoredRows *old, const Partition *partition, Triangle kept) {
  StoredRows *whole = stored_rows_create(old->source.first_row, old->source.rows);

  Router router = router_create(sizeof(Entry), count_entries, whole);
  OwnerCache owners = {.partition = partition};
  for (LocalIndex i = 0; i < old->source.rows; i++) send_row(&router, &owners, old, i, kept);
  router_finish(&router);
  return whole;
}

void mirror_fill(StoredRows *old, const Partition *partition, Triangle kept, StoredRows *whole) {
  stored_rows_make_room(whole, stored_rows_counted(whole));

  Router router = router_create(sizeof(Entry), add_entries, whole);
  OwnerCache owners = {.partition = partition};
  for (LocalIndex i = 0; i < old->source.rows; i++) {
    send_row(&router, &owners, old, i, kept);
    stored_rows_forget_behind(old, i);
  }
  router_finish(&router);

  old->source.destroy(&old->source);
}
