// Sorts each round's records by their destination, and exchanges them with MPI_Alltoallv.
#include "comm/router.h"

#include "base/memory.h"

#include <string.h>

// A round fits in cache, and even if all ranks send to one, that one gets at most INBOX_RECORDS
// (or LEAST_ROOM from each rank, in the largest jobs).
enum { MOST_ROOM = 16384, LEAST_ROOM = 128, INBOX_RECORDS = 1 << 20 };

Router router_create(size_t record_bytes, Delivery *deliver, void *context) {
  const int ranks = comm_team()->size;
  const int room = (int)min64(MOST_ROOM, max64(LEAST_ROOM, INBOX_RECORDS / ranks));

  Router router = {.deliver = deliver,
                   .context = context,
                   .room = room,
                   .outgoing = memory_allocate(record_bytes * (size_t)room),
                   .destination = ALLOCATE(int, room),
                   .record_bytes = record_bytes,
                   .sorted = memory_allocate(record_bytes * (size_t)room),
                   .send_counts = ALLOCATE(int, ranks),
                   .send_at = ALLOCATE(int, ranks),
                   .receive_counts = ALLOCATE(int, ranks),
                   .receive_at = ALLOCATE(int, ranks)};

  MPI_Type_contiguous((int)record_bytes, MPI_BYTE, &router.type);
  MPI_Type_commit(&router.type);
  return router;
}

void router_finish(Router *router) {
  // Other ranks may have more rounds to send.
  while (router_exchange(router)) continue;

  RELEASE(router->outgoing, router->destination, router->sorted, router->inbox, router->send_counts,
          router->send_at, router->receive_at, router->receive_counts);
  MPI_Type_free(&router->type);
}

// Finds where each rank's records start if they follow each other. Returns their total.
static int lay_out(const int *counts, int *at, int ranks) {
  int total = 0;
  for (int rank = 0; rank < ranks; rank++) {
    at[rank] = total;
    total += counts[rank];
  }
  return total;
}

// Records mostly come in long runs for one destination, which are counted and copied as one.
static int run_length(const int *destination, int first, int count) {
  int end = first + 1;
  while (end < count && destination[end] == destination[first]) end++;
  return end - first;
}

static void count_by_destination(Router *router, int count, int ranks) {
  memset(router->send_counts, 0, sizeof(int) * (size_t)ranks);

  int first = 0;
  while (first < count) {
    const int run = run_length(router->destination, first, count);
    router->send_counts[router->destination[first]] += run;
    first += run;
  }
}

static void sort_by_destination(Router *router, int count, int ranks) {
  const size_t bytes = router->record_bytes;
  int *next_place = router->send_at; // borrowed until the records are in place
  lay_out(router->send_counts, next_place, ranks);

  int first = 0;
  while (first < count) {
    const int run = run_length(router->destination, first, count);
    const int rank = router->destination[first];
    memcpy(router->sorted + bytes * (size_t)next_place[rank],
           router->outgoing + bytes * (size_t)first, bytes * (size_t)run);
    next_place[rank] += run;
    first += run;
  }

  lay_out(router->send_counts, router->send_at, ranks);
}

static void make_room_in_inbox(Router *router, int records) {
  if (router->inbox && records <= router->inbox_room) return;

  memory_release(router->inbox);
  router->inbox_room = records + records / 4; // so that a slightly larger round fits too
  router->inbox = memory_allocate(router->record_bytes * (size_t)router->inbox_room);
}

bool router_exchange(Router *router) {
  const Group *team = comm_team();
  const int count = router->count;
  router->count = 0;
  if (comm_sum_counts(team, count) == 0) return false;

  count_by_destination(router, count, team->size);
  sort_by_destination(router, count, team->size);

  WAITING_FOR_RANKS(MPI_Alltoall(router->send_counts, 1, MPI_INT, router->receive_counts, 1,
                                 MPI_INT, team->comm));
  const int arriving = lay_out(router->receive_counts, router->receive_at, team->size);
  make_room_in_inbox(router, arriving);

  WAITING_FOR_RANKS(MPI_Alltoallv(router->sorted, router->send_counts, router->send_at,
                                  router->type, router->inbox, router->receive_counts,
                                  router->receive_at, router->type, team->comm));
  router->deliver(router->context, router->inbox, arriving);
  return true;
}
