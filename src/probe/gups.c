// Random updates to a distributed table, after HPC Challenge's RandomAccess. The updates to another
// rank's words wait in a bucket, which leaves as one message when it is full. In `gups` a bucket
// holds one update.
#include "base/memory.h"
#include "base/notes.h"
#include "probe/state.h"

#include <string.h>

// RandomAccess lets a rank hold back 1,024 updates.
enum { UPDATE_BYTES = sizeof(uint64_t), LARGEST_DEFAULT_BUCKET = 1024 * UPDATE_BYTES };

// This rank's share of the table, and the updates on their way.
typedef struct {
  uint64_t *words;
  uint64_t length;

  // The updates that this rank makes.
  uint64_t next_seed;
  uint64_t digest_due; // of all so far
  int64_t *counts;     // of this batch's, by owner

  // Those that wait to be sent.
  size_t capacity;   // of a bucket, in this batch
  uint64_t *buckets; // by owner
  int *filled;       // the updates in each

  // Those being sent: a ring of buckets, each with its request.
  int window;
  uint64_t *outgoing;
  MPI_Request *sends;
  int latest_send;

  // Those that others send here.
  int64_t awaited;
  uint64_t *incoming; // one bucket
  MPI_Request receive;
} Table;

// An update names its own place, so that a damaged one also lands in the wrong word.
static int owner_of(const Trial *trial, uint64_t update) {
  return (int)(update % (uint64_t)trial->job.size);
}

static uint64_t word_of(const Table *table, uint64_t update) {
  return mix64(update) % table->length;
}

static void apply(Table *table, uint64_t update) { table->words[word_of(table, update)] ^= update; }

// The bits, rotated by an amount that depends on their place in the table. A rotation is linear
// under XOR, so the digests of all updates add up to those of all words.
static uint64_t digest(uint64_t bits, int owner, uint64_t word) {
  const uint64_t place = ((uint64_t)owner << 44) + word;
  const unsigned left = mix64(place) % 64;
  const unsigned right = (64 - left) % 64;
  return (bits << left) | (bits >> right);
}

static void post_receive(Trial *trial, Table *table) {
  if (table->awaited > 0)
    MPI_Irecv(table->incoming, (int)table->capacity, MPI_UINT64_T, MPI_ANY_SOURCE, TAG_PROBE,
              trial->job.comm, &table->receive);
}

static void apply_arrivals(Trial *trial, Table *table) {
  while (table->awaited > 0) {
    int arrived = 0;
    MPI_Status status;
    MPI_Test(&table->receive, &arrived, &status);
    if (!arrived) return;

    int count = 0;
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    for (int i = 0; i < count; i++) apply(table, table->incoming[i]);

    table->awaited -= count;
    post_receive(trial, table);
  }
}

// Runs through the batch's updates beforehand, so that each rank knows how many to wait for.
static void prepare(Trial *trial, int64_t steps) {
  Table *table = trial->context;
  const Group *job = &trial->job;
  table->capacity = (size_t)trial->bytes / UPDATE_BYTES;
  table->next_seed = mix64(mix64(trial->batch) + (uint64_t)job->rank);

  memset(table->counts, 0, sizeof(int64_t) * (size_t)job->size);
  for (int64_t i = 0; i < steps; i++) {
    const uint64_t update = mix64(table->next_seed + (uint64_t)i);
    const int owner = owner_of(trial, update);
    if (owner != job->rank) table->counts[owner]++;
    table->digest_due ^= digest(update, owner, word_of(table, update));
  }

  MPI_Reduce_scatter_block(table->counts, &table->awaited, 1, MPI_INT64_T, MPI_SUM, job->comm);
  post_receive(trial, table);
}

static uint64_t *bucket_for(const Table *table, int owner) {
  return table->buckets + table->capacity * owner;
}

static void send_bucket(Trial *trial, Table *table, int owner) {
  const int slot = (table->latest_send + 1) % table->window;
  table->latest_send = slot;

  // Go on receiving while the slot is busy, since its receiver may be waiting likewise.
  int slot_is_free = 0;
  while (!slot_is_free) {
    apply_arrivals(trial, table);
    MPI_Test(&table->sends[slot], &slot_is_free, MPI_STATUS_IGNORE);
  }

  const int count = table->filled[owner];
  uint64_t *message = table->outgoing + table->capacity * slot;
  memcpy(message, bucket_for(table, owner), (size_t)count * UPDATE_BYTES);
  MPI_Isend(message, count, MPI_UINT64_T, owner, TAG_PROBE, trial->job.comm, &table->sends[slot]);
  table->filled[owner] = 0;
}

static void update_one(Trial *trial) {
  Table *table = trial->context;
  const uint64_t update = mix64(table->next_seed);
  table->next_seed++;

  const int owner = owner_of(trial, update);
  if (owner == trial->job.rank) {
    apply(table, update);
    return;
  }

  uint64_t *bucket = bucket_for(table, owner);
  bucket[table->filled[owner]] = update;
  table->filled[owner]++;
  if ((size_t)table->filled[owner] == table->capacity) send_bucket(trial, table, owner);
}

// Sends the buckets that are not full, and waits until every update has landed.
static void drain(Trial *trial) {
  Table *table = trial->context;
  for (int ahead = 1; ahead < trial->job.size; ahead++) {
    const int owner = rank_at(trial, trial->job.rank + ahead);
    if (table->filled[owner] > 0) send_bucket(trial, table, owner);
  }

  while (table->awaited > 0) apply_arrivals(trial, table);
  for (int i = 0; i < table->window; i++) MPI_Wait(&table->sends[i], MPI_STATUS_IGNORE);
}

// Over all ranks, the digests of the updates made and of the words held must cancel.
static void check(Trial *trial) {
  const Table *table = trial->context;
  uint64_t own = table->digest_due;
  for (uint64_t word = 0; word < table->length; word++)
    if (table->words[word] != 0) own ^= digest(table->words[word], trial->job.rank, word);

  uint64_t difference = 0;
  MPI_Allreduce(&own, &difference, 1, MPI_UINT64_T, MPI_BXOR, trial->job.comm);
  if (difference != 0)
    verdict_fail(trial->verdict,
                 "corrupted payload: the table does not hold the updates that were sent");
}

// Whole updates, at least one.
static SizeList bucket_sizes(const ProbeRun *run, const Probe *probe) {
  return probes_sizes(run, &probe->patterns[0], UPDATE_BYTES, LARGEST_DEFAULT_BUCKET);
}

static size_t table_bytes(const ProbeRun *run) { return (size_t)run->options->probe_table << 20; }

static void admit(ProbeRun *run, const Probe *probe) {
  // A bucket for each owner, one for each send of the window, and one to receive into.
  const int64_t buckets = run->result.ranks + run->options->probe_window + 1;
  const SizeList sizes = bucket_sizes(run, probe);
  const double for_buckets = (double)buckets * largest_size(&sizes);
  const double for_table = (double)table_bytes(run);

  const char *remedy =
      for_buckets > for_table ? "lower -probe_sizes or -probe_window" : "lower -probe_table";
  probes_require_memory(run, (Footprint){.host = for_table + for_buckets}, probe->name, remedy);
}

// So that no page is first touched while timed.
static void *allocate_touched(size_t bytes) { return memset(memory_allocate(bytes), 0, bytes); }

static Table table_create(const ProbeRun *run, size_t bucket_bytes) {
  const int ranks = run->result.ranks;
  const int window = (int)run->options->probe_window;

  Table table = {
      .words = allocate_touched(table_bytes(run)),
      .length = table_bytes(run) / sizeof(uint64_t),
      .counts = ALLOCATE(int64_t, ranks),
      .buckets = allocate_touched(bucket_bytes * ranks),
      .filled = ALLOCATE(int, ranks),
      .window = window,
      .outgoing = allocate_touched(bucket_bytes * window),
      .sends = ALLOCATE(MPI_Request, window),
      .incoming = allocate_touched(bucket_bytes),
  };

  for (int i = 0; i < window; i++) table.sends[i] = MPI_REQUEST_NULL;
  return table;
}

static void table_destroy(const Table *table) {
  RELEASE(table->words, table->counts, table->buckets, table->filled);
  RELEASE(table->outgoing, table->sends, table->incoming);
}

static void note_unfilled_buckets(const ProbeResult *result, int first_row) {
  if (result->ranks == 1) return;

  for (int i = first_row; i < result->row_count; i++) {
    const ProbeRow *row = &result->rows[i];
    const int64_t capacity = row->bytes / UPDATE_BYTES;
    const int64_t updates_per_owner = row->iterations / result->ranks;

    if (capacity > 1 && updates_per_owner < capacity) {
      note_add("gups_bucketed's samples are too short to fill a bucket of %d bytes, so its "
               "messages were smaller; raise -probe_time or -probe_its",
               (int)row->bytes);
      return;
    }
  }
}

static void drive(ProbeRun *run, const Probe *probe) {
  ProbeResult *result = &run->result;
  const int first_row = result->row_count;
  const SizeList sizes = bucket_sizes(run, probe);
  Table table = table_create(run, (size_t)largest_size(&sizes));

  Trial trial = trial_describe(result, &probe->patterns[0], (Route){0});
  trial.context = &table;
  if (trial_measure(&trial, &sizes, result)) note_unfilled_buckets(result, first_row);

  table_destroy(&table);
}

const Probe gups_probes[] = {
    {
        .name = "gups",
        .method = "XOR updates to random words of a table in host memory, each remote one a "
                  "message; t is per update of one rank, on the slowest; GUP/s is ranks/t, in 10^9",
        .patterns = {{.step = update_one,
                      .finish = drain,
                      .sizes = SIZE_ONE_DOUBLE,
                      .over = OVER_RANKS_SLOWEST,
                      .prepare = prepare,
                      .check = check}},
        .shows = SHOWS_GUPS,
        .runs_alone = true,
        .admit = admit,
        .drive = drive,
    },
    {
        .name = "gups_bucketed",
        .method = "as gups, but the updates for each peer gather in a bucket of S bytes, which "
                  "leaves as one message when it is full; t is per update of one rank, on the "
                  "slowest; GUP/s is ranks/t, in 10^9",
        .patterns = {{.step = update_one,
                      .finish = drain,
                      .sizes = SIZES_DOUBLES,
                      .over = OVER_RANKS_SLOWEST,
                      .prepare = prepare,
                      .check = check}},
        .shows = SHOWS_GUPS,
        .runs_alone = true,
        .admit = admit,
        .drive = drive,
    },
    {0},
};
