// Traces each sample, and works out from the ranks' departures who computed wrongly.
#include "bench/silent_errors.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/vector_hash.h"

#include <float.h>

// The looks at -matmult's products may take this share of its time. A look reads y, and its call
// costs about as much as moving so many bytes.
static const double LOOKS_SHARE = 0.005, HOST_CALL_BYTES = 2e3, DEVICE_CALL_BYTES = 3e7;
// The stride is at least this prime, so that it falls in with no usual -its.
enum { LEAST_STRIDE = 17, MOST_LOOKS = 4096 };

static void prepare_looks(ProductLooks *looks, const System *system) {
  const Backend *backend = system->backend;
  const double call_bytes = backend->on_device ? DEVICE_CALL_BYTES : HOST_CALL_BYTES;
  const double look_bytes =
      comm_sum(comm_team(), sizeof(double) * (double)system->rows + call_bytes);
  const double product_bytes = comm_sum(comm_team(), system->op.diagonal_cost.moved_bytes);

  looks->stride = (int64_t)fmax(look_bytes / (LOOKS_SHARE * product_bytes), LEAST_STRIDE);
  looks->stride = max64(looks->stride, ceil_div(system->options->its, MOST_LOOKS));
  looks->norms = backend->allocate(MEMORY_PINNED, MOST_LOOKS * sizeof *looks->norms);
  looks->steps = ALLOCATE(int64_t, MOST_LOOKS);
}

void silent_errors_prepare(Result *result, const System *system) {
  const Options *options = result->options;
  const Backend *backend = result->machine->backend;

  const char *remedy = NULL;
  if (backend->remedy_for_varying_product)
    remedy = backend->remedy_for_varying_product(
        backend->layout_for(result->plan->format, options->tier));
  if (remedy)
    note_add("the library's product may add in varying order, so this run is not screened for "
             "silent errors; %s",
             remedy);

  result->screen =
      (Screen){.on = !remedy,
               .trace = {.departure = NO_DEPARTURE, .steps_repeat = options->matmult, .sign = 1}};
  if (options->matmult) prepare_looks(&result->screen.looks, system);
}

void silent_errors_destroy(Screen *screen, const Backend *backend) {
  if (screen->looks.norms) backend->release(MEMORY_PINNED, screen->looks.norms);
  RELEASE(screen->looks.steps, screen->trace.marks, screen->trace.sums);
}

void silent_errors_after_product(Screen *screen, const System *system) {
  ProductLooks *looks = &screen->looks;
  if (!trace_followed()) return;

  const bool is_due = looks->products % looks->stride == 0;
  looks->products++;
  if (!is_due) return;

  // Straight to the back end, since this is no part of the work that is credited.
  system->backend->kernel(&(KernelCall){.id = KERNEL_NORM,
                                        .length = system->rows,
                                        .operands = {.x = system->y},
                                        .sums = &looks->norms[looks->count]});
  looks->steps[looks->count] = trace_reserve(MARK_OWN_SUMS);
  looks->count++;
}

// The sample's timer has waited for the device, so the norms have arrived.
static void trace_looks(ProductLooks *looks) {
  for (int i = 0; i < looks->count; i++)
    trace_mark_step(looks->steps[i], MARK_OWN_SUMS, vector_hash(&looks->norms[i], 0, 1, 1));
  looks->count = 0;
}

void silent_errors_begin_trace(Screen *screen) {
  if (screen->on) trace_follow(&screen->trace);
}

static uint64_t hash_of_answer(const System *system, double *answer, double sign) {
  enum { PIECE = 1 << 16 }; // the values that a thread takes at once
  uint64_t hash = 0;

  Window part = window_open(system->backend, answer, system->rows);
  while (window_next(&part)) {
    window_read(&part);
#pragma omp parallel for schedule(static) reduction(+ : hash)
    for (int64_t i = 0; i < part.count; i += PIECE)
      hash += vector_hash(part.host + i, part.first + i, min64(PIECE, part.count - i), sign);
  }
  return hash;
}

void silent_errors_end_trace(Screen *screen, const System *system, double *answer) {
  if (!screen->on) return;

  halo_trace_hashes(system->op.halo);
  trace_looks(&screen->looks);
  trace_mark(MARK_ANSWER, hash_of_answer(system, answer, screen->trace.sign));
  trace_follow(NULL);
}

// The inputs of a reduction agreed and its totals did not. That is the network's order of adding,
// unless it befell only some of the ranks, which had always been given the same totals.
static bool is_order_of_adding(const Trace *trace, bool departed) {
  const Group *team = comm_team();
  if (team->size == 1) return false;

  uint64_t totals = 0;
  for (int64_t i = 0; i < trace->length; i++)
    if (trace_kind_at(i) == MARK_TOTALS) totals += trace->marks[i];
  const double digest = (double)(totals >> 11); // the 53 bits that a double holds

  const bool all_departed = !comm_any(team, !departed);
  const double greatest = comm_max(team, digest);
  const double least = comm_min(team, digest);
  return all_departed || least != greatest;
}

// Whether any rank's totals are further from the warm-up's than another order of adding could take
// them. All ranks gave the same sums as then.
static bool totals_differ_beyond_rounding(const Trace *trace, int64_t position) {
  const Group *team = comm_team();
  const int64_t step = position / MARK_KINDS;
  const TracedSums first = step < trace->sums_count ? trace->sums[step] : (TracedSums){.own = {0}};

  double sizes[TRACED_SUMS];
  for (int i = 0; i < TRACED_SUMS; i++) sizes[i] = fabs(first.own[i]);
  comm_combine(team, MPI_SUM, sizes, TRACED_SUMS);

  bool beyond = false;
  if (trace->other_totals_at == position) {
    for (int i = 0; i < TRACED_SUMS; i++) {
      const double rounding = team->size * DBL_EPSILON * sizes[i];
      const bool within = fabs(trace->other_totals[i] - first.totals[i]) <= rounding;
      if (!within) beyond = true;
    }
  }
  return comm_any(team, beyond);
}

static bool receives_from(const HaloPlan *halo, int rank) {
  for (int i = 0; i < halo->receives; i++)
    if (halo->from[i].rank == rank) return true;
  return false;
}

// Where one rank's messages are damaged as they leave, all its receivers complain. Returns the rank
// of the team that all who complain receive from, if they are several and there is just one such;
// else -1.
static int common_sender(const HaloPlan *halo, bool complains) {
  const Group *team = comm_team();
  if (comm_sum_counts(team, complains ? 1 : 0) < 2) return -1;

  // The candidates are the senders of the first to complain.
  const bool is_first = comm_first(team, complains) == team->rank;
  const int count = (int)comm_max(team, is_first ? halo->receives : 0);
  double *senders = ALLOCATE(double, count);
  if (is_first)
    for (int i = 0; i < count; i++) senders[i] = halo->from[i].rank;
  comm_combine(team, MPI_MAX, senders, count);

  // The others strike out those that they do not hear from.
  for (int i = 0; i < count; i++)
    if (complains && !receives_from(halo, (int)senders[i])) senders[i] = -1;
  comm_combine(team, MPI_MIN, senders, count);

  int sender = -1;
  int found = 0;
  for (int i = 0; i < count; i++) {
    if (senders[i] < 0) continue;
    sender = (int)senders[i];
    found++;
  }
  memory_release(senders);
  return found == 1 ? sender : -1;
}

// Collective over the team. Of those that `departed` first, with a mark of this kind, the culprits
// accuse themselves.
static void accuse(const Operator *op, MarkKind kind, bool departed, Suspect self, const char *than,
                   Suspects *found) {
  static const char *const deeds[] = {[MARK_SENT] = "sent other halo values",
                                      [MARK_RECEIVED] = "received other halo values",
                                      [MARK_OWN_SUMS] = "computed other sums",
                                      [MARK_TOTALS] = "ended with other totals",
                                      [MARK_ANSWER] = "computed another answer"};
  const Group *team = comm_team();

  if (kind == MARK_RECEIVED) {
    const int sender = common_sender(halo_plan(op->halo), departed);
    if (sender == team->rank)
      suspects_add(found, self, "several ranks received other halo values from it than %s", than);
    if (sender < 0 && departed)
      suspects_add(found, self, "it %s than %s, though the same were sent", deeds[kind], than);
    return;
  }

  // A total that all ranks share shows no culprit, so the first rank speaks for them.
  if (kind == MARK_TOTALS && team->size > 1 && !comm_any(team, !departed)) {
    self.anywhere = comm_node()->size < team->size;
    if (team->rank == 0)
      suspects_add(found, self,
                   "it and all ranks with it got other totals than %s, by more than rounding; the "
                   "fault may lie anywhere on the reduction's way",
                   than);
    return;
  }

  if (departed) suspects_add(found, self, "it %s than %s", deeds[kind], than);
}

bool silent_errors_find(Result *result, const Operator *op, double since_seconds, const char *than,
                        Suspects *found) {
  Trace *trace = &result->screen.trace;
  const double own = (double)trace->departure;
  const double first = comm_min(comm_team(), own);
  trace->departure = NO_DEPARTURE;
  if (first == (double)NO_DEPARTURE) return false;

  const MarkKind kind = trace_kind_at((int64_t)first);
  const bool departed = own == first;
  const bool is_rounding = kind == MARK_TOTALS && is_order_of_adding(trace, departed) &&
                           !totals_differ_beyond_rounding(trace, (int64_t)first);
  trace->other_totals_at = 0;
  if (is_rounding) {
    result->screen.sums_vary = true;
    return false;
  }

  const Suspect self =
      suspect_of(SUSPECT_WRONG, comm_job()->rank, result->machine->own.host, since_seconds);
  accuse(op, kind, departed, self, than, found);
  suspects_collect(found, comm_team());
  return true;
}

void silent_errors_fail(Result *result) {
  interrupt_lock();
  for (int i = 0; i < result->suspects.count; i++) {
    const Suspect *suspect = &result->suspects.list[i];
    if (suspect->kind == SUSPECT_WRONG)
      verdict_fail(&result->verdict, "a silent error in rank %d on %s: %s", suspect->rank,
                   suspect->host, suspect->text);
  }
  verdict_fail(&result->verdict, "a silent error"); // on the ranks that do not hold the list
  interrupt_unlock();
}

void silent_errors_examine_sample(Result *result, const Operator *op) {
  if (!result->screen.on) return;

  const double since = sample_start(result, result->samples.count - 1);
  if (silent_errors_find(result, op, since, "in the warm-up", &result->suspects)) {
    silent_errors_fail(result);
    result->screen.on = false; // the first fault tells who; later ones may be its echoes
  }
}
