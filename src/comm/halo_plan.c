// A rank knows what it must receive. It asks the owners for that, and so they learn what to send.
#include "comm/halo_plan.h"

#include "base/memory.h"
#include "base/order.h"
#include "comm/comm.h"

#include <stdlib.h>
#include <string.h>

enum { TAG_WANTED = 1 };

// The rows that another rank wants from this one.
typedef struct {
  int rank; // first, so that ascending_int32 sorts by it
  int count;
  LocalIndex *rows;
} Request;

// Finds the owners, and turns the ghosts into their owners' local rows. The ghosts ascend, so those
// of one owner follow each other.
static void plan_receives(HaloPlan *plan, const Ghosts *ghosts, const Partition *partition,
                          LocalIndex *wanted) {
  OwnerCache owners = {.partition = partition};
  Neighbour *current = NULL;

  for (LocalIndex k = 0; k < ghosts->count; k++) {
    const int owner = cached_owner(&owners, ghosts->column[k]);
    if (!current || current->rank != owner) {
      plan->from = memory_make_room(plan->from, plan->receives, sizeof(Neighbour));
      current = &plan->from[plan->receives];
      *current = (Neighbour){.rank = owner, .first = k};
      plan->receives++;
    }

    current->count++;
    wanted[k] = (LocalIndex)(ghosts->column[k] - owners.first_row);
  }
}

// Returns false if none has arrived.
static bool receive_request(Request *request) {
  MPI_Comm comm = comm_team()->comm;
  MPI_Status status;
  int arrived = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, TAG_WANTED, comm, &arrived, &status);
  if (!arrived) return false;

  request->rank = status.MPI_SOURCE;
  MPI_Get_count(&status, MPI_INT32_T, &request->count);
  request->rows = ALLOCATE(LocalIndex, request->count);
  MPI_Recv(request->rows, request->count, MPI_INT32_T, request->rank, TAG_WANTED, comm,
           MPI_STATUS_IGNORE);
  return true;
}

// A rank cannot know how many will ask it, so all take what has arrived until the team has received
// as many requests as it sent. That needs only a scalar reduction, and no array over ranks.
static Request *collect_requests(int sent, int *received) {
  Request *requests = NULL;
  *received = 0;
  do {
    Request request;
    while (receive_request(&request)) {
      requests = memory_make_room(requests, *received, sizeof(Request));
      requests[*received] = request;
      *received += 1;
    }
  } while (comm_sum_counts(comm_team(), sent - *received) > 0);
  return requests;
}

static void plan_sends(HaloPlan *plan) {
  Request *requests = collect_requests(plan->receives, &plan->sends);
  if (plan->sends > 0) qsort(requests, (size_t)plan->sends, sizeof *requests, ascending_int32);

  plan->to = ALLOCATE(Neighbour, plan->sends);
  for (int i = 0; i < plan->sends; i++) {
    plan->to[i] = (Neighbour){
        .rank = requests[i].rank, .count = requests[i].count, .first = plan->send_count};
    plan->send_count += requests[i].count;
  }

  plan->send_rows = ALLOCATE(LocalIndex, plan->send_count);
  for (int i = 0; i < plan->sends; i++) {
    memcpy(plan->send_rows + plan->to[i].first, requests[i].rows,
           sizeof(LocalIndex) * (size_t)requests[i].count);
    memory_release(requests[i].rows);
  }
  memory_release(requests);
}

static int64_t count_stretches(const LocalIndex *rows, int64_t count) {
  int64_t stretches = 0;
  for (int64_t k = 0; k < count; k++)
    if (k == 0 || rows[k] != rows[k - 1] + 1) stretches++;
  return stretches;
}

HaloPlan halo_plan_create(const Ghosts *ghosts, const Partition *partition) {
  HaloPlan plan = {.ghost_count = ghosts->count};
  LocalIndex *wanted = ALLOCATE(LocalIndex, ghosts->count);
  plan_receives(&plan, ghosts, partition, wanted);

  MPI_Request *asking = ALLOCATE(MPI_Request, plan.receives);
  for (int i = 0; i < plan.receives; i++) {
    const Neighbour *owner = &plan.from[i];
    MPI_Isend(wanted + owner->first, owner->count, MPI_INT32_T, owner->rank, TAG_WANTED,
              comm_team()->comm, &asking[i]);
  }

  plan_sends(&plan);
  plan.stretches = count_stretches(plan.send_rows, plan.send_count);

  for (int i = 0; i < plan.receives; i++)
    WAITING_FOR_RANKS(MPI_Wait(&asking[i], MPI_STATUS_IGNORE));
  RELEASE(asking, wanted);
  return plan;
}
