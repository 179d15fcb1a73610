// Finds the kinds by sorting the subjects' hardware.
#include "diagnose/kinds.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>

// Like nodes report slightly different memories. One that has lost a module of sixteen has 6% less.
static const double MEMORY_TOLERANCE = 0.04;
// A kind this many times rarer than its fellows is a fault, and not a part of the machine.
enum { RARITY = 10 };

typedef struct {
  Hardware hardware;
  int subject;
} Entry;

static int order_apart_from_memory(const Hardware *a, const Hardware *b) {
  if (a->model != b->model) return a->model < b->model ? -1 : 1;
  if (a->ranks != b->ranks) return order_of(a->ranks, b->ranks);
  if (a->threads != b->threads) return order_of(a->threads, b->threads);
  if (a->rows != b->rows) return order_of((double)a->rows, (double)b->rows);
  return order_of(a->device_sharers, b->device_sharers);
}

static int by_hardware(const void *left, const void *right) {
  const Entry *a = left;
  const Entry *b = right;

  int order = order_apart_from_memory(&a->hardware, &b->hardware);
  if (order == 0) order = order_of(a->hardware.memory_bytes, b->hardware.memory_bytes);
  if (order == 0) order = order_of(a->subject, b->subject);
  return order;
}

bool hardware_has_less_memory(const Hardware *hardware, const Hardware *than) {
  return hardware->memory_bytes < (1 - MEMORY_TOLERANCE) * than->memory_bytes;
}

static bool begins_a_kind(const Entry *entries, int at, bool by_memory) {
  if (at == 0) return true;

  const Hardware *before = &entries[at - 1].hardware;
  const Hardware *own = &entries[at].hardware;
  if (order_apart_from_memory(before, own) != 0) return true;
  return by_memory && hardware_has_less_memory(before, own);
}

static void name_kind(const Kind *kind, SpeedVerdict *verdicts) {
  int lowest = kind->members[0];
  for (int i = 1; i < kind->count; i++) lowest = (int)min64(lowest, kind->members[i]);
  for (int i = 0; i < kind->count; i++) verdicts[kind->members[i]].kind = lowest;
}

static Kinds sort_into_kinds(const SpeedEvidence *subjects, int count, const SpeedVerdict *verdicts,
                             bool by_memory) {
  Entry *entries = ALLOCATE(Entry, count);
  int taken = 0;
  for (int i = 0; i < count; i++)
    if (verdicts[i].standing == SPEED_FIT)
      entries[taken++] = (Entry){.hardware = subjects[i].hardware, .subject = i};
  qsort(entries, (size_t)taken, sizeof *entries, by_hardware);

  Kinds kinds = {.list = ALLOCATE(Kind, taken), .members = ALLOCATE(int, taken)};
  for (int i = 0; i < taken; i++) {
    kinds.members[i] = entries[i].subject;
    if (begins_a_kind(entries, i, by_memory)) kinds.list[kinds.count++].members = &kinds.members[i];

    Kind *kind = &kinds.list[kinds.count - 1];
    kind->count++;
    if (subjects[entries[i].subject].leads_its_node) kind->nodes++;
  }

  memory_release(entries);
  return kinds;
}

Kinds kinds_find(const SpeedEvidence *subjects, int count, SpeedVerdict *verdicts) {
  const Kinds kinds = sort_into_kinds(subjects, count, verdicts, false);
  for (int k = 0; k < kinds.count; k++) name_kind(&kinds.list[k], verdicts);
  return kinds;
}

static bool is_lacking(const Hardware *own, const Hardware *fellow) {
  if (own->model != fellow->model) return false;
  return own->ranks < fellow->ranks || own->threads < fellow->threads ||
         own->device_sharers > fellow->device_sharers || hardware_has_less_memory(own, fellow);
}

// The most numerous kind that this one falls short of, if this one is rare beside it. Otherwise
// NULL.
static const Kind *fellows_of(const Kinds *kinds, const Kind *kind, const SpeedEvidence *subjects) {
  const Hardware *own = &subjects[kind->members[0]].hardware;

  const Kind *fellows = NULL;
  for (const Kind *other = kinds->list; other < kinds->list + kinds->count; other++) {
    if (!is_lacking(own, &subjects[other->members[0]].hardware)) continue;
    if (!fellows || other->count > fellows->count) fellows = other;
  }

  if (!fellows || fellows->count < kind->count) return NULL;

  const bool is_rare = kind->nodes <= 1 || RARITY * kind->nodes <= fellows->nodes;
  return is_rare ? fellows : NULL;
}

void kinds_find_unlike_fellows(const SpeedEvidence *subjects, int count, SpeedVerdict *verdicts) {
  Kinds kinds = sort_into_kinds(subjects, count, verdicts, true);

  for (const Kind *kind = kinds.list; kind < kinds.list + kinds.count; kind++) {
    const Kind *fellows = fellows_of(&kinds, kind, subjects);
    if (!fellows) continue;

    for (int i = 0; i < kind->count; i++) {
      verdicts[kind->members[i]].standing = SPEED_UNLIKE_FELLOWS;
      verdicts[kind->members[i]].fellow = fellows->members[0];
    }
  }
  kinds_destroy(&kinds);
}

void kinds_destroy(Kinds *kinds) { RELEASE(kinds->list, kinds->members); }
