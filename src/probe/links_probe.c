// -probe links: the times of exchanges between nodes, and then the screen that ends every run.
#include "base/memory.h"
#include "base/notes.h"
#include "base/statistics.h"
#include "diagnose/links.h"
#include "diagnose/quantiles.h"
#include "probe/state.h"

static SizeList sizes_of(const ProbeRun *run) {
  if (run->options->given.probe_sizes) return run->sizes;
  return (SizeList){.count = 2, .bytes = {sizeof(double), LINK_BYTES}};
}

static void admit(ProbeRun *run, const Probe *probe) {
  const SizeList sizes = sizes_of(run);
  probes_require_memory(run, (Footprint){.host = 2.0 * largest_size(&sizes)}, probe->name,
                        "lower -probe_sizes");
  if (run->result.machine->nodes < 3)
    note_add("links needs three nodes to tell which end of a link is slow");
}

// Short messages are timed several at once, to outlast the clock's tick.
static int64_t repeats_for(const Options *options, int bytes) {
  enum { MOST_REPEATS = 64, BYTES_TIMED_AT_ONCE = LINK_BYTES / 8 };
  if (options->probe_its) return options->probe_its;
  return min64(MOST_REPEATS, BYTES_TIMED_AT_ONCE / (bytes + 1) + 1);
}

// A node's time with a partner that is neither its best nor a bad one.
static double usual_seconds(const LinkEvidence *evidence) {
  double bests[MOST_PARTNERS];
  for (int t = 0; t < evidence->count; t++) bests[t] = evidence->trials[t].best;
  return quantile_of(bests, evidence->count, 1.0 / 3);
}

static bool saw_damage(const LinkEvidence *evidence) {
  for (int t = 0; t < evidence->count; t++)
    if (evidence->trials[t].damaged) return true;
  return false;
}

static double mean_microseconds(double own_seconds) {
  return MICROSECONDS * comm_sum(comm_job(), own_seconds) / comm_job()->size;
}

static ProbeRow measure(ProbeRun *run, const Probe *probe, LinkTest *test) {
  const int64_t repeat = run->options->repeat;
  ProbeRow row = {.pattern = probe->patterns,
                  .bytes = test->bytes,
                  .iterations = test->repeats,
                  .samples = ALLOCATE(double, repeat),
                  .sample_count = repeat,
                  .streaming_messages_per_s = NAN};

  double own_best = INFINITY;
  bool damaged = false;
  for (int64_t pass = 0; pass < repeat; pass++) {
    const LinkEvidence evidence = links_survey(test, false);
    own_best = fmin(own_best, usual_seconds(&evidence));
    row.samples[pass] = mean_microseconds(usual_seconds(&evidence));
    if (saw_damage(&evidence)) damaged = true;
  }
  if (comm_any(comm_job(), damaged)) verdict_fail(&run->result.verdict, "corrupted payload");

  const Summary samples = summarize(row.samples, repeat);
  row.time = samples.median;
  row.best = samples.min;
  row.spread = samples.spread;
  row.timed_seconds = row.time / MICROSECONDS;
  row.mb_per_s = 2.0 * test->bytes / row.time;

  row.rank_min = MICROSECONDS * comm_min(comm_job(), own_best);
  row.rank_max = MICROSECONDS * comm_max(comm_job(), own_best);
  row.rank_mean =
      fmin(fmax(mean_microseconds(own_best), row.rank_min), row.rank_max); // despite rounding
  return row;
}

// A node is named once, for the largest size at which it is bad.
static void merge_suspects(Suspects *all, const Suspects *latest, const Placement *placements) {
  for (const Suspect *fresh = latest->list; fresh < latest->list + latest->count; fresh++) {
    int at = 0;
    while (at < all->count && placements[all->list[at].rank].node != placements[fresh->rank].node)
      at++;

    if (at < all->count)
      all->list[at] = *fresh;
    else
      suspects_add(all, *fresh, "%s", "");
  }
}

// Only the last size says who could not be judged.
static void screen(ProbeResult *result, LinkTest *test, bool is_last_size) {
  Suspects latest = {0};
  UnjudgedList passed_over = {0};
  if (links_screen(test, &latest, is_last_size ? &result->unjudged : &passed_over))
    verdict_fail(&result->verdict, "corrupted payload");

  merge_suspects(&result->suspects, &latest, result->machine->placements);
  memory_release(latest.list);
  unjudged_destroy(&passed_over);
}

static void drive(ProbeRun *run, const Probe *probe) {
  ProbeResult *result = &run->result;
  const SizeList sizes = sizes_of(run);

  for (int i = 0; i < sizes.count; i++) {
    const int bytes = sizes.bytes[i];
    LinkTest test = links_open(result->machine, bytes, repeats_for(run->options, bytes));
    const ProbeRow row = measure(run, probe, &test);
    if (result->machine->nodes > 1) screen(result, &test, i == sizes.count - 1);
    links_close(&test);

    if (comm_job()->rank == 0 && !verdict_has_failed(&result->verdict))
      probe_rows_put(result, result->row_count, row);
    else
      memory_release(row.samples);
  }
}

const Probe links_probes[] = {
    {.name = "links",
     .method =
         "an exchange between two nodes, with up to 8 partners in turn and up to 8 ranks a node at "
         "once; t is the mean over the nodes, min and max are the nodes' best, and bandwidth is a "
         "rank's 2S/t",
     .patterns = {{.over = OVER_RANKS_MEAN}},
     .shows = SHOWS_RANKS,
     .host_only = true,
     .admit = admit,
     .drive = drive},
    {0}};
