// Links that are tested together contend, so the survey only finds candidates. Each is then tested
// alone with a few good nodes, in turn with those nodes' own pairs, and named only if it does
// worse.
#include "diagnose/link_judge.h"

#include "base/memory.h"
#include "diagnose/quantiles.h"

#include <math.h>
#include <stdlib.h>

// The survey's yardstick is this quantile of the nodes' best times, so most links may be slow.
static const double FAST_SHARE = 0.1;
// A node is a candidate well short of the factor that would name it.
static const double CANDIDATE_SHARE_OF_FACTOR = 0.85;
// To be one by its late exchanges, it needs at least this many more than is usual.
enum { CANDIDATE_LATE = 2 };
// Each takes some milliseconds, in which the whole job waits.
enum { MOST_CANDIDATES = 512 };

// In a round, a candidate has a trial with each reference. One round can clear it, but not name it.
enum { REFERENCES = 3, LEAST_ROUNDS = 2, MOST_ROUNDS = 6 };

// A link is late if this share of its exchanges are, and so many deviations more than good links'.
static const double LATE_SHARE = 0.1;
static const double LATE_DEVIATIONS = 5.5;
// Below this share, further rounds would hardly bring it there.
static const double CLEARING_SHARE = 0.05;
// Two nodes have no good link to compare with, so they get more trials and a higher bar.
enum { TRIALS_OF_TWO = 12 };
static const double LATE_SHARE_OF_TWO = 0.12;
// A share of fewer exchanges says too little.
enum { LEAST_COUNTED = 40 };

// The late exchanges of several trials.// A process that keeps losing its core can make a good link
// look nearly this much slower.
static const double BUSY_CORES_FACTOR = 2.5;

typedef struct {
  int counted, late;
  int trials, late_trials;
} Lateness;

// A trial in which every exchange was late has no quick one to show that. So its best is held to
// what the two nodes are known to be capable of.
static int late_in(LinkTrial trial, double capable_seconds) {
  return exchange_is_late(trial.best, capable_seconds) ? trial.counted : trial.late;
}

static void add_lateness(Lateness *sum, int counted, int late) {
  sum->counted += counted;
  sum->late += late;
  sum->trials++;
  if (late > 0) sum->late_trials++;
}

static double best_of_trials(const LinkTrial *trials, int count) {
  double best = INFINITY;
  for (int t = 0; t < count; t++) best = fmin(best, trials[t].best);
  return best;
}

// Of trials that should all be alike, and as quick as an earlier best.
static Lateness lateness_of_trials(const LinkTrial *trials, int count, double earlier_best) {
  const double best = fmin(earlier_best, best_of_trials(trials, count));
  Lateness sum = {0};
  for (int t = 0; t < count; t++) add_lateness(&sum, trials[t].counted, late_in(trials[t], best));
  return sum;
}

// One burst of other jobs' traffic can make a trial or two late.
static bool is_mostly_late(Lateness lateness) { return 2 * lateness.late_trials > lateness.trials; }

static double share_of(Lateness lateness) {
  return lateness.counted ? (double)lateness.late / lateness.counted : 0;
}

static bool is_accused(const LinkVerdict *verdict) {
  return verdict->standing == LINK_CORRUPTS || verdict->standing == LINK_CORRUPTS_OR_PEER;
}

// Damage.

static void blame_pair(LinkVerdict *verdicts, int a, int b) {
  if (is_accused(&verdicts[a]) || is_accused(&verdicts[b])) return;

  verdicts[a] = (LinkVerdict){.standing = LINK_CORRUPTS_OR_PEER, .peer = b};
  verdicts[b] = (LinkVerdict){.standing = LINK_CORRUPTS_OR_PEER, .peer = a};
}

static int unexplained_damage(const LinkEvidence *node, const LinkVerdict *verdicts) {
  int count = 0;
  for (int t = 0; t < node->count; t++)
    if (node->trials[t].damaged && !is_accused(&verdicts[node->trials[t].partner])) count++;
  return count;
}

// Where one node corrupts, all its partners complain. So those with the most complaints explain
// them.
static void judge_damage(const LinkSurvey *survey, LinkVerdict *verdicts) {
  for (int complaints = MOST_PARTNERS; complaints >= 2; complaints--)
    for (int i = 0; i < survey->count; i++)
      if (unexplained_damage(&survey->nodes[i], verdicts) >= complaints)
        verdicts[i].standing = LINK_CORRUPTS;

  for (int i = 0; i < survey->count; i++) {
    const LinkEvidence *node = &survey->nodes[i];
    for (int t = 0; t < node->count; t++)
      if (node->trials[t].damaged) blame_pair(verdicts, i, node->trials[t].partner);
  }
}

// The survey.

static double best_of(const LinkEvidence *node) {
  return best_of_trials(node->trials, node->count);
}

// Without the worst partner, which may be the one at fault.
static Lateness lateness_in_survey(const LinkSurvey *survey, int node) {
  const LinkEvidence *own = &survey->nodes[node];
  int late[MOST_PARTNERS];
  int worst = 0;

  for (int t = 0; t < own->count; t++) {
    const LinkEvidence *partner = &survey->nodes[own->trials[t].partner];
    late[t] = late_in(own->trials[t], fmax(best_of(own), best_of(partner)));
    if (late[t] > late[worst]) worst = t;
  }

  Lateness sum = {0};
  for (int t = 0; t < own->count; t++)
    if (t != worst) add_lateness(&sum, own->trials[t].counted, late[t]);
  return sum;
}

static bool was_too_busy(const LinkTrial *trials, int count) {
  int exchanges = 0;
  int counted = 0;
  for (int t = 0; t < count; t++) {
    exchanges += trials[t].exchanges;
    counted += trials[t].counted;
  }
  return 2 * counted < exchanges;
}

typedef struct {
  int node;
  double suspicion; // from 1 up, for a candidate
} Candidate;

typedef struct {
  const LinkSurvey *survey;
  LinkVerdict *verdicts;
  double candidate_time; // a best time above this is suspicious
  double candidate_late; // and so are this many late exchanges
  Lateness of_good;      // in the survey
  int *good;             // the nodes that are neither candidates nor accused, ascending
  int good_count;
} Court;

static int most_suspicious_first(const void *left, const void *right) {
  const Candidate *a = left;
  const Candidate *b = right;
  if (a->suspicion == b->suspicion) return a->node - b->node;
  return a->suspicion > b->suspicion ? -1 : 1;
}

// The median is too coarse for counts that are mostly 0, and bad links would raise the mean. So
// this is a mean in which none counts for much more than the median.
static double usual_count(double *counts, int nodes) {
  const double most = quantile_of(counts, nodes, 0.5) + CANDIDATE_LATE;
  double sum = 0;
  for (int i = 0; i < nodes; i++) sum += fmin(counts[i], most);
  return sum / nodes;
}

// The least count that only a few of so many nodes reach by chance, by Poisson's distribution.
static int rare_count(double usual, int nodes) {
  enum { FEW_NODES = 8 };
  int count = 0;
  double chance_of_count = exp(-usual);
  double chance_to_reach = 1;

  while (chance_to_reach * nodes > FEW_NODES) {
    chance_to_reach -= chance_of_count;
    count++;
    chance_of_count *= usual / count;
  }
  return count;
}

static void set_yardsticks(Court *court) {
  const LinkSurvey *survey = court->survey;
  double *values = ALLOCATE(double, survey->count);

  for (int i = 0; i < survey->count; i++) values[i] = best_of(&survey->nodes[i]);
  const double fast = quantile_of(values, survey->count, FAST_SHARE);
  court->candidate_time = CANDIDATE_SHARE_OF_FACTOR * survey->slow_factor * fast;

  for (int i = 0; i < survey->count; i++) values[i] = lateness_in_survey(survey, i).late;
  const double usual = usual_count(values, survey->count);
  court->candidate_late = fmax(floor(usual) + CANDIDATE_LATE, rare_count(usual, survey->count));

  memory_release(values);
}

// Lists the candidates, and returns how many there are. The other nodes go into `good`.
static int find_candidates(Court *court, Candidate *candidates) {
  // Being slow by the factor, or late by LATE_SHARE, ranks about alike.
  static const double SUSPICION_PER_LATE = 0.05;
  const LinkSurvey *survey = court->survey;

  int count = 0;
  for (int i = 0; i < survey->count; i++) {
    if (is_accused(&court->verdicts[i])) continue;
    if (was_too_busy(survey->nodes[i].trials, survey->nodes[i].count))
      court->verdicts[i].standing = LINK_TOO_BUSY;

    const Lateness lateness = lateness_in_survey(survey, i);
    const double by_time = best_of(&survey->nodes[i]) / court->candidate_time;
    const double by_lateness = 1 + SUSPICION_PER_LATE * (lateness.late - court->candidate_late);
    const double suspicion = fmax(by_time, by_lateness);

    if (suspicion >= 1)
      candidates[count++] = (Candidate){.node = i, .suspicion = suspicion};
    else
      court->good[court->good_count++] = i;
  }

  qsort(candidates, (size_t)count, sizeof *candidates, most_suspicious_first);
  return count;
}

// Of the survey's trials between two good nodes.
static Lateness lateness_among_good(const Court *court) {
  const LinkSurvey *survey = court->survey;
  bool *is_good = ALLOCATE(bool, survey->count);
  for (int g = 0; g < court->good_count; g++) is_good[court->good[g]] = true;

  Lateness sum = {0};
  for (int g = 0; g < court->good_count; g++) {
    const LinkEvidence *node = &survey->nodes[court->good[g]];
    for (int t = 0; t < node->count; t++) {
      const LinkTrial trial = node->trials[t];
      if (is_good[trial.partner]) add_lateness(&sum, trial.counted, trial.late);
    }
  }

  memory_release(is_good);
  return sum;
}

// The trials alone.

static LinkTrial try_alone(const Court *court, int node, int partner) {
  const LinkTrial trial = court->survey->retest(court->survey->context, node, partner);
  if (trial.damaged) blame_pair(court->verdicts, node, partner);
  return trial;
}

// Good nodes spread evenly around the job from the candidate. The network's shape is unknown, but
// they are then about as far from each other as from it.
static int choose_references(const Court *court, int node, int references[REFERENCES]) {
  int after = 0;
  while (after < court->good_count && court->good[after] < node) after++;

  const int count = (int)min64(REFERENCES, court->good_count);
  for (int r = 0; r < count; r++) {
    const int offset = (r + 1) * court->good_count / (count + 1);
    references[r] = court->good[(after + offset) % court->good_count];
  }
  return count;
}

// A candidate's trials alone, and those that its references had with each other in between.
typedef struct {
  int node;
  int references[REFERENCES];
  int reference_count;

  LinkTrial own[MOST_ROUNDS * REFERENCES];
  LinkTrial of_references[MOST_ROUNDS * REFERENCES];
  int count; // of each
} Hearing;

static void hear_round(const Court *court, Hearing *hearing) {
  for (int r = 0; r < hearing->reference_count; r++) {
    const int reference = hearing->references[r];
    const int next_reference = hearing->references[(r + 1) % hearing->reference_count];

    hearing->own[hearing->count] = try_alone(court, hearing->node, reference);
    hearing->of_references[hearing->count] = try_alone(court, reference, next_reference);
    hearing->count++;
  }
}

// The best time of the median pair of references.
static double reference_seconds(const Hearing *hearing) {
  double bests[REFERENCES] = {INFINITY, INFINITY, INFINITY};
  for (int t = 0; t < hearing->count; t++) {
    const int pair = t % hearing->reference_count;
    bests[pair] = fmin(bests[pair], hearing->of_references[t].best);
  }
  return quantile_of(bests, hearing->reference_count, 0.5);
}

static bool is_late(const Court *court, const Hearing *hearing, Lateness own) {
  if (own.counted < LEAST_COUNTED || share_of(own) < LATE_SHARE) return false;
  if (!is_mostly_late(own)) return false;

  const Lateness of_references =
      lateness_of_trials(hearing->of_references, hearing->count, INFINITY);
  const double usual = fmax(share_of(of_references), share_of(court->of_good));
  const double expected = usual * own.counted;
  return own.late > expected + LATE_DEVIATIONS * sqrt(expected * (1 - usual));
}

// The rounds go on while the candidate is neither named nor clearly good.
static LinkVerdict try_candidate(const Court *court, int node) {
  Hearing hearing = {.node = node};
  hearing.reference_count = choose_references(court, node, hearing.references);
  const LinkVerdict *so_far = &court->verdicts[node];
  const double best_in_survey = best_of(&court->survey->nodes[node]);
  Lateness own = {0};

  for (int round = 1; round <= MOST_ROUNDS; round++) {
    hear_round(court, &hearing);
    if (is_accused(so_far)) return *so_far;

    own = lateness_of_trials(hearing.own, hearing.count, best_in_survey);
    const double best = best_of_trials(hearing.own, hearing.count);
    const bool was_ever_quick = fmin(best, best_in_survey) < court->candidate_time;
    const bool is_punctual = share_of(own) < CLEARING_SHARE;
    if (was_ever_quick && is_punctual) return *so_far;
    if (round < LEAST_ROUNDS) continue;

    const double ratio = best / reference_seconds(&hearing);
    if (!was_ever_quick && ratio > court->survey->slow_factor) {
      if (ratio < BUSY_CORES_FACTOR && was_too_busy(hearing.own, hearing.count))
        return (LinkVerdict){.standing = LINK_TOO_BUSY, .peer = -1};
      return (LinkVerdict){.standing = LINK_SLOW, .figure = ratio, .peer = -1};
    }
    if (is_late(court, &hearing, own))
      return (LinkVerdict){.standing = LINK_LATE, .figure = share_of(own), .peer = -1};
    if (is_punctual) return *so_far;
  }

  if (so_far->standing == LINK_FIT && own.counted < LEAST_COUNTED)
    return (LinkVerdict){.standing = LINK_FEW_EXCHANGES, .peer = -1};
  return *so_far;
}

// Of two nodes, either may be the bad end, and only lateness shows without a yardstick.
static void judge_two(const Court *court) {
  LinkTrial trials[TRIALS_OF_TWO];
  for (int t = 0; t < TRIALS_OF_TWO; t++) trials[t] = try_alone(court, 0, 1);
  if (is_accused(&court->verdicts[0])) return;

  const Lateness lateness =
      lateness_of_trials(trials, TRIALS_OF_TWO, best_of(&court->survey->nodes[0]));
  const bool is_often_late = share_of(lateness) >= LATE_SHARE_OF_TWO && is_mostly_late(lateness);
  const bool is_named = is_often_late && lateness.counted >= LEAST_COUNTED;

  for (int i = 0; i < 2; i++)
    court->verdicts[i] = (LinkVerdict){.standing = is_named ? LINK_LATE : LINK_NO_OTHER_PAIR,
                                       .figure = share_of(lateness),
                                       .peer = 1 - i};
}

void judge_links(const LinkSurvey *survey, LinkVerdict *verdicts) {
  for (int i = 0; i < survey->count; i++)
    verdicts[i] = (LinkVerdict){.standing = LINK_FIT, .peer = -1};
  judge_damage(survey, verdicts);

  Court court = {.survey = survey, .verdicts = verdicts};
  if (survey->count == 2) {
    judge_two(&court);
    return;
  }

  set_yardsticks(&court);
  court.good = ALLOCATE(int, survey->count);
  Candidate *candidates = ALLOCATE(Candidate, survey->count);
  int count = find_candidates(&court, candidates);
  court.of_good = lateness_among_good(&court);

  // In a very small job the least suspicious must stand in for a good pair, unjudged themselves.
  while (court.good_count < 2 && count > 0) {
    count--;
    court.good[court.good_count++] = candidates[count].node;
    verdicts[candidates[count].node].standing = LINK_NO_OTHER_PAIR;
  }

  for (int c = 0; c < count; c++) {
    const int node = candidates[c].node;
    if (c >= MOST_CANDIDATES)
      verdicts[node].standing = LINK_NOT_RETESTED;
    else
      verdicts[node] = try_candidate(&court, node);
  }

  RELEASE(court.good, candidates);
}
