// Sends records to any ranks of the team, in rounds small enough to bound the memory in use and to
// keep every count within MPI's int, however much there is to send.
#pragma once

#include "comm/comm.h"

// Gets a round's records, ordered by sender.
typedef void Delivery(void *context, const void *records, int count);

typedef struct {
  Delivery *deliver;
  void *context;
  size_t record_bytes;
  MPI_Datatype type; // of a record

  // What this rank sends in the current round.
  int count;
  int room;
  char *outgoing;
  int *destination; // of each record
  char *sorted;     // the same records, by destination

  char *inbox;
  int inbox_room;

  // The arguments of MPI_Alltoallv, for each rank.
  int *send_counts;
  int *send_at;
  int *receive_counts;
  int *receive_at;
} Router;

// All ranks of the team create a router, send any number of records, and finish it.
Router router_create(size_t record_bytes, Delivery *deliver, void *context);
void router_finish(Router *router);

// One round, which every rank joins when its room is full or it finishes. Returns false, having
// delivered nothing, once no rank has any to send.
bool router_exchange(Router *router);

// Returns room for a record that is to go to this rank. Fill it before the next call.
static inline void *router_next(Router *router, int destination) {
  if (router->count == router->room) router_exchange(router);

  const int at = router->count;
  router->count++;
  router->destination[at] = destination;
  return router->outgoing + router->record_bytes * (size_t)at;
}
