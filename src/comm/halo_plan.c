#include "comm/halo_plan.h"

#include "base/memory.h"
#include "base/order.h"
#include "comm/comm.h"

#include <stdlib.h>
#include <string.h>

enum { TAG_WANTED = 1 };

// The rows that another rank wants from this one.
typedef struct {
  int rank, count;
  LocalIndex *rows;
} Request;

// Finds the owners, and turns the ghosts into their owners' local rows.
static void find_owners(HaloPlan *plan, const Ghosts *ghosts, const Partition *partition,
                        LocalIndex *wanted) {
  GlobalIndex first_row = 0, end_row = 0;
  for (LocalIndex k = 0; k < ghosts->count; k++) {
    if (k == 0 || ghosts->column[k] >= end_row) {
      plan->from = memory_make_room(plan->from, plan->receives, sizeof(Neighbour));
      const int owner = partition_owner(partition, ghosts->column[k]);
      first_row = partition_first_row(partition, owner);
      end_row = partition_first_row(partition, owner + 1);
      plan->from[plan->receives++] = (Neighbour){owner, 0, k};
    }
    plan->from[plan->receives - 1].count++;
    wanted[k] = (LocalIndex)(ghosts->column[k] - first_row);
  }
}

// A rank cannot know how many will ask it, so all take what has arrived until the job has received
// as many requests as it sent. That needs only a scalar reduction, and no array over ranks.
static Request *collect_requests(int sent, int *count) {
  const Group *team = comm_team();
  Request *requests = NULL;
  do {
    MPI_Status status;
    int arrived = 0;
    while (MPI_Iprobe(MPI_ANY_SOURCE, TAG_WANTED, team->comm, &arrived, &status), arrived) {
      requests = memory_make_room(requests, *count, sizeof(Request));
      Request *request = &requests[(*count)++];
      request->rank = status.MPI_SOURCE;
      MPI_Get_count(&status, MPI_INT32_T, &request->count);
      request->rows = ALLOCATE(LocalIndex, request->count);
      MPI_Recv(request->rows, request->count, MPI_INT32_T, request->rank, TAG_WANTED, team->comm,
               MPI_STATUS_IGNORE);
    }
  } while (comm_sum_counts(team, sent - *count) > 0);
  return requests;
}

static void plan_sends(HaloPlan *plan, Request *requests) {
  if (plan->sends) qsort(requests, (size_t)plan->sends, sizeof *requests, ascending_int32);
  plan->to = ALLOCATE(Neighbour, plan->sends);
  for (int i = 0; i < plan->sends; i++) {
    plan->to[i] = (Neighbour){requests[i].rank, requests[i].count, plan->send_count};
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

HaloPlan halo_plan_create(const Ghosts *ghosts, const Partition *partition) {
  HaloPlan plan = {.ghost_count = ghosts->count};
  LocalIndex *wanted = ALLOCATE(LocalIndex, ghosts->count);
  find_owners(&plan, ghosts, partition, wanted);

  MPI_Request *asking = ALLOCATE(MPI_Request, plan.receives);
  for (int i = 0; i < plan.receives; i++)
    MPI_Isend(wanted + plan.from[i].first, plan.from[i].count, MPI_INT32_T, plan.from[i].rank,
              TAG_WANTED, comm_team()->comm, &asking[i]);
  plan_sends(&plan, collect_requests(plan.receives, &plan.sends));
  for (int i = 0; i < plan.receives; i++) MPI_Wait(&asking[i], MPI_STATUS_IGNORE);
  RELEASE(asking, wanted);
  return plan;
}
