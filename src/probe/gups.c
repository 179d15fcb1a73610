// Random updates to a distributed table, after HPC Challenge's RandomAccess. The updates to another
// rank's words wait in a bucket, which leaves as one message when it is full. In `gups` a bucket
// holds one update.
#include "base/memory.h"
#include "base/notes.h"
#include "probe/state.h"

#include <string.h>

// RandomAccess lets a rank hold back 1,024 updates.
enum { UPDATE_BYTES = sizeof(uint64_t), LARGEST_DEFAULT_BUCKET = 1024 * UPDATE_BYTES };

typedef struct {
  uint64_t *words;
  uint64_t length;
  uint64_t next_seed;
  uint64_t digest_due; // of the updates that this rank has made
  int64_t *counts;     // of a batch's updates, by owner
  int64_t awaited;
  size_t capacity;   // of a bucket, in this batch
  uint64_t *buckets; // by owner
  int *filled;
  uint64_t *incoming, *outgoing; // one bucket, and one for each of the window's sends
  MPI_Request receive, *sends;
  int window, next_send;
} Table;

// An update names its own place, so that a damaged one also lands in the wrong word.
static int owner_of(const Trial *t, uint64_t update) {
  return (int)(update % (uint64_t)t->job.size);
}
static uint64_t word_of(const Table *table, uint64_t update) {
  return mix64(update) % table->length;
}
static void apply(Table *table, uint64_t update) { table->words[word_of(table, update)] ^= update; }

// Linear under XOR, so the digests of all updates add up to those of all words.
static uint64_t digest(uint64_t bits, int owner, uint64_t word) {
  const unsigned turn = mix64(word + ((uint64_t)owner << 44)) % 64;
  return bits << turn | bits >> (-turn % 64);
}

static void post_receive(Trial *t, Table *table) {
  if (table->awaited > 0)
    MPI_Irecv(table->incoming, (int)table->capacity, MPI_UINT64_T, MPI_ANY_SOURCE, TAG_PROBE,
              t->job.comm, &table->receive);
}

static void apply_arrivals(Trial *t, Table *table) {
  while (table->awaited > 0) {
    int arrived = 0, count = 0;
    MPI_Status status;
    MPI_Test(&table->receive, &arrived, &status);
    if (!arrived) return;
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    for (int i = 0; i < count; i++) apply(table, table->incoming[i]);
    table->awaited -= count;
    post_receive(t, table);
  }
}

// Runs through the batch's updates beforehand, so that each rank knows how many to wait for.
static void prepare(Trial *t, int64_t steps) {
  Table *table = t->context;
  table->capacity = (size_t)t->bytes / UPDATE_BYTES;
  table->next_seed = mix64(mix64(t->batch) + (uint64_t)t->job.rank);
  memset(table->counts, 0, sizeof(int64_t) * (size_t)t->job.size);
  for (int64_t i = 0; i < steps; i++) {
    const uint64_t update = mix64(table->next_seed + (uint64_t)i);
    table->counts[owner_of(t, update)]++;
    table->digest_due ^= digest(update, owner_of(t, update), word_of(table, update));
  }
  table->counts[t->job.rank] = 0;
  MPI_Reduce_scatter_block(table->counts, &table->awaited, 1, MPI_INT64_T, MPI_SUM, t->job.comm);
  post_receive(t, table);
}

static void send_bucket(Trial *t, Table *table, int owner) {
  const int slot = table->next_send = (table->next_send + 1) % table->window;
  for (int sent = 0; !sent;) {
    apply_arrivals(t, table);
    MPI_Test(&table->sends[slot], &sent, MPI_STATUS_IGNORE);
  }
  const int count = table->filled[owner];
  uint64_t *message = table->outgoing + table->capacity * slot;
  memcpy(message, table->buckets + table->capacity * owner, (size_t)count * UPDATE_BYTES);
  MPI_Isend(message, count, MPI_UINT64_T, owner, TAG_PROBE, t->job.comm, &table->sends[slot]);
  table->filled[owner] = 0;
}

static void update_one(Trial *t) {
  Table *table = t->context;
  const uint64_t update = mix64(table->next_seed++);
  const int owner = owner_of(t, update);
  if (owner == t->job.rank) {
    apply(table, update);
    return;
  }
  table->buckets[table->capacity * owner + table->filled[owner]++] = update;
  if ((size_t)table->filled[owner] == table->capacity) send_bucket(t, table, owner);
}

static void drain(Trial *t) {
  Table *table = t->context;
  for (int ahead = 1; ahead < t->job.size; ahead++) {
    const int owner = rank_at(t, t->job.rank + ahead);
    if (table->filled[owner]) send_bucket(t, table, owner);
  }
  while (table->awaited > 0) apply_arrivals(t, table);
  for (int i = 0; i < table->window; i++) MPI_Wait(&table->sends[i], MPI_STATUS_IGNORE);
}

static void check(Trial *t) {
  const Table *table = t->context;
  uint64_t own = table->digest_due, balance = 0;
  for (uint64_t word = 0; word < table->length; word++)
    if (table->words[word]) own ^= digest(table->words[word], t->job.rank, word);
  MPI_Allreduce(&own, &balance, 1, MPI_UINT64_T, MPI_BXOR, t->job.comm);
  if (balance)
    verdict_fail(t->verdict,
                 "corrupted payload: the table does not hold the updates that were sent");
}

// Whole updates, at least one.
static SizeList bucket_sizes(const ProbeRun *run, const Probe *probe) {
  return probes_sizes(run, probe->patterns, UPDATE_BYTES, LARGEST_DEFAULT_BUCKET);
}

static size_t table_bytes(const ProbeRun *run) { return (size_t)run->options->probe_table << 20; }

static size_t buckets_bytes(const ProbeRun *run, const Probe *probe, int64_t buckets) {
  const SizeList sizes = bucket_sizes(run, probe);
  return (size_t)buckets * (size_t)largest_size(&sizes);
}

static void admit(ProbeRun *run, const Probe *probe) {
  const size_t buckets =
      buckets_bytes(run, probe, run->result.ranks + run->options->probe_window + 1);
  probes_require_memory(run, (Footprint){.host = (double)(table_bytes(run) + buckets)}, probe->name,
                        buckets > table_bytes(run) ? "lower -probe_sizes or -probe_window"
                                                   : "lower -probe_table");
}

// So that no page is first touched while timed.
static void *touched(size_t bytes) { return memset(memory_allocate(bytes), 0, bytes); }

static void note_unfilled_buckets(const ProbeResult *result, int first_row) {
  for (int i = first_row; result->ranks > 1 && i < result->row_count; i++) {
    const int64_t bytes = result->rows[i].bytes, updates = result->rows[i].iterations;
    if (bytes == UPDATE_BYTES || updates / result->ranks >= bytes / UPDATE_BYTES) continue;
    note_add("gups_bucketed's samples are too short to fill a bucket of %d bytes, so its messages "
             "were smaller; raise -probe_time or -probe_its",
             (int)bytes);
    return;
  }
}

static void drive(ProbeRun *run, const Probe *probe) {
  const int window = (int)run->options->probe_window, ranks = run->result.ranks;
  const SizeList sizes = bucket_sizes(run, probe);
  Table table = {.words = touched(table_bytes(run)),
                 .length = table_bytes(run) / sizeof(uint64_t),
                 .counts = ALLOCATE(int64_t, ranks),
                 .buckets = touched(buckets_bytes(run, probe, ranks)),
                 .filled = ALLOCATE(int, ranks),
                 .incoming = touched(buckets_bytes(run, probe, 1)),
                 .outgoing = touched(buckets_bytes(run, probe, window)),
                 .sends = ALLOCATE(MPI_Request, window),
                 .window = window};
  for (int i = 0; i < window; i++) table.sends[i] = MPI_REQUEST_NULL;
  Trial trial = trial_describe(&run->result, probe->patterns, (Route){0});
  trial.context = &table;
  const int first_row = run->result.row_count;
  if (trial_measure(&trial, &sizes, &run->result)) note_unfilled_buckets(&run->result, first_row);
  RELEASE(table.words, table.counts, table.buckets, table.filled, table.incoming, table.outgoing,
          table.sends);
}

#define UPDATES(bucket_sizes_)                                                                     \
  .patterns = {{NULL, update_one, .over = OVER_RANKS_SLOWEST, .sizes = (bucket_sizes_),            \
                .finish = drain, .prepare = prepare, .check = check}},                             \
  .shows = SHOWS_GUPS, .runs_alone = true, .admit = admit, .drive = drive

const Probe gups_probes[] = {
    {"gups",
     "XOR updates to random words of a table in host memory, each remote one a message; t is per "
     "update of one rank, on the slowest; GUP/s is ranks/t, in 10^9",
     UPDATES(SIZE_ONE_DOUBLE)},
    {"gups_bucketed",
     "as gups, but the updates for each peer gather in a bucket of S bytes, which leaves as one "
     "message when it is full; t is per update of one rank, on the slowest; GUP/s is ranks/t, in "
     "10^9",
     UPDATES(SIZES_DOUBLES)},
    {0}};
