// The judge of links, on a seeded model of a network. The model has a tapered fat tree in which
// pairs contend, routes of three lengths, other jobs' traffic, and heavy-tailed noise. The trials
// and their timetable are the program's own.
//
// LINK_MODEL_RUNS sets the number of runs of each case, for the table that is printed.
#include "diagnose/link_judge.h"
#include "base/memory.h"

#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// A 2:1 tree, with the shape and figures that run/simulate gives it.
enum { ON_A_SWITCH = 16, UPLINKS = 8, IN_A_GROUP = 64, LARGER_MACHINE = 4 };
static const double CABLE_SECONDS = 1e-6;
static const double MESSAGE_SECONDS = 524288 / 25e9;
static const double SLOW_FACTOR = 1.4;

// Cards differ, and so does one exchange from the next.
static const double CARD_SCATTER = 0.05;
static const double JITTER = 0.1;
// A hiccup lasts at least this long. One in ten lasts ten times as long, and so on.
static const double HICCUP_SECONDS = 50e-6;
static const double PREEMPTED_SHARE = 0.01;
// Where other jobs share the switches, they take a part of a route for so many of its trials.
static const double CROWDED_SHARE = 0.2;

typedef struct {
  double speed; // as a share of a good link's
  double late_share;
  double late_seconds;
  bool corrupts;
} Fault;

static const Fault HALF_SPEED = {.speed = 0.5};
static const Fault LATE_IN_A_FIFTH = {.speed = 1, .late_share = 0.2, .late_seconds = 500e-6};

typedef struct {
  int nodes;
  bool scattered;      // over a larger machine, which runs other jobs too
  double hiccup_share; // of all exchanges
  double preempted_share;
  double extra_seconds; // that every exchange takes
  int bad_count;
  Fault fault;
  int seed;
} Case;

typedef struct {
  Case given;
  uint64_t random;
  int first_bad;
  int *places; // of the nodes in the machine
  double *speeds;
  int *loads; // how many messages are on each cable between switches
  int retests;

  // Of the trial under way.
  int node;
  double quiet_seconds;
} Network;

// Above 0 and below 1.
static double uniform(Network *network) {
  network->random += 0x9e3779b97f4a7c15U;
  return ((double)(mix64(network->random) >> 12) + 0.5) / 0x1p52;
}

static bool is_bad(const Network *network, int node) {
  const int nodes = network->given.nodes;
  return (node + nodes - network->first_bad) % nodes < network->given.bad_count;
}

static int machine_size(Case given) {
  return given.scattered ? LARGER_MACHINE * given.nodes : given.nodes;
}

static Network network_create(Case given) {
  Network network = {.given = given,
                     .random = mix64((uint64_t)given.seed * 100003 + (uint64_t)given.nodes),
                     .places = ALLOCATE(int, given.nodes),
                     .speeds = ALLOCATE(double, given.nodes),
                     .loads = ALLOCATE(int, machine_size(given) + ON_A_SWITCH)};
  network.first_bad = (int)(uniform(&network) * given.nodes);

  int node = 0;
  for (int place = 0; node < given.nodes; place++) {
    if (uniform(&network) * (machine_size(given) - place) >= given.nodes - node) continue;

    network.places[node] = place;
    network.speeds[node] = 1 - CARD_SCATTER * uniform(&network);
    if (is_bad(&network, node)) network.speeds[node] *= given.fault.speed;
    node++;
  }
  return network;
}

static int cables_between(const Network *network, int a, int b) {
  if (network->places[a] / ON_A_SWITCH == network->places[b] / ON_A_SWITCH) return 2;
  if (network->places[a] / IN_A_GROUP == network->places[b] / IN_A_GROUP) return 4;
  return 6;
}

// A message leaves one switch and enters another by cables that its destination's number picks.
static int *load_going_up(const Network *network, int from, int to) {
  const int own_switch = network->places[from] / ON_A_SWITCH;
  return &network->loads[2 * UPLINKS * own_switch + network->places[to] % UPLINKS];
}

static int *load_coming_down(const Network *network, int to) {
  return load_going_up(network, to, to) + UPLINKS;
}

static void add_load(Network *network, int from, int to, int change) {
  if (cables_between(network, from, to) == 2) return;
  *load_going_up(network, from, to) += change;
  *load_coming_down(network, to) += change;
}

// How many messages share the fullest cable of the route.
static double sharers(const Network *network, int from, int to) {
  return fmax(1, fmax(*load_going_up(network, from, to), *load_coming_down(network, to)));
}

static LinkExchange exchange(void *context, int partner) {
  Network *network = context;
  const Case *given = &network->given;
  LinkExchange made = {.repeats = 1};

  made.seconds = network->quiet_seconds * (1 - JITTER * log(uniform(network)));
  const double hiccup = HICCUP_SECONDS / uniform(network);
  if (uniform(network) < given->hiccup_share) made.seconds += hiccup;

  made.preempted = uniform(network) < given->preempted_share;
  if (made.preempted) made.seconds += 1e-3;

  const bool would_be_late = uniform(network) < given->fault.late_share;
  if (is_bad(network, network->node) || is_bad(network, partner)) {
    if (would_be_late) made.seconds += given->fault.late_seconds;
    made.damaged = given->fault.corrupts;
  }
  return made;
}

static LinkTrial run_trial(Network *network, int node, int partner, int exchanges) {
  const int cables = cables_between(network, node, partner);
  double speed = fmin(network->speeds[node], network->speeds[partner]);

  if (cables > 2) {
    double sharing = fmax(sharers(network, node, partner), sharers(network, partner, node));
    if (network->given.scattered && uniform(network) < CROWDED_SHARE)
      sharing += 3 * uniform(network);
    speed = fmin(speed, 1 / sharing);
  }

  network->node = node;
  network->quiet_seconds = cables * CABLE_SECONDS + MESSAGE_SECONDS / speed;
  network->quiet_seconds += network->given.extra_seconds;
  return link_trial_run(exchange, network, partner, exchanges);
}

static LinkTrial retest(void *context, int node, int partner) {
  Network *network = context;
  assert_int_not_equal(node, partner);
  network->retests++;
  return run_trial(network, node, partner, RETEST_EXCHANGES);
}

static void survey_shift(Network *network, int round, int shift, LinkEvidence *evidence) {
  const int nodes = network->given.nodes;
  int *at_work = ALLOCATE(int, nodes);
  int count = 0;

  for (int node = 0; node < nodes; node++) {
    const int partner = survey_partner(nodes, round, node);
    if (partner == node || survey_shift_of(survey_shifts(nodes), node, partner) != shift) continue;
    at_work[count++] = node;
    add_load(network, node, partner, 1);
  }

  for (int i = 0; i < count; i++) {
    const int node = at_work[i];
    const int partner = survey_partner(nodes, round, node);
    if (partner < node) continue;

    LinkTrial trial = run_trial(network, node, partner, survey_exchanges(nodes));
    evidence[node].trials[evidence[node].count++] = trial;
    trial.partner = node;
    evidence[partner].trials[evidence[partner].count++] = trial;
  }

  for (int i = 0; i < count; i++)
    add_load(network, at_work[i], survey_partner(nodes, round, at_work[i]), -1);
  memory_release(at_work);
}

typedef struct {
  int bad_named, good_named, unjudged, retests;
  LinkVerdict of_first_bad;
} Outcome;

static bool is_named(LinkStanding standing) {
  return standing == LINK_SLOW || standing == LINK_LATE || standing == LINK_CORRUPTS ||
         standing == LINK_CORRUPTS_OR_PEER;
}

static Outcome screen(Case given) {
  Network network = network_create(given);
  LinkEvidence *evidence = ALLOCATE(LinkEvidence, given.nodes);
  for (int round = 0; round < survey_rounds(given.nodes); round++)
    for (int shift = 0; shift < survey_shifts(given.nodes); shift++)
      survey_shift(&network, round, shift, evidence);

  LinkVerdict *verdicts = ALLOCATE(LinkVerdict, given.nodes);
  const LinkSurvey survey = {.nodes = evidence,
                             .count = given.nodes,
                             .slow_factor = SLOW_FACTOR,
                             .retest = retest,
                             .context = &network};
  judge_links(&survey, verdicts);

  Outcome outcome = {.retests = network.retests, .of_first_bad = verdicts[network.first_bad]};
  for (int node = 0; node < given.nodes; node++) {
    const LinkStanding standing = verdicts[node].standing;
    if (standing == LINK_FIT) continue;

    if (!is_named(standing))
      outcome.unjudged++;
    else if (is_bad(&network, node))
      outcome.bad_named++;
    else
      outcome.good_named++;
  }

  RELEASE(network.places, network.speeds, network.loads, evidence, verdicts);
  return outcome;
}

static Case healthy(int nodes, bool scattered) {
  return (Case){.nodes = nodes,
                .scattered = scattered,
                .hiccup_share = scattered ? 0.03 : 0.01,
                .preempted_share = PREEMPTED_SHARE};
}

static Case with_fault(Case given, int bad_count, Fault fault) {
  given.bad_count = bad_count;
  given.fault = fault;
  return given;
}

static int runs_of_each_case(int otherwise) {
  const char *text = getenv("LINK_MODEL_RUNS");
  return text ? (int)strtol(text, NULL, 10) : otherwise;
}

typedef struct {
  int right; // runs in which every bad link was named, and every good one found fit
  int most_retests;
} Tally;

static Tally tally(Case given, int runs) {
  Tally sum = {0};
  for (given.seed = 1; given.seed <= runs; given.seed++) {
    const Outcome outcome = screen(given);
    const bool spares_the_good = outcome.good_named == 0 && outcome.unjudged == 0;
    if (spares_the_good && outcome.bad_named == given.bad_count) sum.right++;
    sum.most_retests = (int)max64(sum.most_retests, outcome.retests);
  }
  return sum;
}

// Returns the most retests that any run took.
static int assert_rates(int nodes, bool scattered, int runs) {
  const Case given = healthy(nodes, scattered);
  const Tally clean = tally(given, runs);
  const Tally slow = tally(with_fault(given, 1, HALF_SPEED), runs);
  const Tally late = tally(with_fault(given, 1, LATE_IN_A_FIFTH), runs);
  const int retests = (int)max64(clean.most_retests, max64(slow.most_retests, late.most_retests));
  printf("%5d nodes, %-9s right of %d: healthy %d, half speed %d, late %d; at most %d retests\n",
         nodes, scattered ? "scattered" : "together", runs, clean.right, slow.right, late.right,
         retests);

  assert_true(clean.right >= runs - runs / 200);
  assert_true(slow.right >= runs - runs / 20);
  assert_true(late.right >= runs - runs / 20);
  return retests;
}

UNIT_TEST(just_the_bad_link_is_named) {
  static const int SIZES[] = {4, 8, 36, 64, 128, 216, 512};
  for (int i = 0; i < COUNT_OF(SIZES); i++) {
    assert_rates(SIZES[i], false, runs_of_each_case(20));
    assert_rates(SIZES[i], true, runs_of_each_case(20));
  }
}

// The whole job waits for each retest.
UNIT_TEST(ten_thousand_nodes_need_few_retests) {
  enum { NODES = 10000 };
  const int runs = (int)ceil_div(runs_of_each_case(20), 20);
  assert_true(assert_rates(NODES, false, runs) < NODES / 20);
  assert_true(assert_rates(NODES, true, runs) < NODES / 20);
}

UNIT_TEST(a_slower_link_is_never_cleared) {
  static const double SPEEDS[] = {0.5, 0.3, 0.1, 1 / 118.0, 1e-4};
  for (int i = 0; i < COUNT_OF(SPEEDS); i++) {
    const Fault fault = {.speed = SPEEDS[i]};
    assert_int_equal(tally(with_fault(healthy(3, false), 1, fault), 10).right, 10);
    assert_int_equal(tally(with_fault(healthy(36, true), 1, fault), 10).right, 10);
  }
}

// A link that is nearly always late has whole trials without one quick exchange.
UNIT_TEST(a_link_that_is_late_more_often_or_for_longer_is_never_cleared) {
  static const double SHARES[] = {0.3, 0.5, 0.8, 0.9, 0.95, 0.98, 0.995, 1};
  static const double DELAYS[] = {200e-6, 10e-3, 1};

  for (int s = 0; s < COUNT_OF(SHARES); s++) {
    for (int d = 0; d < COUNT_OF(DELAYS); d++) {
      const Fault fault = {.speed = 1, .late_share = SHARES[s], .late_seconds = DELAYS[d]};
      assert_int_equal(tally(with_fault(healthy(4, false), 1, fault), 10).right, 10);
      assert_int_equal(tally(with_fault(healthy(36, true), 1, fault), 10).right, 10);
    }
  }
}

UNIT_TEST(the_figures_are_the_true_ones) {
  const Case given = healthy(128, false);
  const LinkVerdict slow = screen(with_fault(given, 1, HALF_SPEED)).of_first_bad;
  const double route = 6 * CABLE_SECONDS;
  assert_int_equal(slow.standing, LINK_SLOW);
  assert_float_equal(slow.figure, (route + 2 * MESSAGE_SECONDS) / (route + MESSAGE_SECONDS), 0.15);

  const Fault often = {.speed = 1, .late_share = 0.5, .late_seconds = 1e-3};
  const LinkVerdict late = screen(with_fault(given, 1, often)).of_first_bad;
  assert_int_equal(late.standing, LINK_LATE);
  assert_float_equal(late.figure, 0.5, 0.15);
}

UNIT_TEST(bad_links_do_not_hide_each_other) {
  const Case given = healthy(128, false);
  assert_int_equal(tally(with_fault(given, 50, HALF_SPEED), 5).right, 5);
  assert_int_equal(tally(with_fault(given, 50, (Fault){.speed = 0.01}), 5).right, 5);
  assert_int_equal(tally(with_fault(given, 4, LATE_IN_A_FIFTH), 5).right, 5);
}

UNIT_TEST(a_node_that_corrupts_is_named_alone) {
  static const int SIZES[] = {3, 4, 9, 128};
  const Fault fault = {.speed = 1, .corrupts = true};

  for (int i = 0; i < COUNT_OF(SIZES); i++) {
    const Case given = with_fault(healthy(SIZES[i], false), 1, fault);
    assert_int_equal(tally(given, 5).right, 5);
    assert_int_equal(screen(given).of_first_bad.standing, LINK_CORRUPTS);
  }
}

UNIT_TEST(of_two_nodes_both_are_named_or_neither_is_judged) {
  Case given = healthy(2, false);
  for (given.seed = 1; given.seed <= 20; given.seed++) {
    assert_int_equal(screen(given).unjudged, 2);

    const Outcome outcome = screen(with_fault(given, 1, LATE_IN_A_FIFTH));
    assert_int_equal(outcome.bad_named + outcome.good_named, 2);
  }
}

UNIT_TEST(busy_cores_leave_links_unjudged_but_a_far_slower_one_still_shows) {
  Case given = with_fault(healthy(36, false), 1, HALF_SPEED);
  given.preempted_share = 0.75;
  assert_int_equal(screen(given).unjudged, 36); // busy cores alone can cost that much

  given = with_fault(given, 1, (Fault){.speed = 0.25});
  const Outcome outcome = screen(given);
  assert_int_equal(outcome.of_first_bad.standing, LINK_SLOW);
  assert_int_equal(outcome.unjudged, 35);
}

// Where each message takes long a trial has only three, and preemption spoils some of those.
UNIT_TEST(a_late_link_is_not_called_fit_for_want_of_exchanges) {
  const Fault fault = {.speed = 1, .late_share = 0.5, .late_seconds = 1};
  Case given = with_fault(healthy(36, false), 1, fault);
  given.extra_seconds = 0.01;
  given.preempted_share = 0.4;

  int too_few = 0;
  for (given.seed = 1; given.seed <= 20; given.seed++) {
    const LinkStanding standing = screen(given).of_first_bad.standing;
    assert_int_not_equal(standing, LINK_FIT);
    if (standing == LINK_FEW_EXCHANGES) too_few++;
  }
  assert_true(too_few > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(just_the_bad_link_is_named),
      cmocka_unit_test(ten_thousand_nodes_need_few_retests),
      cmocka_unit_test(a_slower_link_is_never_cleared),
      cmocka_unit_test(a_link_that_is_late_more_often_or_for_longer_is_never_cleared),
      cmocka_unit_test(the_figures_are_the_true_ones),
      cmocka_unit_test(bad_links_do_not_hide_each_other),
      cmocka_unit_test(a_node_that_corrupts_is_named_alone),
      cmocka_unit_test(of_two_nodes_both_are_named_or_neither_is_judged),
      cmocka_unit_test(busy_cores_leave_links_unjudged_but_a_far_slower_one_still_shows),
      cmocka_unit_test(a_late_link_is_not_called_fit_for_want_of_exchanges),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
