// The probes' heading, tables and findings, on standard output.
#include "report/text.h"

#include "base/streams.h"
#include "report/lines.h"

#include <inttypes.h>
#include <string.h>

static const char *plural(int count) { return count == 1 ? "" : "s"; }

void print_probe_heading(const ProbeResult *result) {
  const Options *options = result->options;
  const Machine *machine = result->machine;
  const char *hardware = machine->backend->on_device ? machine->device.name : machine->processor;

  print_rule();
  puts("Test: communication probes");
  print_line("Ranks:", "%d on %d node%s", result->ranks, machine->nodes, plural(machine->nodes));
  print_line("Back end:", "%s (%s)", backend_names[options->backend], hardware);
  print_line("Samples:", "%" PRId64 " a row; t is their median, and spread is (max - min) / t",
             options->repeat);
  streams_flush();
}

// Lines that are not rows start with '#', as plotting programs expect. This breaks them at spaces.
static void print_comment(const char *text) {
  enum { WIDTH = 96 };

  while (strlen(text) > WIDTH) {
    int length = WIDTH;
    while (text[length] != ' ') length--;

    printf("# %.*s\n", length, text);
    text += length + 1;
  }
  printf("# %s\n", text);
}

static const Pattern *last_pattern(const Probe *probe) {
  int last = 0;
  while (probe->patterns[last + 1].step) last++;
  return &probe->patterns[last];
}

// The options that bear on a probe. Its last pattern uses all that the others do.
static void print_settings(const ProbeResult *result, const Probe *probe) {
  const Options *options = result->options;
  const Pattern *pattern = last_pattern(probe);

  printf("# %d rank%s", result->ranks, plural(result->ranks));
  if (pattern_is_paired(pattern) && result->ranks > 2)
    printf(", paired by %s", pairing_names[options->probe_pairing]);
  if (pattern->per == PER_PEER) printf(", peers %" PRId64, result->settings.peers);
  if (pattern->per == PER_WINDOW_MESSAGE || pattern->streaming)
    printf(", window %" PRId64 " in %s", options->probe_window,
           options->probe_distinct ? "distinct buffers" : "one buffer");

  if (pattern->between == BETWEEN_BARRIER)
    printf(", %s", options->probe_barrier ? "an untimed barrier between calls" : "back to back");
  if (pattern->between == BETWEEN_WORK) printf(", work %g us", options->probe_work);
  if (probe->shows & SHOWS_GUPS) printf(", table %" PRId64 " MiB a rank", options->probe_table);

  printf("; clock tick %.3g us, overhead %.3g us\n", MICROSECONDS * result->clock.tick,
         MICROSECONDS * result->clock.overhead);
}

static void print_title(const char *title) { printf(" %12s", title); }

static void print_cell(int decimals, double value) {
  if (isfinite(value))
    printf(" %12.*f", decimals, value);
  else
    printf(" %12s", "-");
}

// A table's first row decides whether it has a column for the bandwidth.
static bool has_bandwidth(const ProbeRow *first) {
  return first->pattern->messages > 0 || !isnan(first->mb_per_s);
}

static void print_titles(const ProbeRow *first) {
  const unsigned shows = first->probe->shows;

  printf("# S [bytes]");
  print_title("t [us]");
  if (shows & SHOWS_RANKS) {
    print_title("min [us]");
    print_title("mean [us]");
    print_title("max [us]");
  }

  if (has_bandwidth(first)) print_title("10^6 bytes/s");
  if (shows & SHOWS_MESSAGE_RATE) print_title("messages/s");
  if (first->pattern->streaming) print_title("streaming/s");
  if (shows & SHOWS_GUPS) print_title("GUP/s");

  printf(" %10s %7s", "iterations", "spread");
  if (first->pattern->variant) printf("  variant");
  putchar('\n');
}

static void print_row(const ProbeRow *row, const ProbeRow *first) {
  const unsigned shows = row->probe->shows;

  printf("%11" PRId64, row->bytes);
  print_cell(3, row->time);
  if (shows & SHOWS_RANKS) {
    print_cell(3, row->rank_min);
    print_cell(3, row->rank_mean);
    print_cell(3, row->rank_max);
  }

  if (has_bandwidth(first)) print_cell(2, row->mb_per_s);
  if (shows & SHOWS_MESSAGE_RATE) print_cell(0, row->messages_per_s);
  if (row->pattern->streaming) print_cell(0, row->streaming_messages_per_s);
  if (shows & SHOWS_GUPS) print_cell(6, row->gups);

  printf(" %10" PRId64 " %6.1f%%", row->iterations, 100 * row->spread);
  if (row->pattern->variant) printf("  %s", row->pattern->variant);
  putchar('\n');
}

static void begin_table(const ProbeResult *result, const ProbeRow *first) {
  printf("\n# Probe %s, buffers %s", first->probe->name, route_buffers(first->route));
  if (route_uses_device(first->route)) printf(", %s", transport_names[first->route.transport]);
  putchar('\n');

  print_comment(first->probe->method);
  print_settings(result, first->probe);
  print_titles(first);
}

static void print_share(const char *name, double time, double whole) {
  printf("  %-18s %12.3f us %6.1f%%\n", name, time, 100 * time / whole);
}

static void print_halo_profile(const HaloProfile *profile, const Options *options) {
  putchar('\n');
  print_line("Problem:", "%" PRId64 " rows, %" PRId64 " nonzeros, %s tier", profile->rows,
             profile->nonzeros, tier_names[options->tier]);

  if (profile->size_count > 0) {
    const int64_t smallest = profile->sizes[0].bytes;
    const int64_t largest = profile->sizes[profile->size_count - 1].bytes;
    print_line("Halo:",
               "%" PRId64 " messages of %" PRId64 " to %" PRId64
               " bytes a product, at most %" PRId64 " neighbours a rank",
               profile->messages, smallest, largest, profile->max_rank_neighbours);
  }

  const char *label = options->matmult ? "Product:" : "Iteration:";
  const char *rest = profile->waiting < 0 ? "overlap and noise" : "waiting and noise";
  print_line(label, "%.3f us, of which the largest part goes to %s", profile->iteration,
             profile->bound);
  print_share("memory (kernels)", profile->memory, profile->iteration);
  print_share("halo", profile->halo, profile->iteration);
  print_share("reductions", profile->reductions, profile->iteration);
  print_share(rest, profile->waiting, profile->iteration);
}

// A probe has a table for each route.
void print_probe_tables(const ProbeResult *result, const Probe *probe) {
  const ProbeRow *first = NULL; // of the table in progress
  for (int i = 0; i < result->row_count; i++) {
    const ProbeRow *row = &result->rows[i];
    if (row->probe != probe) continue;

    if (!first || !same_route(first->route, row->route)) {
      first = row;
      begin_table(result, first);
    }
    print_row(row, first);
  }

  if ((probe->shows & SHOWS_HALO_PROFILE) && result->halo.measured)
    print_halo_profile(&result->halo, result->options);
  streams_flush();
}

void print_findings(const Findings *findings) {
  putchar('\n');
  for (int i = 0; i < findings->count; i++)
    print_line("Finding:", "%s", printable(findings->list[i].text));
  print_line("Findings:", "%d", findings->count);
}
