// What a probe is: a name, and one or more patterns of communication to time. To add one, write its
// step and add a line to the table of its family.
#pragma once

#include "bench/verify.h"
#include "probe/buffer.h"

// Which messages one rank's buffers hold, each in a slot of the message's size. Receive slot j must
// end up with what rank from + j * from_step (modulo the ranks) has in its send slot
// part + j * part_step, or with the sum of that slot over all ranks.
typedef struct {
  int sends, receives;
  int from, from_step, part, part_step;
  bool summed;
} Flow;

enum { MAX_SIZES = 1024 };

typedef struct {
  int count;
  int bytes[MAX_SIZES]; // ascending
} SizeList;

static inline int largest_size(const SizeList *sizes) { return sizes->bytes[sizes->count - 1]; }

typedef struct Pattern Pattern;

// One pattern being timed on one route.
typedef struct {
  const Options *options;
  const Pattern *pattern;
  Route route;
  Verdict *verdict;
  Group job;
  const Plan *plan;
  int partner; // or MPI_PROC_NULL
  bool leads;
  int bytes;
  uint64_t batch; // numbers the batches, so that each has a payload of its own
  Flow flow;
  Buffer send, receive;
  MPI_Request *requests; // two for each message of a window or each peer
  MPI_Status *statuses;
  int *counts, *offsets; // of each rank's slot, in elements
  void *context;         // of a probe that drives itself
} Trial;

typedef enum { SIZES_BYTES, SIZES_DOUBLES, SIZE_ZERO, SIZE_ONE_DOUBLE } Sizes;
typedef enum { OVER_RANKS_MEAN, OVER_RANKS_SLOWEST, OVER_PAIRS_MEAN, OVER_PAIRS_SUMMED } Over;
// With anything between them, steps are timed one by one.
typedef enum { BETWEEN_NOTHING, BETWEEN_BARRIER, BETWEEN_WORK } Between;
// What the reported time is the time of.
typedef enum { PER_STEP, PER_HALF_STEP, PER_WINDOW_MESSAGE, PER_PEER } Per;

struct Pattern {
  const char *variant; // NULL for a probe's only pattern
  void (*step)(Trial *trial);
  Flow (*flow)(const Trial *trial); // NULL if the pattern brings its own data, or sends none
  Over over;
  Per per;
  int messages; // counted in each reported time, for the rates; 0 if there are none
  Sizes sizes;
  Between between;
  bool has_offsets;         // MPI takes the slots' offsets as ints
  bool unaligned;           // buffers lie as malloc leaves them, like IMB's; OSU's start on a page
  const Pattern *streaming; // measured too, for its message rate
  void (*finish)(Trial *trial); // optional; timed, after the last step
  // Untimed, around each batch of steps. The defaults are payload_prepare and payload_check.
  void (*prepare)(Trial *trial, int64_t steps);
  void (*check)(Trial *trial);
};

// Payloads differ by rank, slot, position and batch, so that a message which is damaged, stale or
// delivered to the wrong place shows.
void payload_prepare(Trial *trial, int64_t steps);
// Fails the trial's verdict on this rank if its receive buffer is not as its flow says.
void payload_check(Trial *trial);

enum { MAX_PATTERNS = 10, TAG_PROBE = 20, TAG_REPLY = 21 };
enum { SHOWS_RANKS = 1, SHOWS_MESSAGE_RATE = 2, SHOWS_GUPS = 4 };

typedef struct ProbeRun ProbeRun;
typedef struct Probe Probe;

struct Probe {
  const char *name, *method;
  Pattern patterns[MAX_PATTERNS + 1]; // they end with one without a step
  unsigned shows;
  bool host_only, runs_alone;
  // For a probe that is not a sweep over message buffers. Both are collective.
  void (*admit)(ProbeRun *run, const Probe *probe);
  void (*drive)(ProbeRun *run, const Probe *probe);
};

// Each ends with a probe without a name.
extern const Probe point_to_point_probes[], collective_probes[], gups_probes[], halo_probes[],
    links_probes[];

static inline bool pattern_is_paired(const Pattern *pattern) {
  return pattern->over == OVER_PAIRS_MEAN || pattern->over == OVER_PAIRS_SUMMED;
}

// For up to one turn around the ring in either direction. A division would show in the times.
static inline int rank_at(const Trial *trial, int unwrapped) {
  const int size = trial->job.size;
  return unwrapped < 0 ? unwrapped + size : unwrapped < size ? unwrapped : unwrapped - size;
}

IMPLEMENTS(PAIRING_LIST, PAIRING_BLOCK, PAIRING_NEIGHBOUR);

// How the point-to-point probes pair the ranks. Of an odd number, the last rank has no partner.
typedef struct {
  int leader, follower; // the leader sends first, and its clock counts
} Pair;

static inline Pair pair_at(int pairing, int pairs, int index) {
  return pairing == PAIRING_BLOCK ? (Pair){index, index + pairs} : (Pair){2 * index, 2 * index + 1};
}
