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
// A node is a candidate well short of the factor that would name it, or with this many late
// exchanges.
static const double CANDIDATE_SHARE_OF_FACTOR = 0.85;
enum { CANDIDATE_LATE = 2 };
// Each takes some milliseconds, in which the whole job waits.
enum { MOST_CANDIDATES = 512 };

enum { REFERENCES = 3, ROUNDS = 2 };

// A link is late if this share of its exchanges are, and so many deviations more than good links'.
static const double LATE_SHARE = 0.1, LATE_DEVIATIONS = 5.5;
// Two nodes have no good link to compare with, so they get more trials and a higher bar.
enum { TRIALS_OF_TWO = 12 };
static const double LATE_SHARE_OF_TWO = 0.12;
// A share of fewer exchanges says too little.
enum { LEAST_COUNTED = 40 };

typedef struct {
  int counted, late;
} Lateness;

static void add_lateness(Lateness *sum, LinkTrial trial) {
  sum->counted += trial.counted;
  sum->late += trial.late;
}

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
  double best = INFINITY;
  for (int t = 0; t < node->count; t++) best = fmin(best, node->trials[t].best);
  return best;
}

// Without the worst partner, which may be the one at fault.
static Lateness lateness_of(const LinkEvidence *node) {
  int worst = 0;
  for (int t = 1; t < node->count; t++)
    if (node->trials[t].late > node->trials[worst].late) worst = t;

  Lateness sum = {0};
  for (int t = 0; t < node->count; t++)
    if (t != worst) add_lateness(&sum, node->trials[t]);
  return sum;
}

static bool was_too_busy(const LinkEvidence *node) {
  int exchanges = 0;
  int counted = 0;
  for (int t = 0; t < node->count; t++) {
    exchanges += node->trials[t].exchanges;
    counted += node->trials[t].counted;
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
  Lateness of_all;
  int *good; // the nodes that are neither candidates nor accused, ascending
  int good_count;
} Court;

static int most_suspicious_first(const void *left, const void *right) {
  const Candidate *a = left;
  const Candidate *b = right;
  if (a->suspicion == b->suspicion) return a->node - b->node;
  return a->suspicion > b->suspicion ? -1 : 1;
}

// Lists the candidates, and returns how many there are. The other nodes go into `good`.
static int find_candidates(Court *court, Candidate *candidates) {
  // Being slow by the factor, or late by twice LATE_SHARE, ranks about alike.
  static const double SUSPICION_PER_LATE = 0.05;
  const LinkSurvey *survey = court->survey;

  double *bests = ALLOCATE(double, survey->count);
  for (int i = 0; i < survey->count; i++) bests[i] = best_of(&survey->nodes[i]);
  const double fast = quantile_of(bests, survey->count, FAST_SHARE);
  court->candidate_time = CANDIDATE_SHARE_OF_FACTOR * survey->slow_factor * fast;
  memory_release(bests);

  int count = 0;
  for (int i = 0; i < survey->count; i++) {
    if (is_accused(&court->verdicts[i])) continue;
    if (was_too_busy(&survey->nodes[i])) court->verdicts[i].standing = LINK_TOO_BUSY;

    const Lateness lateness = lateness_of(&survey->nodes[i]);
    court->of_all.counted += lateness.counted;
    court->of_all.late += lateness.late;

    const double by_time = best_of(&survey->nodes[i]) / court->candidate_time;
    const double by_lateness = 1 + SUSPICION_PER_LATE * (lateness.late - CANDIDATE_LATE);
    const double suspicion = fmax(by_time, by_lateness);
    if (suspicion >= 1)
      candidates[count++] = (Candidate){.node = i, .suspicion = suspicion};
    else
      court->good[court->good_count++] = i;
  }

  qsort(candidates, (size_t)count, sizeof *candidates, most_suspicious_first);
  return count;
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

static bool is_late(const Court *court, int node, Lateness own, Lateness of_references) {
  if (own.counted < LEAST_COUNTED || share_of(own) < LATE_SHARE) return false;

  const Lateness in_survey = lateness_of(&court->survey->nodes[node]);
  const Lateness of_others = {.counted = court->of_all.counted - in_survey.counted,
                              .late = court->of_all.late - in_survey.late};
  const double usual = fmax(share_of(of_references), share_of(of_others));

  const double expected = usual * own.counted;
  return own.late > expected + LATE_DEVIATIONS * sqrt(expected * (1 - usual));
}

static LinkVerdict try_candidate(const Court *court, int node) {
  int references[REFERENCES];
  const int count = choose_references(court, node, references);

  double best = best_of(&court->survey->nodes[node]);
  double pair_best[REFERENCES] = {INFINITY, INFINITY, INFINITY};
  Lateness own = {0};
  Lateness of_references = {0};
  int late_trials = 0;

  for (int round = 0; round < ROUNDS; round++) {
    for (int r = 0; r < count; r++) {
      const LinkTrial trial = try_alone(court, node, references[r]);
      best = fmin(best, trial.best);
      add_lateness(&own, trial);
      if (trial.late > 0) late_trials++;

      const LinkTrial pair = try_alone(court, references[r], references[(r + 1) % count]);
      pair_best[r] = fmin(pair_best[r], pair.best);
      add_lateness(&of_references, pair);
    }

    const bool cleared = best < court->candidate_time && own.late < CANDIDATE_LATE;
    if (cleared) return court->verdicts[node];
  }
  if (is_accused(&court->verdicts[node])) return court->verdicts[node];

  const double ratio = best / quantile_of(pair_best, count, 0.5);
  if (ratio > court->survey->slow_factor)
    return (LinkVerdict){.standing = LINK_SLOW, .figure = ratio, .peer = -1};

  // One burst of other jobs' traffic can make a single trial late.
  if (2 * late_trials > ROUNDS * count && is_late(court, node, own, of_references))
    return (LinkVerdict){.standing = LINK_LATE, .figure = share_of(own), .peer = -1};

  return court->verdicts[node];
}

// Of two nodes, either may be the bad end, and only lateness shows without a yardstick.
static void judge_two(const Court *court) {
  Lateness lateness = {0};
  int late_trials = 0;
  for (int t = 0; t < TRIALS_OF_TWO; t++) {
    const LinkTrial trial = try_alone(court, 0, 1);
    add_lateness(&lateness, trial);
    if (trial.late > 0) late_trials++;
  }
  if (is_accused(&court->verdicts[0])) return;

  const bool late = lateness.counted >= LEAST_COUNTED && share_of(lateness) >= LATE_SHARE_OF_TWO &&
                    2 * late_trials > TRIALS_OF_TWO;
  for (int i = 0; i < 2; i++)
    court->verdicts[i] = (LinkVerdict){.standing = late ? LINK_LATE : LINK_NO_OTHER_PAIR,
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

  court.good = ALLOCATE(int, survey->count);
  Candidate *candidates = ALLOCATE(Candidate, survey->count);
  const int count = find_candidates(&court, candidates);

  for (int c = 0; c < count; c++) {
    const int node = candidates[c].node;
    if (court.good_count < 2)
      verdicts[node].standing = LINK_NO_OTHER_PAIR;
    else if (c >= MOST_CANDIDATES)
      verdicts[node].standing = LINK_NOT_RETESTED;
    else
      verdicts[node] = try_candidate(&court, node);
  }

  RELEASE(court.good, candidates);
}
