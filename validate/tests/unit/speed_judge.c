// The judge of speed, on made-up fleets. diagnose/test_error_rates.py has its error rates.
#include "unit.h"

#include "made_up_fleet.h"

enum { MOST_NODES = 64 };

static const MadeUpFleet NOISELESS = {
    .nodes = 32, .samples = 100, .sample_seconds = 1, .speed = 1, .share = 1, .spells = 1};

typedef struct {
  SpeedEvidence nodes[MOST_NODES];
  SpeedVerdict verdicts[MOST_NODES];
  int count;
  SubjectKind kind;
} Case;

static Case case_of(MadeUpFleet fleet, uint64_t seed) {
  Case made = {.count = fleet.nodes, .kind = subjects_of(&fleet)};
  for (int node = 0; node < fleet.nodes; node++) made.nodes[node] = make_node(&fleet, node, seed);
  return made;
}

static FleetVerdict judge(Case *made) {
  return judge_speed(made->kind, made->nodes, made->count, made->verdicts);
}

// The first `first` have one standing, and the rest are fit.
static void assert_standings(const Case *made, int first, SpeedStanding standing) {
  for (int node = 0; node < made->count; node++)
    assert_int_equal(made->verdicts[node].standing, node < first ? standing : SPEED_FIT);
}

static MadeUpFleet with_sick(int sick, double speed, double share, int spells) {
  MadeUpFleet fleet = NOISELESS;
  fleet.sick = sick;
  fleet.speed = speed;
  fleet.share = share;
  fleet.spells = spells;
  return fleet;
}

static double between(double low, double high) {
  return low + (high - low) * (double)random_below(1000) / 1000;
}

// Each step makes the sick node slower, or slow for longer. The others stay as they are.
UNIT_TEST(making_a_suspect_worse_never_clears_it) {
  enum { FLEETS = 1000, STEPS = 8 };
  int steps_as_suspect = 0;

  for (int seed = 0; seed < FLEETS; seed++) {
    MadeUpFleet fleet =
        with_sick(1, between(0.4, 0.9), between(0.05, 0.7), 1 + (int)random_below(9));
    fleet.nodes = 2 + (int)random_below(seed % 2 ? 4 : 20);
    fleet.samples = 10 + (int)random_below(seed % 3 ? 20 : 100);
    fleet.coupled = seed % 5 == 0;
    fleet.scatter = between(0, 0.03);
    fleet.noise = (Noise)random_below(NOISE_RECORDED);
    Case made = case_of(fleet, (uint64_t)seed);

    bool was_named = false;
    for (int step = 0; step < STEPS; step++) {
      judge(&made);
      const bool is_named = made.verdicts[0].standing == SPEED_SLOW;
      if (was_named && !is_named) fail_msg("fleet %d was cleared at step %d", seed, step);
      if (was_named) steps_as_suspect++;
      was_named = is_named;

      if (random_below(2))
        fleet.speed *= between(0.1, 0.9);
      else
        fleet.share = fmin(1, fleet.share * between(1.1, 3));
      made.nodes[0] = make_node(&fleet, 0, (uint64_t)seed);
    }
  }
  assert_true(steps_as_suspect > FLEETS * STEPS / 2);
}

UNIT_TEST(the_figure_is_the_true_one) {
  const double speeds[] = {0.9, 0.7, 1 / 3.2, 1 / 4.5, 0.05};
  for (int coupled = 0; coupled < 2; coupled++) {
    for (int i = 0; i < COUNT_OF(speeds); i++) {
      MadeUpFleet fleet = with_sick(1, speeds[i], 1, 1);
      fleet.nodes = 27;
      fleet.coupled = coupled;
      Case made = case_of(fleet, 0);
      judge(&made);

      assert_standings(&made, 1, SPEED_SLOW);
      assert_float_equal(made.verdicts[0].overall * speeds[i], 1, 0.01);
    }
  }
}

UNIT_TEST(spells_are_named_with_the_time_that_they_lost) {
  const struct {
    double speed, share;
    int spells;
  } spells[] = {{0.1, 0.3, 2}, {0.1, 0.3, 3}, {0.4, 0.25, 16}, {0.4, 0.25, 1}, {0.8, 0.25, 1}};

  for (int i = 0; i < COUNT_OF(spells); i++) {
    MadeUpFleet fleet = with_sick(1, spells[i].speed, spells[i].share, spells[i].spells);
    fleet.samples = 500;
    Case made = case_of(fleet, 0);
    judge(&made);

    assert_standings(&made, 1, SPEED_SLOW);
    const double lost = spells[i].share * (1 - spells[i].speed);
    assert_float_equal(1 - 1 / made.verdicts[0].overall, lost, 0.01);
  }
}

static void set_samples(SpeedEvidence *node, const double *seconds, int count) {
  TimedSample samples[3]; // of a tenth of a second, where `seconds` is 1
  for (int i = 0; i < count; i++) samples[i] = (TimedSample){seconds[i] / 10, seconds[i] / 10};
  speed_evidence_add_times(node, samples, count);
}

UNIT_TEST(of_three_samples_one_may_be_a_blip_but_not_two) {
  Case made = case_of(NOISELESS, 0);
  for (int node = 0; node < made.count; node++)
    set_samples(&made.nodes[node], (double[]){1, 1, 1}, 3);
  set_samples(&made.nodes[0], (double[]){3, 1, 3}, 3);
  set_samples(&made.nodes[1], (double[]){1, 3, 1}, 3);
  judge(&made);

  assert_standings(&made, 1, SPEED_SLOW);
  assert_float_equal(made.verdicts[0].overall, 7.0 / 3, 1e-5);

  set_samples(&made.nodes[0], (double[]){3, 3}, 2);
  judge(&made);
  assert_standings(&made, 1, SPEED_FEW_SAMPLES);
}

UNIT_TEST(a_slow_majority_is_named) {
  for (int sick = 16; sick < NOISELESS.nodes; sick++) {
    MadeUpFleet fleet = with_sick(sick, 1 / 1.3, 1, 1);
    fleet.scatter = 0.01;
    Case made = case_of(fleet, (uint64_t)sick);
    judge(&made);
    assert_standings(&made, sick, SPEED_SLOW);
  }
}

UNIT_TEST(a_fleet_that_is_slow_in_all_degrees_does_not_pass) {
  Case made = case_of(NOISELESS, 0);
  for (int node = 0; node < made.count; node++) {
    const MadeUpFleet graded = with_sick(made.count, 1 / (1 + 0.02 * node), 1, 1);
    made.nodes[node] = make_node(&graded, node, 0);
  }
  judge(&made);

  assert_int_equal(made.verdicts[0].standing, SPEED_FIT);
  assert_int_equal(made.verdicts[made.count - 1].standing, SPEED_SLOW);
}

UNIT_TEST(a_files_rank_is_named_beyond_twice_its_like) {
  const double factors[] = {1.7, 3.2};
  for (int named = 0; named < 2; named++) {
    Case made = case_of(with_sick(1, 1 / factors[named], 1, 1), 0);
    made.kind = SUBJECTS_FILE_RANKS;
    judge(&made);
    assert_standings(&made, named, SPEED_SLOW);
  }
}

UNIT_TEST(older_processors_are_judged_among_their_like) {
  enum { OLDER = 12 };
  Case made = case_of(with_sick(OLDER, 0.6, 1, 1), 0);
  const MadeUpFleet slower_still = with_sick(1, 0.45, 1, 1);
  made.nodes[0] = make_node(&slower_still, 0, 0);
  for (int node = 0; node < OLDER; node++) made.nodes[node].hardware.model = 1;
  judge(&made);

  assert_standings(&made, 1, SPEED_SLOW);
  assert_float_equal(made.verdicts[0].overall, 0.6 / 0.45, 0.01);

  made.nodes[0].hardware.model = 2;
  judge(&made);
  assert_standings(&made, 1, SPEED_NO_LIKE);
}

UNIT_TEST(a_node_that_lacks_something_is_unlike_its_fellows) {
  const Hardware usual = {.ranks = 8, .threads = 64, .device_sharers = 1, .memory_bytes = 512e9};
  enum { RANKS, THREADS, MEMORY, DEVICE, A_LITTLE_MEMORY, LACKS };

  for (int lack = 0; lack < LACKS; lack++) {
    Case made = case_of(NOISELESS, 0);
    for (int node = 0; node < made.count; node++) made.nodes[node].hardware = usual;

    for (int node = 0; node < 2; node++) {
      Hardware *own = &made.nodes[node].hardware;
      if (lack == RANKS) own->ranks--;
      if (lack == THREADS) own->threads--;
      if (lack == MEMORY) own->memory_bytes *= 0.6;
      if (lack == DEVICE) own->device_sharers++;
      if (lack == A_LITTLE_MEMORY) own->memory_bytes *= 0.995;
    }
    judge(&made);
    assert_standings(&made, lack == A_LITTLE_MEMORY ? 0 : 2, SPEED_UNLIKE_FELLOWS);
  }
}

UNIT_TEST(the_copies_of_one_node_do_not_vouch_for_each_other) {
  Case made = case_of(with_sick(2, 0.3, 1, 1), 0);
  made.count = 8;
  for (int copy = 0; copy < made.count; copy++) {
    made.nodes[copy].hardware.ranks = copy < 2 ? 2 : 3;
    made.nodes[copy].leads_its_node = copy == 0 || copy == 2 || copy == 5;
  }
  judge(&made);
  assert_standings(&made, 2, SPEED_UNLIKE_FELLOWS);

  made.kind = SUBJECTS_STENCIL_RANKS;
  judge(&made);
  assert_standings(&made, 2, SPEED_NO_LIKE);
}

UNIT_TEST(another_size_of_memory_excuses_no_slowness_and_is_no_fault) {
  Case made = case_of(with_sick(2, 0.3, 1, 1), 0);
  made.count = 8;
  for (int node = 0; node < made.count; node++)
    made.nodes[node].hardware.memory_bytes = node < 2 ? 6 : 10;
  made.nodes[7].hardware.memory_bytes = 11;
  judge(&made);
  assert_standings(&made, 2, SPEED_SLOW);
}

UNIT_TEST(nodes_with_spells_do_not_hide_each_other) {
  for (int sick = 1; sick <= 12; sick++) {
    Case made = case_of(with_sick(sick, 0.6, 0.1, 1), 0);
    judge(&made);
    assert_standings(&made, sick, SPEED_SLOW);
  }
}

UNIT_TEST(what_befalls_all_is_the_machines_even_for_a_lone_copy) {
  for (int nodes = 1; nodes <= 32; nodes *= 2) {
    MadeUpFleet fleet = NOISELESS;
    fleet.nodes = nodes;
    fleet.event = EVENT_TURBO_ENDS;
    Case made = case_of(fleet, 0);
    const Unsteadiness machine = judge(&made).machine;

    assert_standings(&made, nodes == 1 ? 1 : 0, SPEED_NO_LIKE);
    assert_true(machine.at_end && !machine.at_start);
    assert_float_equal(machine.slowdown, 1 / 0.84, 0.01);
    assert_float_equal(machine.since_seconds, 25, 2);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(making_a_suspect_worse_never_clears_it),
      cmocka_unit_test(the_figure_is_the_true_one),
      cmocka_unit_test(spells_are_named_with_the_time_that_they_lost),
      cmocka_unit_test(of_three_samples_one_may_be_a_blip_but_not_two),
      cmocka_unit_test(a_slow_majority_is_named),
      cmocka_unit_test(a_fleet_that_is_slow_in_all_degrees_does_not_pass),
      cmocka_unit_test(a_files_rank_is_named_beyond_twice_its_like),
      cmocka_unit_test(older_processors_are_judged_among_their_like),
      cmocka_unit_test(a_node_that_lacks_something_is_unlike_its_fellows),
      cmocka_unit_test(the_copies_of_one_node_do_not_vouch_for_each_other),
      cmocka_unit_test(another_size_of_memory_excuses_no_slowness_and_is_no_fault),
      cmocka_unit_test(nodes_with_spells_do_not_hide_each_other),
      cmocka_unit_test(what_befalls_all_is_the_machines_even_for_a_lone_copy)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
