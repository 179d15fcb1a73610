// A fault that is there from the start repeats in every sample, but not in other copies. So like
// copies vote on their warm-ups' traces.
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/watch.h"
#include "bench/silent_errors.h"
#include "diagnose/diagnose.h"

enum { NO_MAJORITY = -1 };

// The same for the ranks of a team, and for teams whose ranks have the same keys.
static uint64_t key_of_team(uint64_t own) {
  // The terms are shortened, so that the sum over any team fits in 64 bits.
  enum { BITS_FOR_THE_SUM = 24 };
  const int64_t term = (int64_t)(mix64(own + (uint64_t)comm_team()->rank) >> BITS_FOR_THE_SUM);
  return mix64((uint64_t)comm_sum_counts(comm_team(), term));
}

// All that decides the order in which a rank adds.
static uint64_t key_of_hardware(const Machine *machine, const Operator *op) {
  // A device orders its thread blocks by the cache that it has.
  const int64_t cache = machine->backend->on_device ? (int64_t)machine->cache_bytes : 0;
  const int64_t counts[] = {machine->own.threads, op->rows, cache};

  const uint64_t key = fingerprint_add(0, counts, sizeof counts);
  return fingerprint_add_text(fingerprint_add_text(key, machine->processor), machine->device.name);
}

// The first rank with the value that most of the group have. If there is such a value, each of its
// bits is that of the majority.
static int first_of_majority(const Group *group, uint64_t own) {
  enum { BITS = 64 };
  double ones[BITS];
  for (int bit = 0; bit < BITS; bit++) ones[bit] = (double)((own >> bit) & 1);
  comm_combine(group, MPI_SUM, ones, BITS);

  uint64_t of_majority = 0;
  for (int bit = 0; bit < BITS; bit++)
    if (2 * ones[bit] > group->size) of_majority |= UINT64_C(1) << bit;

  const bool agrees = own == of_majority;
  const int first = comm_first(group, agrees);
  const bool has_majority = 2 * comm_sum_counts(group, agrees ? 1 : 0) > group->size;
  return has_majority ? first : NO_MAJORITY;
}

// Notes where this rank's trace first departs from that of rank `model` of the group.
static void follow_trace_of(const Group *group, int model, Trace *trace) {
  watch_wait_for("other ranks");
  int64_t length = trace->length;
  MPI_Bcast(&length, 1, MPI_INT64_T, model, group->comm);
  uint64_t *marks = ALLOCATE(uint64_t, length);
  MPI_Bcast(group->rank == model ? trace->marks : marks, (int)length, MPI_UINT64_T, model,
            group->comm);
  watch_go_on();

  if (group->rank != model) {
    const int64_t common = min64(length, trace->length);
    int64_t position = 0;
    while (position < common && marks[position] == trace->marks[position]) position++;
    if (position < common) trace->departure = position;
  }
  memory_release(marks);
}

void copies_vote(Result *result, const Operator *op) {
  Trace *trace = &result->screen.trace;
  uint64_t digest = 0;
  for (int64_t i = 0; i < trace->length; i++) digest += trace->marks[i];

  // A copy abstains by taking its own number for its hardware, so that it is like no other.
  const int copy = result->machine->own.copy;
  const bool abstains = !result->screen.on || verdict_has_failed(&result->verdict);
  const uint64_t hardware = abstains ? (uint64_t)copy : key_of_hardware(result->machine, op);

  // Each rank joins the ranks with the same number in all like copies.
  const uint64_t key_of_seat = key_of_team(hardware) + (uint64_t)comm_team()->rank;
  Group like = comm_split_by_key(key_of_seat, copy);

  const int majority = first_of_majority(&like, key_of_team(digest));
  follow_trace_of(&like, majority == NO_MAJORITY ? 0 : majority, trace);

  // Without a majority, a difference accuses nobody.
  Suspects unsure = {0};
  Suspects *found = majority == NO_MAJORITY ? &unsure : &result->suspects;
  const double unknown_onset = NAN;
  const bool differs = silent_errors_find(result, op, unknown_onset, "most like copies", found);
  memory_release(unsure.list);

  if (comm_any(&like, differs) && majority == NO_MAJORITY)
    verdict_fail(&result->verdict, "like copies computed different bits, and none has a majority; "
                                   "run three or more to find which is wrong");
  if (differs) silent_errors_fail(result);
  comm_free(&like);
}
