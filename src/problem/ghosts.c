// The set of ghosts, as a list with a hash table that is never more than half full.
#include "problem/ghosts.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>

enum { EMPTY_SLOT = 0, FIRST_TABLE_SIZE = 64 };

// The column's slot, or the empty one where it belongs.
static LocalIndex *find_slot(const Ghosts *ghosts, GlobalIndex column) {
  for (uint64_t at = mix64((uint64_t)column);; at++) {
    LocalIndex *slot = &ghosts->slots[at & (ghosts->size - 1)];
    if (*slot == EMPTY_SLOT || ghosts->column[*slot - 1] == column) return slot;
  }
}

static void rebuild_table(Ghosts *ghosts) {
  memory_release(ghosts->slots);
  ghosts->slots = ALLOCATE(LocalIndex, ghosts->size);
  for (LocalIndex i = 0; i < ghosts->count; i++) *find_slot(ghosts, ghosts->column[i]) = i + 1;
}

static void grow(Ghosts *ghosts) {
  ghosts->size = ghosts->size == 0 ? FIRST_TABLE_SIZE : 2 * ghosts->size;
  ghosts->column = memory_grow(ghosts->column, sizeof(GlobalIndex) * (size_t)ghosts->count,
                               sizeof(GlobalIndex) * ghosts->size / 2);
  rebuild_table(ghosts);
}

void ghosts_add(Ghosts *ghosts, const GlobalIndex *columns, int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    if (ghosts->count > LOCAL_INDEX_LIMIT) return;
    if ((uint64_t)ghosts->count == ghosts->size / 2) grow(ghosts);

    LocalIndex *slot = find_slot(ghosts, columns[k]);
    if (*slot != EMPTY_SLOT) continue;
    ghosts->column[ghosts->count] = columns[k];
    ghosts->count++;
    *slot = ghosts->count;
  }
}

void ghosts_sort(Ghosts *ghosts) {
  if (ghosts->count == 0) return;
  qsort(ghosts->column, (size_t)ghosts->count, sizeof *ghosts->column, ascending_int64);
  rebuild_table(ghosts);
}

LocalIndex ghosts_find(const Ghosts *ghosts, GlobalIndex column) {
  return *find_slot(ghosts, column) - 1;
}

void ghosts_destroy(Ghosts *ghosts) {
  RELEASE(ghosts->column, ghosts->slots);
  *ghosts = (Ghosts){0};
}
