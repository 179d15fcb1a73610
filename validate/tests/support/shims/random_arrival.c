// Delays each halo exchange until a poll chosen at random, or until it is waited for. That poll
// then completes it, so that ghosts also arrive early on ranks that share a core.
//
//   ARRIVAL_SEED=1   each seed gives other delays
//
// At the end it prints how many exchanges a poll completed, and how many none did.
#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// A rank starts its receives, and then its sends.
enum { MOST_STARTS = 2, MOST_POLLS = 4 };

static struct {
  int count;
  MPI_Request *requests;
} held[MOST_STARTS];
static int held_count;
static int polls_left;
static int early_count;
static int late_count;

static int random_polls(void) {
  static unsigned short state[3];
  if (state[0] == 0) {
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *seed = getenv("ARRIVAL_SEED");
    state[0] = 1;
    state[1] = (unsigned short)rank;
    state[2] = seed ? (unsigned short)strtol(seed, NULL, 10) : 0;
  }
  return (int)(erand48(state) * MOST_POLLS);
}

static void start_held(void) {
  for (int i = 0; i < held_count; i++) PMPI_Startall(held[i].count, held[i].requests);
  held_count = 0;
}

int MPI_Startall(int count, MPI_Request requests[]) {
  if (held_count == MOST_STARTS) abort();
  if (held_count == 0) polls_left = random_polls();

  held[held_count].count = count;
  held[held_count].requests = requests;
  held_count++;
  return MPI_SUCCESS;
}

int MPI_Testall(int count, MPI_Request requests[], int *done, MPI_Status statuses[]) {
  if (held_count == 0) return PMPI_Testall(count, requests, done, statuses);

  *done = polls_left == 0;
  if (!*done) {
    polls_left--;
    return MPI_SUCCESS;
  }

  early_count++;
  start_held();
  return PMPI_Waitall(count, requests, statuses);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[]) {
  if (held_count > 0) late_count++;
  start_held();
  return PMPI_Waitall(count, requests, statuses);
}

int MPI_Finalize(void) {
  fprintf(stderr, "arrivals: %d early, %d late\n", early_count, late_count);
  return PMPI_Finalize();
}
