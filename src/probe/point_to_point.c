// The point-to-point probes. Their methods are those of the OSU Micro-Benchmarks, the Intel MPI
// Benchmarks (IMB) and Presta; docs/probes.md says which is whose.
#include "probe/probe.h"

// The MPI calls. Where device buffers are staged, `outgoing` and `arrived` copy them.

static size_t offset_of(const Trial *trial, int slot) {
  return (size_t)slot * (size_t)trial->bytes;
}

static char *outgoing(const Trial *trial, int slot) {
  return buffer_outgoing(&trial->send, offset_of(trial, slot), (size_t)trial->bytes);
}

static char *incoming(const Trial *trial, int slot) {
  return trial->receive.for_mpi + offset_of(trial, slot);
}

static void arrived(const Trial *trial, int slot) {
  buffer_arrived(&trial->receive, offset_of(trial, slot), (size_t)trial->bytes);
}

static void send_to(const Trial *trial, int to) {
  MPI_Send(outgoing(trial, 0), trial->bytes, MPI_BYTE, to, TAG_PROBE, trial->job.comm);
}

static void receive_from(const Trial *trial, int slot, int from) {
  MPI_Recv(incoming(trial, slot), trial->bytes, MPI_BYTE, from, TAG_PROBE, trial->job.comm,
           MPI_STATUS_IGNORE);
  arrived(trial, slot);
}

static void start_send(const Trial *trial, int slot, int to, MPI_Request *request) {
  MPI_Isend(outgoing(trial, slot), trial->bytes, MPI_BYTE, to, TAG_PROBE, trial->job.comm, request);
}

static void start_receive(const Trial *trial, int slot, int from, MPI_Request *request) {
  MPI_Irecv(incoming(trial, slot), trial->bytes, MPI_BYTE, from, TAG_PROBE, trial->job.comm,
            request);
}

static void send_and_receive(const Trial *trial, int to, int from) {
  MPI_Sendrecv(outgoing(trial, 0), trial->bytes, MPI_BYTE, to, TAG_PROBE, incoming(trial, 0),
               trial->bytes, MPI_BYTE, from, TAG_PROBE, trial->job.comm, MPI_STATUS_IGNORE);
  arrived(trial, 0);
}

// Tells the leader that everything it sent has arrived.
static void reply(Trial *trial) {
  char token = 0;
  if (trial->leads)
    MPI_Recv(&token, 1, MPI_CHAR, trial->partner, TAG_REPLY, trial->job.comm, MPI_STATUS_IGNORE);
  else
    MPI_Send(&token, 1, MPI_CHAR, trial->partner, TAG_REPLY, trial->job.comm);
}

// Blocking messages within a pair.

static Flow both_ways(const Trial *trial) {
  return (Flow){.sends = 1, .receives = 1, .from = trial->partner};
}

static Flow one_way(const Trial *trial) {
  if (trial->leads) return (Flow){.sends = 1};
  return (Flow){.receives = 1, .from = trial->partner};
}

static void ping_pong(Trial *trial) {
  if (trial->leads) {
    send_to(trial, trial->partner);
    receive_from(trial, 0, trial->partner);
  } else {
    receive_from(trial, 0, trial->partner);
    send_to(trial, trial->partner);
  }
}

static void ping_ping(Trial *trial) {
  start_send(trial, 0, trial->partner, trial->requests);
  receive_from(trial, 0, trial->partner);
  MPI_Wait(trial->requests, MPI_STATUS_IGNORE);
}

static void blocking_one_way(Trial *trial) {
  if (trial->leads)
    send_to(trial, trial->partner);
  else
    receive_from(trial, 0, trial->partner);
}

static void blocking_two_way(Trial *trial) {
  send_and_receive(trial, trial->partner, trial->partner);
}

// Windows of nonblocking messages within a pair. As in OSU's tests they share one buffer, unless
// -probe_distinct is set.

static Flow windowed(const Trial *trial, Flow flow) {
  if (trial->options->probe_distinct) {
    flow.sends *= (int)trial->options->probe_window;
    flow.receives *= (int)trial->options->probe_window;
    flow.slot_step = 1;
  }
  return flow;
}

static Flow window_one_way(const Trial *trial) { return windowed(trial, one_way(trial)); }

static Flow window_both_ways(const Trial *trial) { return windowed(trial, both_ways(trial)); }

static void window(Trial *trial) {
  const int messages = (int)trial->options->probe_window;
  const int sends = trial->flow.sends > 0 ? messages : 0;
  const int receives = trial->flow.receives > 0 ? messages : 0;
  const int slot_step = trial->flow.slot_step;
  MPI_Request *requests = trial->requests;

  for (int i = 0; i < receives; i++)
    start_receive(trial, i * slot_step, trial->partner, &requests[i]);
  for (int i = 0; i < sends; i++)
    start_send(trial, i * slot_step, trial->partner, &requests[receives + i]);

  MPI_Waitall(receives + sends, requests, trial->statuses);
  for (int i = 0; i < receives; i++) arrived(trial, i * slot_step);
}

static void window_and_reply(Trial *trial) {
  window(trial);
  reply(trial);
}

// All ranks, on a periodic ring.

static int left_of(const Trial *trial) { return rank_at(trial, trial->job.rank - 1); }

static int right_of(const Trial *trial) { return rank_at(trial, trial->job.rank + 1); }

static Flow from_left(const Trial *trial) {
  return (Flow){.sends = 1, .receives = 1, .from = trial->job.rank - 1};
}

static void ring_shift(Trial *trial) { send_and_receive(trial, right_of(trial), left_of(trial)); }

static Flow from_both_sides(const Trial *trial) {
  return (Flow){
      .sends = 2, .receives = 2, .from = trial->job.rank - 1, .from_step = 2, .slot_step = 1};
}

static void ring_exchange(Trial *trial) {
  const int left = left_of(trial);
  const int right = right_of(trial);

  start_send(trial, 0, right, &trial->requests[0]);
  start_send(trial, 1, left, &trial->requests[1]);
  receive_from(trial, 0, left);
  receive_from(trial, 1, right);
  MPI_Waitall(2, trial->requests, trial->statuses);
}

// A rank sends to the peers on its right, and so receives from as many on its left.
static Flow from_peers(const Trial *trial) {
  return (Flow){.sends = trial->peers,
                .receives = trial->peers,
                .from = trial->job.rank - 1,
                .from_step = -1,
                .slot_step = 1};
}

static void one_to_each_peer(Trial *trial) {
  const int peers = trial->peers;
  const int rank = trial->job.rank;
  MPI_Request *requests = trial->requests;

  for (int i = 0; i < peers; i++)
    start_receive(trial, i, rank_at(trial, rank - 1 - i), &requests[i]);
  for (int i = 0; i < peers; i++)
    start_send(trial, i, rank_at(trial, rank + 1 + i), &requests[peers + i]);

  MPI_Waitall(2 * peers, requests, trial->statuses);
  for (int i = 0; i < peers; i++) arrived(trial, i);
}

// The pattern of the bw probe, which msgrate measures too.
static const Pattern STREAM = {
    .step = window_and_reply,
    .flow = window_one_way,
    .over = OVER_PAIRS_MEAN,
    .per = PER_WINDOW_MESSAGE,
    .messages = 1,
};

const Probe point_to_point_probes[] = {
    {
        .name = "latency",
        .method = "blocking ping-pong; t is half a round trip, mean over pairs; bandwidth is S/t",
        .patterns = {{.step = ping_pong,
                      .flow = both_ways,
                      .over = OVER_PAIRS_MEAN,
                      .per = PER_HALF_STEP,
                      .messages = 1}},
    },
    {
        .name = "bw",
        .method = "a window of nonblocking messages, then a short reply; t is per message, mean "
                  "over pairs; bandwidth is S/t",
        .patterns = {{.step = window_and_reply,
                      .flow = window_one_way,
                      .over = OVER_PAIRS_MEAN,
                      .per = PER_WINDOW_MESSAGE,
                      .messages = 1}},
    },
    {
        .name = "bibw",
        .method = "a window of nonblocking messages each way at once; t is per message of one "
                  "window, mean over pairs; bandwidth is 2S/t",
        .patterns = {{.step = window,
                      .flow = window_both_ways,
                      .over = OVER_PAIRS_MEAN,
                      .per = PER_WINDOW_MESSAGE,
                      .messages = 2}},
    },
    {
        .name = "mbw_mr",
        .method = "bw on all pairs at once; t is per message, on the slowest pair; the rates are "
                  "pairs x S/t and pairs/t",
        .patterns = {{.step = window_and_reply,
                      .flow = window_one_way,
                      .over = OVER_PAIRS_SUMMED,
                      .per = PER_WINDOW_MESSAGE,
                      .messages = 1}},
        .shows = SHOWS_MESSAGE_RATE,
    },
    {
        .name = "pingping",
        .method = "both ranks of a pair send at once, then receive; t is per step, mean over "
                  "pairs; bandwidth is S/t",
        .patterns = {{.step = ping_ping,
                      .flow = both_ways,
                      .over = OVER_PAIRS_MEAN,
                      .messages = 1,
                      .unaligned = true}},
    },
    {
        .name = "sendrecv",
        .method = "MPI_Sendrecv around a periodic ring; t is per call, on the slowest rank; "
                  "bandwidth is 2S/t",
        .patterns = {{.step = ring_shift,
                      .flow = from_left,
                      .over = OVER_RANKS_SLOWEST,
                      .messages = 2,
                      .unaligned = true}},
        .shows = SHOWS_RANKS,
    },
    {
        .name = "exchange",
        .method = "a message to and from both neighbours on a periodic ring; t is per step, on the "
                  "slowest rank; bandwidth is 4S/t",
        .patterns = {{.step = ring_exchange,
                      .flow = from_both_sides,
                      .over = OVER_RANKS_SLOWEST,
                      .messages = 4,
                      .unaligned = true}},
        .shows = SHOWS_RANKS,
    },
    {
        .name = "com",
        .method =
            "blocking messages on all pairs at once; t is per call, on the slowest pair; bandwidth "
            "is pairs x S/t one-way and twice that two-way; latency is half an empty round trip",
        .patterns = {{.variant = "one-way",
                      .step = blocking_one_way,
                      .flow = one_way,
                      .over = OVER_PAIRS_SUMMED,
                      .messages = 1,
                      .finish = reply},
                     {.variant = "two-way",
                      .step = blocking_two_way,
                      .flow = both_ways,
                      .over = OVER_PAIRS_SUMMED,
                      .messages = 2},
                     {.variant = "latency",
                      .step = ping_pong,
                      .flow = both_ways,
                      .over = OVER_PAIRS_SUMMED,
                      .per = PER_HALF_STEP,
                      .sizes = SIZE_ZERO}},
    },
    {
        .name = "msgrate",
        .method = "one message to and from each peer, then a wait; t is per message sent, mean "
                  "over ranks; the rates are one rank's, S/t and 1/t, beside the rate at which bw "
                  "streams to one peer",
        .patterns = {{.step = one_to_each_peer,
                      .flow = from_peers,
                      .over = OVER_RANKS_MEAN,
                      .per = PER_PEER,
                      .messages = 1,
                      .streaming = &STREAM}},
        .shows = SHOWS_MESSAGE_RATE,
    },
    {0},
};
