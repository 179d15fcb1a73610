#include "diagnose/links.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/order.h"
#include "base/watch.h"
#include "diagnose/peers.h"

#include <stdlib.h>
#include <string.h>

// A node may have several network cards, so several of its ranks take part, each in a lane.
enum { MOST_LANES = 8, MOST_PARTNERS = 8, TRIALS = 4, TAG_LINK = 5 };

// The send goes first. A late rank that received first would wait for its turn behind its partner's
// whole message, and seem to have half the bandwidth.
static void exchange(const Group *lane, int partner, const char *out, char *in, int bytes) {
  watch_wait_for("the test of the links");
  MPI_Request sent;
  MPI_Isend(out, bytes, MPI_BYTE, partner, TAG_LINK, lane->comm, &sent);
  MPI_Recv(in, bytes, MPI_BYTE, partner, TAG_LINK, lane->comm, MPI_STATUS_IGNORE);
  MPI_Wait(&sent, MPI_STATUS_IGNORE);
  watch_go_on();
}

static double time_exchange(const Group *lane, int partner, const char *out, char *in, int bytes,
                            int64_t repeats) {
  exchange(lane, partner, out, in, 0);
  const double started = clock_seconds();
  for (int64_t i = 0; i < repeats; i++) exchange(lane, partner, out, in, bytes);
  return (clock_seconds() - started) / (double)repeats;
}

LinkTimes links_measure(const Machine *machine, int bytes, int64_t repeats) {
  const Group self = {MPI_COMM_SELF, 0, 1}, *end = machine->nodes > 1 ? comm_node() : &self;
  const int lanes = (int)fmin(comm_min(comm_job(), end->size), MOST_LANES);
  int own_lane = lanes;
  for (int i = 0; i < lanes; i++)
    if (end->rank == i * end->size / lanes) own_lane = i;
  const int first_rank = (int)comm_min(end, comm_job()->rank);
  Group lane = comm_split_by_key((uint64_t)own_lane, first_rank);
  const int ends = machine->nodes > 1 ? machine->nodes : comm_job()->size;
  const int place = (int)comm_max(end, own_lane == 0 ? lane.rank : 0);
  const bool takes_part = own_lane < lanes;
  char *out = ALLOCATE(char, 2L * bytes * takes_part), *in = out + (size_t)bytes * takes_part;
  for (int i = 0; takes_part && i < bytes; i++) out[i] = (char)mix64((uint64_t)i);

  LinkTimes times = {.own_best = INFINITY};
  double with_partner[MOST_PARTNERS];
  const int rounds = (int)min64(ends, MOST_PARTNERS);
  int partners = 0;
  for (int round = 0; round < rounds; round++) {
    const int partner = (int)((even_split(ends, rounds, round) + ends - place) % ends);
    if (partner == place) continue;
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
      double seconds = 0;
      if (takes_part)
        seconds = time_exchange(&lane, partner, out, memset(in, 0, bytes), bytes, repeats);
      best = fmin(best, comm_max(end, seconds));
      times.own_best = fmin(times.own_best, seconds);
      if (takes_part && memcmp(in, out, bytes) != 0) times.damaged = true;
    }
    with_partner[partners++] = best;
  }
  qsort(with_partner, (size_t)partners, sizeof(double), ascending_double);
  times.best = with_partner[0];
  times.usual = with_partner[partners / 3];
  memory_release(out);
  comm_free(&lane);
  return times;
}

bool links_judge(const Machine *machine, int bytes, LinkTimes times, Suspects *suspects) {
  if (times.damaged)
    suspects_add_self(suspects, machine, SUSPECT_WRONG, NAN,
                      "a message from another node reached it damaged");
  if (machine->nodes < 3) return false;
  // Half the bandwidth must show, but a short message's time depends on its route.
  const double slow = bytes >= LINK_BYTES ? 1.5 : 3;
  const double ratio = times.best / peers_fast_time(comm_job(), times.usual);
  const int worst =
      comm_first(comm_node(), comm_max(comm_node(), times.own_best) == times.own_best);
  if (ratio > slow && comm_node()->rank == worst)
    suspects_add_self(suspects, machine, SUSPECT_LINK, NAN,
                      "its messages of %d bytes take %.1f times as long as other nodes', whoever "
                      "the partner is",
                      bytes, ratio);
  return ratio > slow;
}
