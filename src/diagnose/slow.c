#include "base/memory.h"
#include "diagnose/diagnose.h"
#include "diagnose/peers.h"

// A stretch of samples is slow if it takes SLOW times as long as it should, beyond its noise, and
// is no blip: long enough in samples, as a share of the run, and in the seconds that it lost.
static const double SLOW = 1.1, LEAST_SHARE = 0.05, LEAST_LOST_SECONDS = 0.05;
enum { LEAST_SAMPLES = 3, MOST_NAMED_ON_A_NODE = 4 };
// One pause, such as a suspended job's, counts for no more than this many samples.
static const double CAP = 3;

typedef struct {
  double mean, variance;
  int64_t first, end;
} Stretch;

static Stretch stretch_of(const double *times, int64_t first, int64_t end) {
  const double cap = CAP * summarize(times + first, end - first).median;
  const double count = (double)(end - first);
  Stretch stretch = {.first = first, .end = end};
  for (int64_t i = first; i < end; i++) stretch.mean += fmin(times[i], cap) / count;
  for (int64_t i = first; i < end; i++)
    stretch.variance += pow(fmin(times[i], cap) - stretch.mean, 2) / fmax(count - 1, 1);
  return stretch;
}

// The one that loses most, by Kadane's scan.
static Stretch worst_stretch(const double *times, int64_t count, double usual) {
  int64_t first = 0, end = 0;
  double most = 0, lost = 0;
  for (int64_t i = 0, from = 0; i < count; i++) {
    lost += fmin(times[i] / usual, CAP) - (1 + 0.75 * (SLOW - 1));
    if (lost <= 0) {
      lost = 0;
      from = i + 1;
    } else if (lost > most) {
      most = lost;
      first = from;
      end = i + 1;
    }
  }
  first = min64(first, count - LEAST_SAMPLES);
  return stretch_of(times, first, max64(end, first + LEAST_SAMPLES));
}

// `usual` is a mean of so many samples of the same noise. Returns a ratio of 0 if it is not slow.
static double slowness(const Result *result, const double *times, double usual, double among,
                       Stretch *slow) {
  const int64_t count = result->samples.count;
  *slow = worst_stretch(times, count, usual);
  // A short stretch may be smooth by chance, so the steps from sample to sample count too.
  double variance = 0;
  for (int64_t i = 1; i < count; i++)
    variance += pow(fmin(fabs(times[i] - times[i - 1]), usual), 2) / 2 / (double)(count - 1);
  variance = fmax(variance, slow->variance);
  const double error = sqrt(variance * (1 / (double)(slow->end - slow->first) + 1 / among));
  const double seconds = sample_start(result, slow->end) - sample_start(result, slow->first);
  const double ratio = slow->mean / usual;
  // The more samples, the more stretches were tried.
  const bool beyond_noise = slow->mean - usual > (1.5 + log((double)count)) * error;
  // A rank loses nothing while it waits for a slower one.
  const double lost =
      (slow->mean - usual) / stretch_of(result->samples.seconds, slow->first, slow->end).mean;
  const bool lasts =
      seconds >= LEAST_SHARE * sample_start(result, count) && seconds * lost >= LEAST_LOST_SECONDS;
  return ratio > SLOW && beyond_noise && lasts ? ratio : 0;
}

static double fast_among(uint64_t key, double time) {
  Group like = comm_split_by_key(key, 0);
  const double fast = peers_fast_time(&like, time);
  comm_free(&like);
  return fast;
}

// Ranks' shares differ, so they are compared for each byte that they move. A byte of the halo costs
// more than others, and one of a file's rows may cost anything. So a rank is held closely to those
// with a share like its own, and loosely to the rest.
static double usual_for_rank(const Result *result, const Operator *op, uint64_t key, double time) {
  const double bytes = result->samples.own_bytes, most = comm_max(comm_team(), bytes);
  const bool plain = plan_has_grid(result->plan) && bytes > 0.8 * most;
  const uint64_t share =
      plain ? (uint64_t)halo_plan(op->halo)->receives : ~(uint64_t)comm_job()->rank;
  const double close = fast_among(mix64(key) + share, time / bytes) * bytes;
  const double coupled = op->off_diagonal_cost.moved_bytes / fmax(op->diagonal_cost.moved_bytes, 1);
  const double leeway = (plan_has_grid(result->plan) ? 1 : 3) + 3 * fmin(coupled, 1);
  return fmin(close, fast_among(key, time / bytes) * most * leeway);
}

bool slow_find(Result *result, const Operator *op) {
  const bool copies = result->options->per_node;
  const int64_t count = result->samples.count, early = count / 5;
  double *times = ALLOCATE(double, count);
  for (int64_t i = 0; i < count; i++)
    times[i] = copies ? result->samples.seconds[i] : result->samples.own[i].seconds;
  const double mean = stretch_of(times, 0, count).mean;
  uint64_t key = peers_hardware_key(result->machine) + (uint64_t)comm_node()->size;
  if (copies) key = peers_team_key(key + (uint64_t)op->rows);
  // A wrong solve may end early, so its time is neither judged nor a yardstick.
  const bool judged = !result->verdict.failure[0] && (!copies || comm_team()->rank == 0);
  const double usual =
      copies ? fast_among(key + judged, mean) : usual_for_rank(result, op, key, mean);

  Stretch slow = {0};
  double ratio = 0;
  const char *than = "it was at first";
  if (judged && early >= LEAST_SAMPLES) {
    const double at_first = stretch_of(times, 0, early).mean;
    if (at_first < SLOW * usual) ratio = slowness(result, times, at_first, (double)early, &slow);
  }
  if (judged && count >= LEAST_SAMPLES && !ratio) {
    than = "its like";
    ratio = slowness(result, times, usual, INFINITY, &slow);
  }
  memory_release(times);

  // A slow node would fill the list with its ranks.
  const int on_node = (int)comm_sum(comm_node(), ratio > 0);
  const int worst = comm_first(comm_node(), comm_max(comm_node(), ratio) == ratio);
  const bool crowd = !copies && on_node > MOST_NAMED_ON_A_NODE;
  if (!ratio || (crowd && comm_node()->rank != worst)) return ratio > 0;
  char others[64] = "";
  if (crowd) snprintf(others, sizeof others, ", and %d more ranks there are slow", on_node - 1);
  suspects_add_self(&result->suspects, result->machine, SUSPECT_SLOW,
                    sample_start(result, slow.first), "%.0f%% slower than %s%s", 100 * (ratio - 1),
                    than, others);
  return true;
}
