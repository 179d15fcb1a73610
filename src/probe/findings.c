// Disturbances only ever slow a sample, so each rule judges the suspect by its best sample.
#include "probe/findings.h"

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"

#include <inttypes.h>

// How many times worse than its yardstick a figure must be.
static const double CLIFF = 1.5, SLOW_DEVICE = 1.25, FLATTERING_STREAM = 3, SLOW_PAIR = 2;
static const double CLOCK_ERROR = 0.01;
// A slow device or pair must be slow at this many sizes running, or at all there are.
enum { LASTING = 3 };

// The rows of one pattern on one route.
typedef struct {
  const ProbeRow *rows;
  int count;
} Series;

static Series series_from(const ProbeResult *result, int first) {
  Series series = {&result->rows[first], 1};
  while (first + series.count < result->row_count &&
         series.rows[series.count].pattern == series.rows->pattern &&
         same_route(series.rows[series.count].route, series.rows->route))
    series.count++;
  return series;
}

// Its text starts with where it was found.
static Finding *add(Findings *findings, const char *kind, const ProbeRow *row, double ratio) {
  findings->list = memory_make_room(findings->list, findings->count, sizeof(Finding));
  Finding *finding = &findings->list[findings->count++];
  *finding = (Finding){kind, row, .ratio = ratio};
  APPEND(finding->text, "%s", row->probe->name);
  if (row->pattern->variant) APPEND(finding->text, " %s", row->pattern->variant);
  if (route_uses_device(row->route))
    APPEND(finding->text, " (%s, %s)", route_buffers(row->route),
           transport_names[row->route.transport]);
  return finding;
}

static void say_halo_between(Finding *finding, const HaloProfile *halo, int64_t above,
                             int64_t below) {
  int64_t inside = 0;
  for (int i = 0; i < halo->size_count; i++)
    if (halo->sizes[i].bytes > above && halo->sizes[i].bytes < below)
      inside += halo->sizes[i].count;
  if (!halo->measured)
    APPEND(finding->text, "add halo to -probe to see whether the problem's messages fall in it");
  else if (inside)
    APPEND(finding->text, "%" PRId64 " of the halo's %" PRId64 " messages fall in it", inside,
           halo->messages);
  else
    APPEND(finding->text, "none of the halo's messages falls in it");
}

static void find_cliffs(Findings *findings, const ProbeResult *result, Series series) {
  const ProbeRow *end = series.rows + series.count;
  for (const ProbeRow *top = series.rows, *foot = top + 1; foot < end; top++, foot++) {
    if (!(top->mb_per_s > CLIFF * foot->mb_per_s * foot->time / foot->best)) continue;
    const ProbeRow *recovered = foot;
    while (recovered < end && !(recovered->mb_per_s >= top->mb_per_s)) recovered++;
    Finding *finding = add(findings, "cliff", foot, top->mb_per_s / foot->mb_per_s);
    APPEND(finding->text,
           " has a bandwidth cliff: it falls from %.*f MB/s at %" PRId64
           " bytes to %.*f at %" PRId64,
           top->mb_per_s < 100 ? 2 : 0, top->mb_per_s, top->bytes, foot->mb_per_s < 100 ? 2 : 0,
           foot->mb_per_s, foot->bytes);
    if (recovered < end)
      APPEND(finding->text, ", and recovers at %" PRId64 "; ", recovered->bytes);
    else
      APPEND(finding->text, ", and has not recovered at %" PRId64 ", the largest size; ",
             end[-1].bytes);
    say_halo_between(finding, &result->halo, top->bytes,
                     recovered < end ? recovered->bytes : end[-1].bytes + 1);
    APPEND(finding->text,
           ". The usual causes are MPI's eager limit and, at large sizes, a cache's size");
  }
}

typedef struct {
  int first, last, worst;
} Stretch;

// Finds the longest stretch of ratios above the threshold, and returns whether it lasts.
static bool find_stretch(const double ratios[], int count, double threshold, Stretch *longest) {
  *longest = (Stretch){0, -1, 0};
  for (int i = 0, first = 0, worst = 0; i < count; i++) {
    if (!(ratios[i] > threshold)) {
      first = worst = i + 1;
      continue;
    }
    if (ratios[i] > ratios[worst]) worst = i;
    if (i - first > longest->last - longest->first) *longest = (Stretch){first, i, worst};
  }
  return longest->last - longest->first + 1 >= min64(LASTING, count);
}

static void say_stretch(Finding *finding, Series series, Stretch stretch) {
  const int64_t first = series.rows[stretch.first].bytes, last = series.rows[stretch.last].bytes;
  if (first < last)
    APPEND(finding->text, " from %" PRId64 " to %" PRId64 " bytes, and", first, last);
  APPEND(finding->text, " %.1f times slower at %" PRId64 " bytes", finding->ratio,
         finding->row->bytes);
}

static void find_slow_device(Findings *findings, const ProbeResult *result, Series direct) {
  Route route = direct.rows->route;
  if (route.transport != TRANSPORT_GPU_MPI || direct.rows[direct.count - 1].bytes == 0) return;
  route.transport = TRANSPORT_STAGED;
  const ProbeRow *staged = result->rows, *end = staged + result->row_count;
  while (staged < end &&
         !(staged->pattern == direct.rows->pattern && same_route(staged->route, route)))
    staged++;
  if (staged == end) return;
  double ratios[MAX_SIZES] = {0};
  for (int i = 0; i < direct.count; i++)
    ratios[i] = staged[i].time > 0 ? direct.rows[i].best / staged[i].time : 0;
  Stretch slow;
  if (!find_stretch(ratios, direct.count, SLOW_DEVICE, &slow)) return;
  Finding *finding =
      add(findings, "device_slower_than_staged", &direct.rows[slow.worst], ratios[slow.worst]);
  APPEND(finding->text, " is slower on device buffers than staged through the host:");
  say_stretch(finding, direct, slow);
  APPEND(finding->text,
         ". Check MPI's GPU settings and each rank's binding, or use -transport staged");
}

static void find_flattering_stream(Findings *findings, const ProbeResult *result, Series series) {
  const ProbeRow *worst = NULL;
  double most = FLATTERING_STREAM;
  for (const ProbeRow *row = series.rows; row < series.rows + series.count; row++) {
    const double ratio =
        row->streaming_messages_per_s / row->messages_per_s * row->best / row->time;
    if (!(ratio > most)) continue;
    most = ratio;
    worst = row;
  }
  if (!worst) return;
  const int64_t peers = result->plan->probes.peers;
  Finding *finding = add(findings, "streaming_rate", worst,
                         worst->streaming_messages_per_s / worst->messages_per_s);
  APPEND(finding->text,
         ": at %" PRId64
         " bytes a rank streams %.3g messages/s to one peer, %.1f times the %.3g it "
         "reaches with one message to each of %" PRId64 " peer%s and a wait. Coalescing and "
         "pipelining flatter the streaming rate; a halo exchange gets the lower one",
         worst->bytes, worst->streaming_messages_per_s, finding->ratio, worst->messages_per_s,
         peers, peers == 1 ? "" : "s");
}

// `named` marks the pairs that an earlier finding has named.
static void find_slow_pairs(Findings *findings, const ProbeResult *result, Series series,
                            bool named[]) {
  if (!series.rows->pair_times) return;
  const int pairs = result->ranks / 2;
  double typical[MAX_SIZES], ratios[MAX_SIZES] = {0};
  // Of two pairs, the typical one is the faster.
  for (int i = 0; i < series.count; i++) {
    const Summary times = summarize(series.rows[i].pair_times, pairs);
    typical[i] = pairs == 2 ? times.min : times.median;
  }
  for (int index = 0; index < pairs; index++) {
    for (int i = 0; i < series.count; i++)
      ratios[i] = typical[i] > 0 ? series.rows[i].pair_times[index] / typical[i] : 0;
    Stretch slow;
    if (named[index] || !find_stretch(ratios, series.count, SLOW_PAIR, &slow)) continue;
    named[index] = true;
    const Pair pair = pair_at(result->options->probe_pairing, pairs, index);
    const Placement *placements = result->machine->placements;
    Finding *finding = add(findings, "slow_pair", &series.rows[slow.worst], ratios[slow.worst]);
    APPEND(
        finding->text,
        " between ranks %d (%s) and %d (%s) is much slower than on the other pairs:", pair.leader,
        placements[pair.leader].host, pair.follower, placements[pair.follower].host);
    say_stretch(finding, series, slow);
    APPEND(finding->text, ". Check that link, and where those ranks are bound");
  }
}

// Each interval is uncertain by a tick, and the errors of many add like a random walk.
static void find_coarse_clock(Findings *findings, const ProbeResult *result) {
  const ProbeRow *worst = NULL;
  double most = 0;
  int affected = 0;
  for (const ProbeRow *row = result->rows; row < result->rows + result->row_count; row++) {
    const double error =
        fmin(result->clock.tick * sqrt((double)row->timed_intervals) / row->timed_seconds, 1);
    if (error <= CLOCK_ERROR) continue;
    affected++;
    if (error > most) worst = row;
    most = fmax(most, error);
  }
  if (!worst) return;
  const bool calls_are_too_short = worst->pattern->between == BETWEEN_BARRIER &&
                                   worst->timed_intervals > 1 &&
                                   worst->time < 10 * 1e6 * result->clock.tick;
  Finding *finding = add(findings, "coarse_clock", worst, most);
  APPEND(finding->text,
         ": the clock's tick of %.3g us is too coarse. It leaves %d of the run's rows uncertain by "
         "more than %.0f%%, and this probe's at %" PRId64 " bytes by %.0f%%. %s",
         1e6 * result->clock.tick, affected, 100 * CLOCK_ERROR, worst->bytes, 100 * most,
         calls_are_too_short ? "Time calls back to back with -probe_barrier false"
                             : "Lengthen the samples with -probe_time or -probe_its");
}

Findings findings_draw(const ProbeResult *result) {
  Findings findings = {0};
  bool *named = ALLOCATE(bool, result->ranks);
  for (int first = 0; first < result->row_count;) {
    const Series series = series_from(result, first);
    find_cliffs(&findings, result, series);
    find_slow_device(&findings, result, series);
    find_flattering_stream(&findings, result, series);
    find_slow_pairs(&findings, result, series, named);
    first += series.count;
  }
  find_coarse_clock(&findings, result);
  memory_release(named);
  return findings;
}
