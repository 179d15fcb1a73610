// Subjects are judged among their like, by two tests. One is slow if its mean pace stands apart
// from the others', or if it has spells in which it is far slower than they are at the time. All
// ratios are handled as logarithms, so a difference of 0.05 is about 5%.
#include "diagnose/speed_judge.h"

#include "base/memory.h"
#include "base/order.h"
#include "diagnose/kinds.h"
#include "diagnose/loads.h"
#include "diagnose/quantiles.h"

#include <math.h>
#include <stdlib.h>

// The share of healthy fleets in which somebody may be named, whatever their size.
static const double FALSE_ALARMS = 0.005;
// Nobody is named for less than this. The rows of a file may differ far more in what they cost.
static const double LEAST_RATIO = 1.05, LEAST_RATIO_IN_A_FILE = 2;
// Like hardware is never this much faster than healthy hardware. If some is, the rest are slow.
static const double FAR_BETTER_RATIO = 1.2;

// A spell must pass the limit for the mean by so many times the noise, or by more among thousands.
// But half speed, for SPELL_SHARE of the run, is named on however noisy a machine.
static const double SPELL_NOISES = 4, GREATEST_SPELL_RATIO = 1.8;
// A short spell must be deep, and a long one need not be.
static const double SHORT_SPELL_RATIO = 1.5, LONG_SPELL_RATIO = 1.2, LONG_SPELL_SHARE = 0.1;

// A loss of less than this may be one turn of the scheduler. A rank that waits for most of the run
// loses nothing by being slow, so the loss must also be a share of the run.
static const double LEAST_LOST_SECONDS = 0.05, LEAST_LOST_SHARE = 0.02;

// The whole machine is unsteady if it is this much slower than at its best, for SPELL_SHARE of the
// run.
static const double UNSTEADY_RATIO = 1.1;

// One subject, among its like.
typedef struct {
  const SpeedEvidence *evidence;
  SpeedVerdict *verdict;
  double load;  // the pace that its share calls for, up to a common factor
  double level; // its mean pace for that load
} Subject;

// A kind of subjects, and what is usual among them.
typedef struct {
  Subject *subjects; // fastest first
  int count;
  double *scratch; // a value for each
  int fitted;      // how many unknowns were fitted to their times, the centre among them

  double window[PACE_WINDOWS]; // the yardstick in each
  double tail;  // the yardstick for SpeedEvidence's tail: the pace of a subject's slowest samples
  double noise; // of a steady subject's windows about the yardstick

  int healthy; // the first so many are within the limit
  double centre, scatter, limit;
} Fleet;

static double window_of(const Subject *subject, int w) {
  return log(subject->evidence->window[w] / subject->load);
}

static double tail_of(const Subject *subject) {
  return log(subject->evidence->tail / subject->load);
}

// Like `level`, but with its slowest sample as it really was.
static double true_level_of(const Subject *subject) {
  const SpeedEvidence *evidence = subject->evidence;
  return log(evidence->own_seconds / (double)evidence->samples / subject->load);
}

static double unevenness_of(const Fleet *fleet, const Subject *subject) {
  double sum = 0;
  double squares = 0;
  for (int w = 0; w < PACE_WINDOWS; w++) {
    const double excess = window_of(subject, w) - fleet->window[w];
    sum += excess;
    squares += excess * excess;
  }

  const double mean = sum / PACE_WINDOWS;
  return sqrt(fmax(squares / PACE_WINDOWS - mean * mean, 0));
}

// The noise is that of the steadier subjects. A subject's own unsteadiness is a symptom.
static void find_yardsticks(Fleet *fleet) {
  double *values = fleet->scratch;

  for (int w = 0; w < PACE_WINDOWS; w++) {
    for (int i = 0; i < fleet->count; i++) values[i] = window_of(&fleet->subjects[i], w);
    fleet->window[w] = quantile_of(values, fleet->count, FAST_QUARTILE);
  }

  for (int i = 0; i < fleet->count; i++) values[i] = tail_of(&fleet->subjects[i]);
  fleet->tail = quantile_of(values, fleet->count, FAST_QUARTILE);

  for (int i = 0; i < fleet->count; i++) values[i] = unevenness_of(fleet, &fleet->subjects[i]);
  fleet->noise = quantile_of(values, fleet->count, FAST_QUARTILE);
}

static double median_of_fastest(const Fleet *fleet, int count) {
  return (fleet->subjects[(count - 1) / 2].level + fleet->subjects[count / 2].level) / 2;
}

// The most that healthy subjects' means may scatter: by their hardware, and by the noise that is
// left in a mean. Noise lingers, so two samples or four windows count as one measurement of it.
static double widest_scatter(const Fleet *fleet) {
  const double samples = (double)fleet->subjects[0].evidence->samples;
  const double measurements = fmin(samples / 2, PACE_WINDOWS / 4.0);

  // A few samples show less noise than there is.
  static const double LEAST_NOISE = 0.03;
  const double noise = fmax(fleet->noise, LEAST_NOISE);
  return hypot(MOST_SCATTER, noise / sqrt(measurements));
}

// Among many healthy subjects one is always the slowest, so this grows with their number.
static double deviations_by_chance(const Fleet *fleet) {
  return normal_deviations(FALSE_ALARMS / fleet->count);
}

static double widest_margin(const Fleet *fleet) {
  return deviations_by_chance(fleet) * widest_scatter(fleet);
}

// Takes the fastest subject as healthy, and adds the next for as long as it is within the limit of
// those taken so far. So subjects beyond it, however many, do not widen the limit. It stops at
// `most`.
static void find_healthy(Fleet *fleet, double least_limit, int most) {
  const double deviations = deviations_by_chance(fleet);
  const double widest = widest_margin(fleet);
  const double fastest = fleet->subjects[0].level;
  double sum = 0;
  double squares = 0;

  for (int taken = 1;; taken++) {
    const double level = fleet->subjects[taken - 1].level - fastest;
    sum += level;
    squares += level * level;
    fleet->healthy = taken;
    fleet->centre = median_of_fastest(fleet, taken);

    const int degrees = taken - fleet->fitted;
    const double squared_deviations = fmax(squares - sum * sum / taken, 0); // despite rounding
    fleet->scatter = degrees > 0 ? sqrt(squared_deviations / degrees) : 0;

    double margin = widest;
    if (degrees >= LEAST_DEGREES)
      margin = fmin(margin, student_deviations(deviations, degrees) * fleet->scatter);

    const double for_uncertain_centre = sqrt(1 + 1.0 / taken);
    fleet->limit = fmax(least_limit, margin * for_uncertain_centre);

    if (taken == most || fleet->subjects[taken].level > fleet->centre + fleet->limit) return;
  }
}

// How many subjects are far better than those taken as healthy.
static int count_far_better(const Fleet *fleet, double least_limit) {
  const double far = fmax(fmax(log(FAR_BETTER_RATIO), widest_margin(fleet)), least_limit);

  int count = 0;
  while (fleet->subjects[count].level < fleet->centre - far) count++;
  return count;
}

// How much slower than the others a subject was, for a share of the run.
static double spell_in_windows(const Fleet *fleet, const Subject *subject, double share) {
  double excess[PACE_WINDOWS];
  for (int w = 0; w < PACE_WINDOWS; w++) excess[w] = window_of(subject, w) - fleet->window[w];

  // The mildest of the worst windows, which together fill that share.
  const double worst_windows = ceil(share * PACE_WINDOWS);
  return quantile_of(excess, PACE_WINDOWS, 1 - (worst_windows - 1) / PACE_WINDOWS);
}

static double spell_limit_of(const Fleet *fleet, double least_ratio) {
  // Among a few, a subject's own spells would widen the limit for the mean, so a fixed one stands
  // in.
  enum { FEW = 8 };
  const double between_any_two = sqrt(2) * widest_margin(fleet);
  const double for_fastest_as_yardstick = widest_scatter(fleet);
  const double for_mean =
      fleet->count > FEW ? fleet->limit : between_any_two + for_fastest_as_yardstick;

  const double noises = fmax(SPELL_NOISES, deviations_by_chance(fleet));
  const double with_noise = for_mean + noises * fleet->noise;
  const double least = log(least_ratio);
  const double greatest = fmax(log(GREATEST_SPELL_RATIO), fleet->limit);
  return fmin(fmax(with_noise, least), greatest);
}

// Whether a healthy subject has the same share. If none has, the fit of the loads may have taken a
// part of the slowness for the cost of that share.
static bool has_healthy_twin(const Fleet *fleet, const SpeedEvidence *evidence) {
  static const double TOLERANCE = 0.02;
  enum { MOST_SEARCHED = 1000 };
  const double allowed = TOLERANCE * evidence->interior_bytes;

  for (int i = 0; i < min64(fleet->healthy, MOST_SEARCHED); i++) {
    const SpeedEvidence *other = fleet->subjects[i].evidence;
    const double interior = fabs(other->interior_bytes - evidence->interior_bytes);
    const double boundary = fabs(other->boundary_bytes - evidence->boundary_bytes);
    if (interior <= allowed && boundary <= TOLERANCE * evidence->boundary_bytes) return true;
  }
  return false;
}

// The start of the first window in which it was at least half as bad as in its spells.
static double onset_of(const Fleet *fleet, const Subject *subject) {
  const double threshold = spell_in_windows(fleet, subject, SPELL_SHARE) / 2;

  int w = 0;
  while (w + 1 < PACE_WINDOWS && window_of(subject, w) - fleet->window[w] < threshold) w++;
  return w * subject->evidence->run_seconds / PACE_WINDOWS;
}

// The seconds that a subject would lose if it were slower by `excess` for all of its run.
static double loss_of(const SpeedEvidence *evidence, double excess) {
  const double share_lost = 1 - exp(-excess);
  return share_lost * evidence->own_seconds;
}

// Whether it matters that a subject was slower by `excess`, for a `share` of its run.
static bool matters(const SpeedEvidence *evidence, double excess, double share) {
  const double loss = loss_of(evidence, excess);
  return share * loss >= LEAST_LOST_SECONDS && loss >= LEAST_LOST_SHARE * evidence->run_seconds;
}

// A spell must also lose more than a second blip would.
static bool spell_matters(const SpeedEvidence *evidence, double excess, double share) {
  return matters(evidence, excess, share) && share * loss_of(evidence, excess) >= BLIP_SECONDS;
}

static void name_the_slow(const Fleet *fleet) {
  const double short_limit = spell_limit_of(fleet, SHORT_SPELL_RATIO);
  const double long_limit = spell_limit_of(fleet, LONG_SPELL_RATIO);

  // What is reported is true, so it forgives no blip.
  for (int i = 0; i < fleet->healthy; i++) fleet->scratch[i] = true_level_of(&fleet->subjects[i]);
  const double true_centre = quantile_of(fleet->scratch, fleet->healthy, 0.5);

  for (int i = 0; i < fleet->count; i++) {
    const Subject *subject = &fleet->subjects[i];
    const double steady = subject->level - fleet->centre;
    const double short_spell =
        fmax(spell_in_windows(fleet, subject, SPELL_SHARE), tail_of(subject) - fleet->tail);
    const double long_spell = spell_in_windows(fleet, subject, LONG_SPELL_SHARE);

    const SpeedEvidence *evidence = subject->evidence;
    const bool throughout = steady > fleet->limit && matters(evidence, steady, 1);
    const bool for_long =
        long_spell > long_limit && spell_matters(evidence, long_spell, LONG_SPELL_SHARE);
    const bool briefly =
        short_spell > short_limit && spell_matters(evidence, short_spell, SPELL_SHARE);
    if (!throughout && !for_long && !briefly) continue;

    subject->verdict->standing = SPEED_SLOW;
    subject->verdict->overall = exp(true_level_of(subject) - true_centre);
    subject->verdict->worst = exp(fmax(short_spell, steady));
    subject->verdict->may_be_worse = !has_healthy_twin(fleet, evidence);

    // Where most are slow, so are the windows' yardsticks, and they show no onset.
    const bool stands_out = short_spell > steady / 2;
    subject->verdict->since_seconds = stands_out ? onset_of(fleet, subject) : 0;
  }
}

// The yardstick itself shows what befell everybody.
static Unsteadiness unsteadiness_of(const Fleet *fleet) {
  const SpeedEvidence *typical = fleet->subjects[(fleet->count - 1) / 2].evidence;
  double sorted[PACE_WINDOWS];
  for (int w = 0; w < PACE_WINDOWS; w++) sorted[w] = fleet->window[w];
  static const double BEST_EIGHTH = 0.125; // since a single window may be lucky
  const double best = quantile_of(sorted, PACE_WINDOWS, BEST_EIGHTH);

  int slow_windows = 0;
  int first = 0;
  int last = 0;
  double excess = 0;
  for (int w = 0; w < PACE_WINDOWS; w++) {
    if (fleet->window[w] - best <= log(UNSTEADY_RATIO)) continue;
    if (slow_windows == 0) first = w;
    last = w;
    slow_windows++;
    excess += fleet->window[w] - best;
  }

  const double share = (double)slow_windows / PACE_WINDOWS;
  if (share < SPELL_SHARE || !matters(typical, excess / slow_windows, share))
    return (Unsteadiness){0};

  // The forgiven blip may leave a gap, or hide an end.
  static const double DENSE = 0.7;
  enum { NEAR_AN_END = PACE_WINDOWS / 16 };
  const bool unbroken = slow_windows >= DENSE * (last - first + 1);
  return (Unsteadiness){.slowdown = exp(excess / slow_windows),
                        .share = share,
                        .since_seconds = first * typical->run_seconds / PACE_WINDOWS,
                        .at_start = unbroken && first <= NEAR_AN_END,
                        .at_end = unbroken && last >= PACE_WINDOWS - 1 - NEAR_AN_END};
}

static int fastest_first(const void *left, const void *right) {
  const double a = ((const Subject *)left)->level;
  const double b = ((const Subject *)right)->level;
  return order_of(a, b);
}

// Puts those of a kind that can be compared into the fleet.
static void enrol(Fleet *fleet, const Kind *kind, const SpeedEvidence *subjects,
                  SpeedVerdict *verdicts) {
  double *loads = fleet->scratch;
  loads_fit(subjects, kind->members, kind->count, loads);

  fleet->count = 0;
  for (int i = 0; i < kind->count; i++) {
    const int index = kind->members[i];
    if (loads[i] == NO_LOAD) {
      verdicts[index].standing = SPEED_SMALL_SHARE;
      continue;
    }
    fleet->subjects[fleet->count++] = (Subject){.evidence = &subjects[index],
                                                .verdict = &verdicts[index],
                                                .load = loads[i],
                                                .level = log(subjects[index].mean / loads[i])};
  }
  qsort(fleet->subjects, (size_t)fleet->count, sizeof(Subject), fastest_first);
}

static void compare(Fleet *fleet, SubjectKind subject_kind) {
  const double least =
      log(subject_kind == SUBJECTS_FILE_RANKS ? LEAST_RATIO_IN_A_FILE : LEAST_RATIO);
  fleet->fitted = subject_kind == SUBJECTS_COPIES ? 1 : 1 + LOAD_UNKNOWNS;
  find_healthy(fleet, least, fleet->count);

  const int far_better = count_far_better(fleet, least);
  if (far_better > 0) find_healthy(fleet, least, far_better);

  name_the_slow(fleet);
}

static void leave_unjudged(const Fleet *fleet) {
  for (int i = 0; i < fleet->count; i++) {
    SpeedVerdict *verdict = fleet->subjects[i].verdict;
    if (verdict->standing == SPEED_FIT) verdict->standing = SPEED_NO_LIKE;
  }
}

FleetVerdict judge_speed(SubjectKind subject_kind, const SpeedEvidence *subjects, int count,
                         SpeedVerdict *verdicts) {
  int nodes = 0;
  for (int i = 0; i < count; i++) {
    if (subjects[i].leads_its_node) nodes++;
    verdicts[i] = (SpeedVerdict){.standing = SPEED_FIT, .kind = i}; // its own kind, so far
    if (subjects[i].samples < LEAST_SAMPLES_TO_JUDGE) verdicts[i].standing = SPEED_FEW_SAMPLES;
    if (subjects[i].failed) verdicts[i].standing = SPEED_FAILED;
  }

  if (subject_kind == SUBJECTS_COPIES) kinds_find_unlike_fellows(subjects, count, verdicts);
  Kinds kinds = kinds_find(subjects, count, verdicts);

  FleetVerdict all = {.scatter = NAN, .limit = NAN};
  Fleet fleet = {.subjects = ALLOCATE(Subject, count), .scratch = ALLOCATE(double, count)};
  int most_numerous = 0;

  for (const Kind *kind = kinds.list; kind < kinds.list + kinds.count; kind++) {
    enrol(&fleet, kind, subjects, verdicts);
    find_yardsticks(&fleet);

    if (fleet.count > most_numerous) {
      most_numerous = fleet.count;
      all.machine = unsteadiness_of(&fleet);
    }

    if (fleet.count > 1) {
      compare(&fleet, subject_kind);
      all.scatter = fmax(all.scatter, fleet.scatter);
      all.limit = fmax(all.limit, expm1(fleet.limit));
    }

    // The subjects of one node cannot vouch for each other, unless there is no other node.
    const bool is_one_of_several_nodes = kind->nodes <= 1 && nodes > 1;
    if (fleet.count == 1 || is_one_of_several_nodes) leave_unjudged(&fleet);
  }

  RELEASE(fleet.subjects, fleet.scratch);
  kinds_destroy(&kinds);
  return all;
}
