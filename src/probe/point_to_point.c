// The point-to-point probes. Their methods are those of the OSU Micro-Benchmarks, the Intel MPI
// Benchmarks (IMB) and Presta; docs/probes.md says which is whose.
#include "probe/probe.h"

static size_t slot_at(const Trial *t, int slot) { return (size_t)slot * (size_t)t->bytes; }

static char *outgoing(const Trial *t, int slot) {
  return buffer_outgoing(&t->send, slot_at(t, slot), (size_t)t->bytes);
}

static void arrived(const Trial *t, int slot) {
  buffer_arrived(&t->receive, slot_at(t, slot), (size_t)t->bytes);
}

static void send_to(const Trial *t, int to) {
  MPI_Send(outgoing(t, 0), t->bytes, MPI_BYTE, to, TAG_PROBE, t->job.comm);
}

static void receive_from(const Trial *t, int slot, int from) {
  MPI_Recv(t->receive.for_mpi + slot_at(t, slot), t->bytes, MPI_BYTE, from, TAG_PROBE, t->job.comm,
           MPI_STATUS_IGNORE);
  arrived(t, slot);
}

static void start_send(const Trial *t, int slot, int to, MPI_Request *request) {
  MPI_Isend(outgoing(t, slot), t->bytes, MPI_BYTE, to, TAG_PROBE, t->job.comm, request);
}

static void start_receive(const Trial *t, int slot, int from, MPI_Request *request) {
  MPI_Irecv(t->receive.for_mpi + slot_at(t, slot), t->bytes, MPI_BYTE, from, TAG_PROBE, t->job.comm,
            request);
}

static void send_and_receive(const Trial *t, int to, int from) {
  MPI_Sendrecv(outgoing(t, 0), t->bytes, MPI_BYTE, to, TAG_PROBE, t->receive.for_mpi, t->bytes,
               MPI_BYTE, from, TAG_PROBE, t->job.comm, MPI_STATUS_IGNORE);
  arrived(t, 0);
}

// Tells the leader that everything it sent has arrived.
static void reply(Trial *t) {
  char token = 0;
  if (t->leads)
    MPI_Recv(&token, 1, MPI_CHAR, t->partner, TAG_REPLY, t->job.comm, MPI_STATUS_IGNORE);
  else
    MPI_Send(&token, 1, MPI_CHAR, t->partner, TAG_REPLY, t->job.comm);
}

// Blocking messages within a pair.

static Flow both_ways(const Trial *t) { return (Flow){1, 1, .from = t->partner}; }
static Flow one_way(const Trial *t) { return (Flow){t->leads, !t->leads, .from = t->partner}; }

static void ping_pong(Trial *t) {
  if (t->leads) send_to(t, t->partner);
  receive_from(t, 0, t->partner);
  if (!t->leads) send_to(t, t->partner);
}

static void ping_ping(Trial *t) {
  start_send(t, 0, t->partner, t->requests);
  receive_from(t, 0, t->partner);
  MPI_Wait(t->requests, MPI_STATUS_IGNORE);
}

static void blocking_one_way(Trial *t) {
  if (t->leads)
    send_to(t, t->partner);
  else
    receive_from(t, 0, t->partner);
}

static void blocking_two_way(Trial *t) { send_and_receive(t, t->partner, t->partner); }

// Windows of nonblocking messages within a pair. As in OSU's tests they share one buffer, unless
// -probe_distinct is set.

static Flow windowed(const Trial *t, Flow flow) {
  const int slots = t->options->probe_distinct ? (int)t->options->probe_window : 1;
  return (Flow){flow.sends * slots, flow.receives * slots, .from = flow.from, .part_step = 1};
}

static Flow window_one_way(const Trial *t) { return windowed(t, one_way(t)); }
static Flow window_both_ways(const Trial *t) { return windowed(t, both_ways(t)); }

static void window(Trial *t) {
  const int sends = t->flow.sends ? (int)t->options->probe_window : 0;
  const int receives = t->flow.receives ? (int)t->options->probe_window : 0;
  const int stride = t->options->probe_distinct;
  for (int i = 0; i < receives; i++) start_receive(t, i * stride, t->partner, &t->requests[i]);
  for (int i = 0; i < sends; i++) start_send(t, i * stride, t->partner, &t->requests[receives + i]);
  MPI_Waitall(receives + sends, t->requests, t->statuses);
  for (int i = 0; i < receives; i++) arrived(t, i * stride);
}

static void window_and_reply(Trial *t) {
  window(t);
  reply(t);
}

// All ranks, on a periodic ring.

static Flow from_left(const Trial *t) { return (Flow){1, 1, .from = t->job.rank - 1}; }

static void ring_shift(Trial *t) {
  send_and_receive(t, rank_at(t, t->job.rank + 1), rank_at(t, t->job.rank - 1));
}

static Flow from_both_sides(const Trial *t) {
  return (Flow){2, 2, .from = t->job.rank - 1, .from_step = 2, .part_step = 1};
}

static void ring_exchange(Trial *t) {
  const int left = rank_at(t, t->job.rank - 1), right = rank_at(t, t->job.rank + 1);
  start_send(t, 0, right, &t->requests[0]);
  start_send(t, 1, left, &t->requests[1]);
  receive_from(t, 0, left);
  receive_from(t, 1, right);
  MPI_Waitall(2, t->requests, t->statuses);
}

static Flow from_peers(const Trial *t) {
  const int peers = (int)t->plan->probes.peers;
  return (Flow){peers, peers, .from = t->job.rank - 1, .from_step = -1, .part_step = 1};
}

static void one_to_each_peer(Trial *t) {
  const int peers = t->flow.sends, rank = t->job.rank;
  for (int i = 0; i < peers; i++) start_receive(t, i, rank_at(t, rank - 1 - i), &t->requests[i]);
  for (int i = 0; i < peers; i++)
    start_send(t, i, rank_at(t, rank + 1 + i), &t->requests[peers + i]);
  MPI_Waitall(2 * peers, t->requests, t->statuses);
  for (int i = 0; i < peers; i++) arrived(t, i);
}

#define STREAM(over)                                                                               \
  { NULL, window_and_reply, window_one_way, over, PER_WINDOW_MESSAGE, .messages = 1 }
static const Pattern stream = STREAM(OVER_PAIRS_MEAN);

const Probe point_to_point_probes[] = {
    {"latency", "blocking ping-pong; t is half a round trip, mean over pairs; bandwidth is S/t",
     .patterns = {{NULL, ping_pong, both_ways, OVER_PAIRS_MEAN, PER_HALF_STEP, .messages = 1}}},
    {"bw",
     "a window of nonblocking messages, then a short reply; t is per message, mean over pairs; "
     "bandwidth is S/t",
     .patterns = {STREAM(OVER_PAIRS_MEAN)}},
    {"bibw",
     "a window of nonblocking messages each way at once; t is per message of one window, mean "
     "over pairs; bandwidth is 2S/t",
     .patterns = {{NULL, window, window_both_ways, OVER_PAIRS_MEAN, PER_WINDOW_MESSAGE,
                   .messages = 2}}},
    {"mbw_mr",
     "bw on all pairs at once; t is per message, on the slowest pair; the rates are pairs x S/t "
     "and pairs/t",
     .patterns = {STREAM(OVER_PAIRS_SUMMED)}, .shows = SHOWS_MESSAGE_RATE},
    {"pingping",
     "both ranks of a pair send at once, then receive; t is per step, mean over pairs; bandwidth "
     "is S/t",
     .patterns = {{NULL, ping_ping, both_ways, OVER_PAIRS_MEAN, .messages = 1, .unaligned = true}}},
    {"sendrecv",
     "MPI_Sendrecv around a periodic ring; t is per call, on the slowest rank; bandwidth is 2S/t",
     .patterns = {{NULL, ring_shift, from_left, OVER_RANKS_SLOWEST, .messages = 2,
                   .unaligned = true}},
     .shows = SHOWS_RANKS},
    {"exchange",
     "a message to and from both neighbours on a periodic ring; t is per step, on the slowest "
     "rank; bandwidth is 4S/t",
     .patterns = {{NULL, ring_exchange, from_both_sides, OVER_RANKS_SLOWEST, .messages = 4,
                   .unaligned = true}},
     .shows = SHOWS_RANKS},
    {"com",
     "blocking messages on all pairs at once; t is per call, on the slowest pair; bandwidth is "
     "pairs x S/t one-way and twice that two-way; latency is half an empty round trip",
     .patterns = {{"one-way", blocking_one_way, one_way, OVER_PAIRS_SUMMED, .messages = 1,
                   .finish = reply},
                  {"two-way", blocking_two_way, both_ways, OVER_PAIRS_SUMMED, .messages = 2},
                  {"latency", ping_pong, both_ways, OVER_PAIRS_SUMMED, PER_HALF_STEP,
                   .sizes = SIZE_ZERO}}},
    {"msgrate",
     "one message to and from each peer, then a wait; t is per message sent, mean over ranks; the "
     "rates are one rank's, S/t and 1/t, beside the rate at which bw streams to one peer",
     .patterns = {{NULL, one_to_each_peer, from_peers, OVER_RANKS_MEAN, PER_PEER, .messages = 1,
                   .streaming = &stream}},
     .shows = SHOWS_MESSAGE_RATE},
    {0}};
