#include "base/memory.h"
#include "base/notes.h"
#include "base/statistics.h"
#include "diagnose/links.h"
#include "probe/state.h"

static SizeList sizes_of(const ProbeRun *run) {
  return run->options->given.probe_sizes ? run->sizes : (SizeList){2, {8, LINK_BYTES}};
}

static void admit(ProbeRun *run, const Probe *probe) {
  const SizeList sizes = sizes_of(run);
  probes_require_memory(run, (Footprint){.host = 2.0 * largest_size(&sizes)}, probe->name,
                        "lower -probe_sizes");
  if (run->result.machine->nodes < 3)
    note_add("links needs three nodes to tell which end of a link is slow");
}

// Puts this node's best times into `best`.
static ProbeRow measure(const ProbeRun *run, const Probe *probe, int bytes, LinkTimes *best) {
  const Group *job = comm_job();
  const int64_t repeat = run->options->repeat, asked = run->options->probe_its;
  ProbeRow row = {.pattern = probe->patterns,
                  .bytes = bytes,
                  .iterations = asked ? asked : min64(64, LINK_BYTES / 8 / (bytes + 1) + 1),
                  .samples = ALLOCATE(double, repeat),
                  .sample_count = repeat,
                  .streaming_messages_per_s = NAN};
  *best = (LinkTimes){INFINITY, INFINITY, INFINITY, false};
  for (int64_t pass = 0; pass < repeat; pass++) {
    const LinkTimes times = links_measure(run->result.machine, bytes, row.iterations);
    *best = (LinkTimes){fmin(best->best, times.best), fmin(best->usual, times.usual),
                        fmin(best->own_best, times.own_best), best->damaged || times.damaged};
    row.samples[pass] = 1e6 * comm_sum(job, times.usual) / job->size;
  }
  const Summary samples = summarize(row.samples, repeat);
  row.time = samples.median;
  row.best = samples.min;
  row.spread = samples.spread;
  row.timed_seconds = 1e-6 * row.time;
  row.rank_min = 1e6 * comm_min(job, best->usual);
  row.rank_max = 1e6 * comm_max(job, best->usual);
  row.rank_mean =
      fmin(fmax(1e6 * comm_sum(job, best->usual) / job->size, row.rank_min), row.rank_max);
  row.mb_per_s = 2.0 * bytes / row.time;
  return row;
}

static void drive(ProbeRun *run, const Probe *probe) {
  ProbeResult *result = &run->result;
  const SizeList sizes = sizes_of(run);
  Suspects latest = {0};
  for (int i = 0; i < sizes.count; i++) {
    LinkTimes best;
    ProbeRow row = measure(run, probe, sizes.bytes[i], &best);
    if (comm_max(comm_job(), best.damaged) > 0) verdict_fail(&result->verdict, "corrupted payload");
    // A node is named once, for the largest size at which it is slow.
    const int before = latest.count;
    if (links_judge(result->machine, sizes.bytes[i], best, &latest) || best.damaged) {
      if (before && latest.count > before) latest.list[0] = latest.list[before];
      latest.count = latest.count > before;
    }
    if (comm_job()->rank == 0 && !result->verdict.failure[0])
      probe_rows_put(result, result->row_count, row);
    else
      memory_release(row.samples);
  }
  suspects_collect(&latest, comm_job());
  result->suspects = latest;
}

const Probe links_probes[] = {
    {"links",
     "an exchange between two nodes, with up to 8 partners in turn and up to 8 ranks a node at "
     "once; t is the mean over the nodes, min and max are the nodes' best, and bandwidth is a "
     "rank's 2S/t",
     .patterns = {{.over = OVER_RANKS_MEAN}}, .shows = SHOWS_RANKS, .host_only = true,
     .admit = admit, .drive = drive},
    {0}};
