// The lists of suspects, and of those not judged. The thread that saves an interrupted run reads
// both.
#include "bench/suspects.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/watch.h"

#include <string.h>

const char *const suspect_kind_names[] = {
    [SUSPECT_SLOW] = "slow", [SUSPECT_LINK] = "link", [SUSPECT_WRONG] = "wrong"};

static void append(Suspects *suspects, const Suspect *suspect) {
  interrupt_lock();
  suspects->list = memory_make_room(suspects->list, suspects->count, sizeof *suspect);
  suspects->list[suspects->count++] = *suspect;
  interrupt_unlock();
}

Suspect suspect_of(SuspectKind kind, int rank, const char *host, double since_seconds) {
  Suspect suspect = {.kind = kind, .rank = rank, .since_seconds = since_seconds};
  APPEND(suspect.host, "%s", host);
  return suspect;
}

void suspects_add(Suspects *suspects, Suspect suspect, const char *format, ...) {
  APPEND_ARGUMENTS(suspect.text, format);

  const int decimals = suspect.since_seconds < 100 ? 1 : 0;
  if (!isnan(suspect.since_seconds))
    APPEND(suspect.text, ", from %.*f s", decimals, suspect.since_seconds);

  append(suspects, &suspect);
}

int suspects_count_of(const Suspects *suspects, SuspectKind kind) {
  int count = 0;
  for (int i = 0; i < suspects->count; i++)
    if (suspects->list[i].kind == kind) count++;
  return count;
}

enum { TAG_SUSPECT = 4 };

static void receive_suspects(Suspects *suspects, const Group *group, const int *counts) {
  for (int rank = 1; rank < group->size; rank++) {
    for (int i = 0; i < counts[rank]; i++) {
      Suspect other;
      MPI_Recv(&other, sizeof other, MPI_BYTE, rank, TAG_SUSPECT, group->comm, MPI_STATUS_IGNORE);
      append(suspects, &other);
    }
  }
}

// Each send waits for its receive, so that thousands cannot swamp rank 0.
static void send_suspects(Suspects *suspects, const Group *group) {
  for (int i = 0; i < suspects->count; i++)
    MPI_Ssend(&suspects->list[i], sizeof(Suspect), MPI_BYTE, 0, TAG_SUSPECT, group->comm);
  suspects->count = 0;
}

void suspects_collect(Suspects *suspects, const Group *group) {
  int *counts = comm_gather(group, &suspects->count, sizeof *counts);

  watch_wait_for("other ranks");
  if (group->rank == 0)
    receive_suspects(suspects, group, counts);
  else
    send_suspects(suspects, group);
  watch_go_on();

  memory_release(counts);
}

static Unjudged *entry_for(UnjudgedList *all, SuspectKind for_kind, const char *reason) {
  for (Unjudged *entry = all->list; entry < all->list + all->count; entry++)
    if (entry->for_kind == for_kind && strcmp(entry->reason, reason) == 0) return entry;

  all->list = memory_make_room(all->list, all->count, sizeof(Unjudged));
  Unjudged *entry = &all->list[all->count++];
  *entry = (Unjudged){.for_kind = for_kind};
  APPEND(entry->reason, "%s", reason);
  return entry;
}

void unjudged_add(UnjudgedList *all, SuspectKind for_kind, int rank, const char *reason) {
  interrupt_lock();
  Unjudged *entry = entry_for(all, for_kind, reason);
  entry->ranks = memory_make_room(entry->ranks, entry->count, sizeof(int));
  entry->ranks[entry->count++] = rank;
  interrupt_unlock();
}

void unjudged_destroy(UnjudgedList *all) {
  for (int i = 0; i < all->count; i++) memory_release(all->list[i].ranks);
  memory_release(all->list);
}
