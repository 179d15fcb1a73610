// The rules that turn the probes' rows into findings. Disturbances only ever slow a sample, so each
// rule judges a figure that looks slow by its best sample.
#include "probe/findings.h"

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"

#include <inttypes.h>

// How many times worse than its yardstick a figure must be, to stand out from the usual scatter.
static const double CLIFF = 1.5;           // than the bandwidth at the size before
static const double SLOW_DEVICE = 1.25;    // than staging through the host
static const double FLATTERING_STREAM = 3; // than the rate of streaming to one peer
static const double SLOW_PAIR = 2;         // than the typical pair

// A slow device or pair must be slow at this many sizes running, or at all there are.
enum { LASTING_SIZES = 3 };

// The share of a sample by which the clock may err, before its last digits mean nothing.
static const double CLOCK_ERROR = 0.01;
// A call of fewer ticks is too short to be timed by itself.
enum { LEAST_TICKS_PER_CALL = 10 };

// The rows of one pattern on one route, by ascending size.
typedef struct {
  const ProbeRow *rows;
  int count;
} Series;

static bool is_row_of(const ProbeRow *row, const Pattern *pattern, Route route) {
  return row->pattern == pattern && same_route(row->route, route);
}

static Series series_from(const ProbeResult *result, int first) {
  const ProbeRow *head = &result->rows[first];

  int end = first + 1;
  while (end < result->row_count && is_row_of(&result->rows[end], head->pattern, head->route))
    end++;
  return (Series){.rows = head, .count = end - first};
}

// Its text starts with where it was found, and the caller adds the rest.
static Finding *add_finding(Findings *findings, const char *kind, const ProbeRow *row,
                            double ratio) {
  findings->list = memory_make_room(findings->list, findings->count, sizeof(Finding));
  Finding *finding = &findings->list[findings->count];
  findings->count++;
  *finding = (Finding){.kind = kind, .row = row, .ratio = ratio};

  APPEND(finding->text, "%s", row->probe->name);
  if (row->pattern->variant) APPEND(finding->text, " %s", row->pattern->variant);
  if (route_uses_device(row->route))
    APPEND(finding->text, " (%s, %s)", route_buffers(row->route),
           transport_names[row->route.transport]);
  return finding;
}

// A row's rates are those of its median sample. This scales one to the row's best sample.
static double at_best(const ProbeRow *row, double rate) { return rate * row->time / row->best; }

// Cliffs.

static void say_halo_between(Finding *finding, const HaloProfile *halo, int64_t above,
                             int64_t below) {
  if (!halo->measured) {
    APPEND(finding->text, "add halo to -probe to see whether the problem's messages fall in it");
    return;
  }

  int64_t inside = 0;
  for (int i = 0; i < halo->size_count; i++) {
    const MessageSize *size = &halo->sizes[i];
    if (size->bytes > above && size->bytes < below) inside += size->count;
  }

  if (inside > 0)
    APPEND(finding->text, "%" PRId64 " of the halo's %" PRId64 " messages fall in it", inside,
           halo->messages);
  else
    APPEND(finding->text, "none of the halo's messages falls in it");
}

// The first row after a cliff that is as fast as its top, or NULL.
static const ProbeRow *recovery_after(Series series, int top) {
  for (int i = top + 1; i < series.count; i++)
    if (series.rows[i].mb_per_s >= series.rows[top].mb_per_s) return &series.rows[i];
  return NULL;
}

// A rate of three digits or more is precise enough without decimals.
static int decimals_for(double mb_per_s) { return mb_per_s < 100 ? 2 : 0; }

static void add_cliff(Findings *findings, const HaloProfile *halo, Series series, int index) {
  const ProbeRow *top = &series.rows[index];
  const ProbeRow *foot = &series.rows[index + 1];

  Finding *finding = add_finding(findings, "cliff", foot, top->mb_per_s / foot->mb_per_s);
  APPEND(finding->text, " has a bandwidth cliff: it falls from %.*f MB/s at %" PRId64 " bytes",
         decimals_for(top->mb_per_s), top->mb_per_s, top->bytes);
  APPEND(finding->text, " to %.*f at %" PRId64, decimals_for(foot->mb_per_s), foot->mb_per_s,
         foot->bytes);

  const ProbeRow *recovery = recovery_after(series, index);
  if (recovery) {
    APPEND(finding->text, ", and recovers at %" PRId64 "; ", recovery->bytes);
    say_halo_between(finding, halo, top->bytes, recovery->bytes);
  } else {
    const int64_t largest = series.rows[series.count - 1].bytes;
    APPEND(finding->text, ", and has not recovered at %" PRId64 ", the largest size; ", largest);
    say_halo_between(finding, halo, top->bytes, largest + 1);
  }

  APPEND(finding->text,
         ". The usual causes are MPI's eager limit and, at large sizes, a cache's size");
}

static void find_cliffs(Findings *findings, const ProbeResult *result, Series series) {
  for (int i = 0; i + 1 < series.count; i++) {
    const ProbeRow *row = &series.rows[i];
    const ProbeRow *next = &series.rows[i + 1];
    if (row->mb_per_s > CLIFF * at_best(next, next->mb_per_s))
      add_cliff(findings, &result->halo, series, i);
  }
}

// Slow devices and pairs.

// Consecutive rows of a series, by their indices in it.
typedef struct {
  int first, count;
  int worst;
} Stretch;

// The first of the longest stretches of ratios above the threshold.
static Stretch longest_stretch(const double ratios[], int count, double threshold) {
  Stretch longest = {0};
  Stretch current = {0};

  for (int i = 0; i < count; i++) {
    if (ratios[i] > threshold) {
      current.count++;
      if (ratios[i] > ratios[current.worst]) current.worst = i;
      if (current.count > longest.count) longest = current;
    } else {
      current = (Stretch){.first = i + 1, .count = 0, .worst = i + 1};
    }
  }
  return longest;
}

static bool lasts(Stretch stretch, Series series) {
  return stretch.count >= min64(LASTING_SIZES, series.count);
}

static void say_stretch(Finding *finding, Series series, Stretch stretch) {
  const int64_t smallest = series.rows[stretch.first].bytes;
  const int64_t largest = series.rows[stretch.first + stretch.count - 1].bytes;

  if (smallest < largest)
    APPEND(finding->text, " from %" PRId64 " to %" PRId64 " bytes, and", smallest, largest);
  APPEND(finding->text, " %.1f times slower at %" PRId64 " bytes", finding->ratio,
         finding->row->bytes);
}

static double times_slower(double time, double yardstick) {
  return yardstick > 0 ? time / yardstick : 0;
}

// The rows of the same pattern and buffers, staged through the host, or NULL.
static const ProbeRow *staged_rows(const ProbeResult *result, Series direct) {
  Route route = direct.rows[0].route;
  route.transport = TRANSPORT_STAGED;

  for (int i = 0; i < result->row_count; i++)
    if (is_row_of(&result->rows[i], direct.rows[0].pattern, route)) return &result->rows[i];
  return NULL;
}

static void find_slow_device(Findings *findings, const ProbeResult *result, Series direct) {
  const bool is_gpu_aware = direct.rows[0].route.transport == TRANSPORT_GPU_MPI;
  const bool moves_data = direct.rows[direct.count - 1].bytes > 0;
  if (!is_gpu_aware || !moves_data) return;

  const ProbeRow *staged = staged_rows(result, direct);
  if (!staged) return;

  double ratios[MAX_SIZES] = {0};
  for (int i = 0; i < direct.count; i++)
    ratios[i] = times_slower(direct.rows[i].best, staged[i].time);

  const Stretch slow = longest_stretch(ratios, direct.count, SLOW_DEVICE);
  if (!lasts(slow, direct)) return;

  Finding *finding = add_finding(findings, "device_slower_than_staged", &direct.rows[slow.worst],
                                 ratios[slow.worst]);
  APPEND(finding->text, " is slower on device buffers than staged through the host:");
  say_stretch(finding, direct, slow);
  APPEND(finding->text,
         ". Check MPI's GPU settings and each rank's binding, or use -transport staged");
}

// Of two pairs, the typical one is the faster.
static double typical_pair_time(const ProbeRow *row, int pairs) {
  const Summary times = summarize(row->pair_times, pairs);
  return pairs == 2 ? times.min : times.median;
}

static void say_slow_pair(Finding *finding, const Machine *machine, Pair pair) {
  const char *leader_host = machine->placements[pair.leader].host;
  const char *follower_host = machine->placements[pair.follower].host;

  APPEND(finding->text, " between ranks %d (%s) and %d (%s)", pair.leader, leader_host,
         pair.follower, follower_host);
  APPEND(finding->text, " is much slower than on the other pairs:");
}

// `named` marks the pairs that an earlier finding has named.
static void find_slow_pairs(Findings *findings, const ProbeResult *result, Series series,
                            bool named[]) {
  if (!series.rows[0].pair_times) return;
  const int pairs = result->ranks / 2;

  double typical[MAX_SIZES];
  for (int i = 0; i < series.count; i++) typical[i] = typical_pair_time(&series.rows[i], pairs);

  double ratios[MAX_SIZES] = {0};
  for (int pair = 0; pair < pairs; pair++) {
    if (named[pair]) continue;

    for (int i = 0; i < series.count; i++)
      ratios[i] = times_slower(series.rows[i].pair_times[pair], typical[i]);
    const Stretch slow = longest_stretch(ratios, series.count, SLOW_PAIR);
    if (!lasts(slow, series)) continue;

    Finding *finding =
        add_finding(findings, "slow_pair", &series.rows[slow.worst], ratios[slow.worst]);
    say_slow_pair(finding, result->machine, pair_at(result->options->probe_pairing, pairs, pair));
    say_stretch(finding, series, slow);
    APPEND(finding->text, ". Check that link, and where those ranks are bound");
    named[pair] = true;
  }
}

// The links probe has named these, and each is a finding on its last row.
static void find_bad_links(Findings *findings, const ProbeResult *result, Series series) {
  if (strcmp(series.rows[0].probe->name, "links") != 0) return;

  for (int i = 0; i < result->suspects.count; i++) {
    const Suspect *suspect = &result->suspects.list[i];
    if (suspect->kind != SUSPECT_LINK) continue;

    Finding *finding =
        add_finding(findings, "bad_link", &series.rows[series.count - 1], suspect->figure);
    APPEND(finding->text, " found a bad link at rank %d on %s: %s", suspect->rank, suspect->host,
           suspect->text);
  }
}

// Figures that mislead.

static void find_flattering_stream(Findings *findings, const ProbeResult *result, Series series) {
  const ProbeRow *worst = NULL;
  double worst_ratio = FLATTERING_STREAM;
  for (int i = 0; i < series.count; i++) {
    const ProbeRow *row = &series.rows[i];
    const double ratio = row->streaming_messages_per_s / at_best(row, row->messages_per_s);
    if (ratio > worst_ratio) {
      worst = row;
      worst_ratio = ratio;
    }
  }
  if (!worst) return;

  const int64_t peers = result->settings.peers;
  const double ratio = worst->streaming_messages_per_s / worst->messages_per_s;
  Finding *finding = add_finding(findings, "streaming_rate", worst, ratio);
  APPEND(finding->text, ": at %" PRId64 " bytes a rank streams %.3g messages/s to one peer, ",
         worst->bytes, worst->streaming_messages_per_s);
  APPEND(finding->text,
         "%.1f times the %.3g it reaches with one message to each of %" PRId64 " peer%s", ratio,
         worst->messages_per_s, peers, peers == 1 ? "" : "s");
  APPEND(finding->text, " and a wait. Coalescing and pipelining flatter the streaming rate; a halo "
                        "exchange gets the lower one");
}

// As a share of a sample. Each interval is uncertain by a tick, and the errors of many add like a
// random walk.
static double clock_error(const ProbeRow *row, double tick) {
  return fmin(tick * sqrt((double)row->timed_intervals) / row->timed_seconds, 1);
}

static const char *remedy_for_clock(const ProbeRow *row, double tick) {
  const bool timed_between_barriers =
      row->pattern->between == BETWEEN_BARRIER && row->timed_intervals > 1;
  const bool calls_are_short = row->time < LEAST_TICKS_PER_CALL * MICROSECONDS * tick;

  if (timed_between_barriers && calls_are_short)
    return "Time calls back to back with -probe_barrier false";
  return "Lengthen the samples with -probe_time or -probe_its";
}

static void find_coarse_clock(Findings *findings, const ProbeResult *result) {
  const double tick = result->clock.tick;

  const ProbeRow *worst = NULL;
  double worst_error = CLOCK_ERROR;
  int affected = 0;
  for (int i = 0; i < result->row_count; i++) {
    const double error = clock_error(&result->rows[i], tick);
    if (error > CLOCK_ERROR) affected++;
    if (error > worst_error) {
      worst = &result->rows[i];
      worst_error = error;
    }
  }
  if (!worst) return;

  Finding *finding = add_finding(findings, "coarse_clock", worst, worst_error);
  APPEND(finding->text, ": the clock's tick of %.3g us is too coarse. ", MICROSECONDS * tick);
  APPEND(finding->text, "It leaves %d of the run's rows uncertain by more than %.0f%%, ", affected,
         100 * CLOCK_ERROR);
  APPEND(finding->text, "and this probe's at %" PRId64 " bytes by %.0f%%. %s", worst->bytes,
         100 * worst_error, remedy_for_clock(worst, tick));
}

Findings findings_draw(const ProbeResult *result) {
  Findings findings = {0};
  bool *named_pairs = ALLOCATE(bool, result->ranks);

  int first_row = 0;
  while (first_row < result->row_count) {
    const Series series = series_from(result, first_row);
    find_cliffs(&findings, result, series);
    find_slow_device(&findings, result, series);
    find_flattering_stream(&findings, result, series);
    find_slow_pairs(&findings, result, series, named_pairs);
    find_bad_links(&findings, result, series);
    first_row += series.count;
  }
  find_coarse_clock(&findings, result);

  memory_release(named_pairs);
  return findings;
}
