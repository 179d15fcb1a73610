// What a probe is: a name, and one or more patterns of communication to time. To add one, write its
// step and add an entry to the table of its family.
//
// A *step* is one round of a pattern, such as a ping and its pong. A *batch* is a series of steps
// of one size, which is timed as one sample. A *trial* is a pattern being timed on one route.
#pragma once

#include "bench/verify.h"
#include "probe/buffer.h"

// Which messages one rank's buffers hold, each in a slot of the message's size. Receive slot j must
// end up with what rank `from + j * from_step`, modulo the ranks, has in its send slot
// `slot + j * slot_step`.
typedef struct {
  int sends, receives; // the number of slots in each buffer
  int from, from_step;
  int slot, slot_step;
  bool summed; // what arrives is instead the sum of that send slot over all ranks
} Flow;

enum { MAX_SIZES = 1024 };

typedef struct {
  int count;
  int bytes[MAX_SIZES]; // ascending
} SizeList;

static inline SizeList one_size(int bytes) { return (SizeList){.count = 1, .bytes = {bytes}}; }

static inline int largest_size(const SizeList *sizes) { return sizes->bytes[sizes->count - 1]; }

typedef struct Pattern Pattern;

typedef struct {
  const Options *options;
  const Pattern *pattern;
  Route route;
  Verdict *verdict;

  // Whom this rank talks to.
  Group job;
  int peers;   // of the msgrate probe
  int partner; // in its pair, or MPI_PROC_NULL
  bool leads;  // its pair
  Flow flow;

  // The batch in progress.
  int bytes;      // of a message
  uint64_t batch; // numbers the batches, so that each has a payload of its own

  // A sweep provides these.
  Buffer send, receive;
  MPI_Request *requests; // two for each message of a window or each peer
  MPI_Status *statuses;
  int *counts, *offsets; // of each rank's slot, in elements

  void *context; // of a probe that drives itself
} Trial;

// The message sizes at which a pattern is timed.
typedef enum {
  SIZES_BYTES,   // those of -probe_sizes
  SIZES_DOUBLES, // the same, rounded up to whole doubles
  SIZE_ZERO,
  SIZE_ONE_DOUBLE
} Sizes;

// How the ranks' times become one.
typedef enum {
  OVER_RANKS_MEAN,
  OVER_RANKS_SLOWEST,
  OVER_PAIRS_MEAN,
  OVER_PAIRS_SUMMED // the slowest pair's time, with the messages of all pairs in the rates
} Over;

// What happens between steps, untimed. With anything between them, steps are timed one by one.
typedef enum { BETWEEN_NOTHING, BETWEEN_BARRIER, BETWEEN_WORK } Between;

// What the reported time is the time of.
typedef enum { PER_STEP, PER_HALF_STEP, PER_WINDOW_MESSAGE, PER_PEER } Per;

struct Pattern {
  const char *variant; // NULL for a probe's only pattern

  // What is timed.
  void (*step)(Trial *trial);
  void (*finish)(Trial *trial); // optional; after the last step of a batch
  Between between;

  // What is sent.
  Flow (*flow)(const Trial *trial); // NULL if the pattern brings its own data, or sends none
  Sizes sizes;
  bool has_offsets; // MPI takes the slots' offsets as ints
  bool unaligned;   // buffers lie as malloc leaves them, like IMB's; OSU's start on a page

  // What is reported.
  Over over;
  Per per;
  int messages;             // counted in each reported time, for the rates; 0 if there are none
  const Pattern *streaming; // measured too, for its message rate

  // Untimed, around each batch. The defaults are payload_prepare and payload_check.
  void (*prepare)(Trial *trial, int64_t steps);
  void (*check)(Trial *trial);
};

// Payloads differ by rank, slot, position and batch, so that a message which is damaged, stale or
// delivered to the wrong place shows.
void payload_prepare(Trial *trial);
// Fails the trial's verdict on this rank if its receive buffer is not as its flow says.
void payload_check(Trial *trial);

enum { TAG_PROBE = 20, TAG_REPLY = 21 };

// What a probe's table has beside the time and the bandwidth.
enum {
  SHOWS_RANKS = 1, // the least, mean and greatest time over the ranks
  SHOWS_MESSAGE_RATE = 2,
  SHOWS_GUPS = 4,
  SHOWS_HALO_PROFILE = 8
};

enum { MAX_PATTERNS = 10 };

typedef struct ProbeRun ProbeRun;
typedef struct Probe Probe;

struct Probe {
  const char *name;
  const char *method;                 // in words, for the top of its table
  Pattern patterns[MAX_PATTERNS + 1]; // they end with one without a step
  unsigned shows;
  bool host_only;
  bool runs_alone; // one rank is enough

  // For a probe that is not a sweep over message buffers. Both are collective. The first raises an
  // error if the probe cannot run, before any is timed, and the second runs it.
  void (*admit)(ProbeRun *run, const Probe *probe);
  void (*drive)(ProbeRun *run, const Probe *probe);
};

// The families. Each ends with a probe without a name.
extern const Probe point_to_point_probes[];
extern const Probe collective_probes[];
extern const Probe gups_probes[];
extern const Probe halo_probes[];
extern const Probe links_probes[];

static inline bool pattern_is_paired(const Pattern *pattern) {
  return pattern->over == OVER_PAIRS_MEAN || pattern->over == OVER_PAIRS_SUMMED;
}

// What MPI counts a message in: doubles if it is summed, and otherwise bytes.
static inline int flow_elements(const Flow *flow, int bytes) {
  return flow->summed ? bytes / (int)sizeof(double) : bytes;
}

// For up to one turn around the ring in either direction. A division would show in the times.
static inline int rank_at(const Trial *trial, int unwrapped) {
  const int size = trial->job.size;
  if (unwrapped < 0) return unwrapped + size;
  if (unwrapped >= size) return unwrapped - size;
  return unwrapped;
}

ASSERT_ALL_HANDLED(PAIRING_LIST, PAIRING_BLOCK, PAIRING_NEIGHBOUR);

// How the point-to-point probes pair the ranks. Of an odd number, the last rank has no partner.
typedef struct {
  int leader, follower; // the leader sends first, and its clock counts
} Pair;

static inline Pair pair_at(int pairing, int pairs, int index) {
  if (pairing == PAIRING_BLOCK) return (Pair){.leader = index, .follower = index + pairs};
  return (Pair){.leader = 2 * index, .follower = 2 * index + 1};
}
