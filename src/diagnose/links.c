// Times exchanges between pairs of nodes, and runs those that the judge on rank 0 asks for.
#include "diagnose/links.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/watch.h"

#include <string.h>
#include <sys/resource.h>

enum { MOST_LANES = 8, TAG_LINK = 5, TAG_ACCOUNT = 6 };

// Half the bandwidth must show, but a short message's time depends on its route.
static const double SLOW_FACTOR = 1.4, SLOW_FACTOR_OF_SHORT_MESSAGES = 3;

// Which of a node's ranks is in which lane. They are spread out, to be near different cards.
static int lane_of(const Group *end, int lanes) {
  for (int lane = 0; lane < lanes; lane++)
    if (end->rank == lane * end->size / lanes) return lane;
  return lanes;
}

LinkTest links_open(const Machine *machine, int bytes, int64_t repeats) {
  const Group self = {.comm = MPI_COMM_SELF, .rank = 0, .size = 1};
  const bool between_nodes = machine->nodes > 1;
  LinkTest test = {.machine = machine,
                   .bytes = bytes,
                   .repeats = repeats,
                   .end = between_nodes ? *comm_node() : self,
                   .ends = between_nodes ? machine->nodes : comm_job()->size,
                   .own_best = INFINITY};

  const int lanes = (int)fmin(comm_min(comm_job(), test.end.size), MOST_LANES);
  const int lane = lane_of(&test.end, lanes);
  test.takes_part = lane < lanes;
  test.lane = comm_split_by_key((uint64_t)lane, (int)comm_min(&test.end, comm_job()->rank));
  test.place = (int)comm_max(&test.end, lane == 0 ? test.lane.rank : 0);

  if (test.takes_part) {
    test.out = ALLOCATE(char, bytes);
    test.in = ALLOCATE(char, bytes);
    for (int i = 0; i < bytes; i++) test.out[i] = (char)mix64((uint64_t)i);
  }
  return test;
}

void links_close(LinkTest *test) {
  RELEASE(test->out, test->in);
  comm_free(&test->lane);
}

// With the calls that a halo uses, so that a fault in those shows here too.
static void swap_messages(const LinkTest *test, int partner, int tag, const void *out, void *in,
                          int bytes) {
  MPI_Request requests[2];
  MPI_Status statuses[2];

  watch_wait_for("the test of the links");
  MPI_Irecv(in, bytes, MPI_BYTE, partner, tag, test->lane.comm, &requests[0]);
  MPI_Isend(out, bytes, MPI_BYTE, partner, tag, test->lane.comm, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  watch_go_on();
}

static long preemptions(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

// The account of one exchange. Each entry is the worst over the ranks of both nodes.
enum { SECONDS, PREEMPTED, DAMAGED, ACCOUNT_ENTRIES };

static void time_exchange(LinkTest *test, int partner, double account[ACCOUNT_ENTRIES]) {
  memset(test->in, 0, (size_t)test->bytes);
  const long preempted_before = preemptions();
  swap_messages(test, partner, TAG_ACCOUNT, NULL, NULL, 0); // so that both ends start together

  const double started = clock_seconds();
  for (int64_t i = 0; i < test->repeats; i++)
    swap_messages(test, partner, TAG_LINK, test->out, test->in, test->bytes);
  account[SECONDS] = (clock_seconds() - started) / (double)test->repeats;

  account[PREEMPTED] = (double)(preemptions() - preempted_before);
  account[DAMAGED] = memcmp(test->in, test->out, (size_t)test->bytes) != 0 ? 1 : 0;
  test->own_best = fmin(test->own_best, account[SECONDS]);
}

// Both ends get the same account, and so agree on when a trial is over.
static void share_account(const LinkTest *test, int partner, double account[ACCOUNT_ENTRIES]) {
  if (test->takes_part) {
    double other[ACCOUNT_ENTRIES];
    watch_wait_for("the test of the links");
    MPI_Sendrecv(account, ACCOUNT_ENTRIES, MPI_DOUBLE, partner, TAG_ACCOUNT, other, ACCOUNT_ENTRIES,
                 MPI_DOUBLE, partner, TAG_ACCOUNT, test->lane.comm, MPI_STATUS_IGNORE);
    watch_go_on();
    for (int i = 0; i < ACCOUNT_ENTRIES; i++) account[i] = fmax(account[i], other[i]);
  }
  comm_combine(&test->end, MPI_MAX, account, ACCOUNT_ENTRIES);
}

// Collective over the two nodes.
static LinkExchange exchange(void *context, int partner) {
  LinkTest *test = context;
  double account[ACCOUNT_ENTRIES] = {0};
  if (test->takes_part) time_exchange(test, partner, account);
  share_account(test, partner, account);

  return (LinkExchange){.seconds = account[SECONDS],
                        .repeats = test->repeats,
                        .preempted = account[PREEMPTED] > 0,
                        .damaged = account[DAMAGED] > 0};
}

static LinkTrial run_trial(LinkTest *test, int partner, int most_exchanges) {
  return link_trial_run(exchange, test, partner, most_exchanges);
}

LinkEvidence links_survey(LinkTest *test, bool in_shifts) {
  const int rounds = survey_rounds(test->ends);
  const int shifts = in_shifts ? survey_shifts(test->ends) : 1;
  LinkEvidence evidence = {.count = 0};

  for (int round = 0; round < rounds; round++) {
    const int partner = survey_partner(test->ends, round, test->place);
    const int own_shift = survey_shift_of(shifts, test->place, partner);

    for (int shift = 0; shift < shifts; shift++) {
      comm_barrier(comm_job());
      if (shift == own_shift && partner != test->place)
        evidence.trials[evidence.count++] = run_trial(test, partner, survey_exchanges(test->ends));
    }
  }
  return evidence;
}

// Trials alone. Rank 0 calls out two nodes, and every rank learns how they did.

enum { NOBODY = -1 };

typedef struct {
  int node, partner;
} Pair;

static Pair call_out(Pair pair) {
  WAITING_FOR_RANKS(MPI_Bcast(&pair, sizeof pair, MPI_BYTE, 0, comm_job()->comm));
  return pair;
}

static LinkTrial run_alone(LinkTest *test, Pair pair) {
  LinkTrial trial = {0};
  if (test->place == pair.node) trial = run_trial(test, pair.partner, RETEST_EXCHANGES);
  if (test->place == pair.partner) trial = run_trial(test, pair.node, RETEST_EXCHANGES);

  enum { BEST, EXCHANGES, COUNTED, LATE, WAS_DAMAGED };
  double shared[] = {[BEST] = trial.best,
                     [EXCHANGES] = trial.exchanges,
                     [COUNTED] = trial.counted,
                     [LATE] = trial.late,
                     [WAS_DAMAGED] = trial.damaged};
  comm_combine(comm_job(), MPI_MAX, shared, COUNT_OF(shared));

  return (LinkTrial){.partner = pair.partner,
                     .best = shared[BEST],
                     .exchanges = (int)shared[EXCHANGES],
                     .counted = (int)shared[COUNTED],
                     .late = (int)shared[LATE],
                     .damaged = shared[WAS_DAMAGED] > 0};
}

static LinkTrial retest(void *test, int node, int partner) {
  return run_alone(test, call_out((Pair){.node = node, .partner = partner}));
}

static void serve_retests(LinkTest *test) {
  while (true) {
    const Pair pair = call_out((Pair){0});
    if (pair.node == NOBODY) return;
    run_alone(test, pair);
  }
}

// From verdicts to words. `ranks` has the rank that each node goes by.
static void report_verdict(const LinkTest *test, LinkVerdict verdict, const int *ranks, int node,
                           Suspects *suspects, UnjudgedList *unjudged) {
  const Placement *placements = test->machine->placements;
  const int rank = ranks[node];
  const char *host = placements[rank].host;
  const char *peer = verdict.peer >= 0 ? placements[ranks[verdict.peer]].host : NULL;
  Suspect suspect = suspect_of(SUSPECT_LINK, rank, host, NAN);
  suspect.figure = verdict.figure;

  switch (verdict.standing) {
  case LINK_FIT: break;
  case LINK_SLOW:
    suspects_add(suspects, suspect,
                 "its messages of %d bytes take %.1f times as long as other nodes', whoever the "
                 "partner is",
                 test->bytes, verdict.figure);
    break;
  case LINK_LATE:
    if (peer)
      suspects_add(suspects, suspect,
                   "%.0f%% of its exchanges with %s are late, and either may be the bad end",
                   100 * verdict.figure, peer);
    else
      suspects_add(suspects, suspect, "%.0f%% of its exchanges are late, whoever the partner is",
                   100 * verdict.figure);
    break;
  case LINK_CORRUPTS:
    suspect.kind = SUSPECT_WRONG;
    suspects_add(suspects, suspect, "messages between it and several other nodes arrived damaged");
    break;
  case LINK_CORRUPTS_OR_PEER:
    suspect.kind = SUSPECT_WRONG;
    suspects_add(suspects, suspect,
                 "a message between it and %s arrived damaged, and either may be the bad end",
                 peer);
    break;
  case LINK_NO_OTHER_PAIR:
    unjudged_add(unjudged, SUSPECT_LINK, rank, "there is no good pair to compare its link with");
    break;
  case LINK_TOO_BUSY:
    unjudged_add(unjudged, SUSPECT_LINK, rank, "other work on its cores would hide late messages");
    break;
  case LINK_FEW_EXCHANGES:
    unjudged_add(unjudged, SUSPECT_LINK, rank,
                 "its messages were often late, but too few could be timed to be sure");
    break;
  case LINK_NOT_RETESTED:
    unjudged_add(unjudged, SUSPECT_LINK, rank,
                 "its link looks poor, but too many others look worse");
    break;
  }
}

// A node goes by the rank of its slowest lane.
static int slowest_rank_of_node(const LinkTest *test) {
  const double own = test->takes_part ? test->own_best : 0;
  const bool is_slowest = comm_max(&test->end, own) == own;
  return (int)comm_min(&test->end, is_slowest ? comm_job()->rank : comm_job()->size);
}

// On rank 0, while the others serve its retests.
static void judge_and_report(LinkTest *test, const LinkEvidence *nodes, const int *ranks,
                             Suspects *suspects, UnjudgedList *unjudged) {
  const bool is_short = test->bytes < LINK_BYTES;
  const LinkSurvey survey = {.nodes = nodes,
                             .count = test->ends,
                             .slow_factor = is_short ? SLOW_FACTOR_OF_SHORT_MESSAGES : SLOW_FACTOR,
                             .retest = retest,
                             .context = test};
  LinkVerdict *verdicts = ALLOCATE(LinkVerdict, test->ends);
  judge_links(&survey, verdicts);
  call_out((Pair){.node = NOBODY});

  for (int node = 0; node < test->ends; node++)
    report_verdict(test, verdicts[node], ranks, node, suspects, unjudged);
  memory_release(verdicts);
}

bool links_screen(LinkTest *test, Suspects *suspects, UnjudgedList *unjudged) {
  const LinkEvidence own = links_survey(test, true);
  const int own_rank = slowest_rank_of_node(test);

  // Lane 0 has the first rank of every node, and the job's rank 0 is its first.
  LinkEvidence *nodes = NULL;
  int *ranks = NULL;
  if (test->end.rank == 0) {
    nodes = comm_gather(&test->lane, &own, sizeof own);
    ranks = comm_gather(&test->lane, &own_rank, sizeof own_rank);
  }

  const int wrong_before = suspects_count_of(suspects, SUSPECT_WRONG);
  if (ranks)
    judge_and_report(test, nodes, ranks, suspects, unjudged);
  else
    serve_retests(test);

  RELEASE(nodes, ranks);
  return comm_any(comm_job(), suspects_count_of(suspects, SUSPECT_WRONG) > wrong_before);
}
