// The probes' heading, tables and findings, on standard output.
#include "report/text.h"

#include "base/streams.h"
#include "report/lines.h"

#include <inttypes.h>
#include <string.h>

void print_probe_heading(const ProbeResult *result) {
  const Options *options = result->options;
  const Machine *machine = result->machine;
  print_rule();
  puts("Test: communication probes");
  print_line("Ranks:", "%d on %d node%s", result->ranks, machine->nodes,
             machine->nodes == 1 ? "" : "s");
  print_line("Back end:", "%s (%s)", backend_names[options->backend],
             machine->backend->on_device ? machine->device.name : machine->processor);
  print_line("Samples:", "%" PRId64 " a row; t is their median, and spread is (max - min) / t",
             options->repeat);
  streams_flush();
}

// Lines that are not rows start with '#', as plotting programs expect.
static void print_comment(const char *text) {
  enum { WIDTH = 96 };
  while (*text) {
    int length = (int)strnlen(text, WIDTH + 1);
    if (length > WIDTH)
      for (length = WIDTH; text[length] != ' ';) length--;
    printf("# %.*s\n", length, text);
    text += length + (text[length] == ' ');
  }
}

static void print_settings(const ProbeResult *result, const Probe *probe) {
  const Options *options = result->options;
  const Pattern *pattern = probe->patterns;
  while (pattern[1].step) pattern++;
  printf("# %d rank%s", result->ranks, result->ranks == 1 ? "" : "s");
  if (pattern_is_paired(pattern) && result->ranks > 2)
    printf(", paired by %s", options->probe_pairing == PAIRING_BLOCK ? "block" : "neighbour");
  if (pattern->per == PER_PEER) printf(", peers %" PRId64, result->plan->probes.peers);
  if (pattern->per == PER_WINDOW_MESSAGE || pattern->streaming)
    printf(", window %" PRId64 " in %s", options->probe_window,
           options->probe_distinct ? "distinct buffers" : "one buffer");
  if (pattern->between == BETWEEN_BARRIER)
    printf(", %s", options->probe_barrier ? "an untimed barrier between calls" : "back to back");
  if (pattern->between == BETWEEN_WORK) printf(", work %g us", options->probe_work);
  if (probe->shows & SHOWS_GUPS) printf(", table %" PRId64 " MiB a rank", options->probe_table);
  printf("; clock tick %.3g us, overhead %.3g us\n", 1e6 * result->clock.tick,
         1e6 * result->clock.overhead);
}

// Prints the title if there is one, else the value.
static void print_cell(const char *title, bool heading, int decimals, double value) {
  if (heading || !isfinite(value))
    printf(" %12s", heading ? title : "-");
  else
    printf(" %12.*f", decimals, value);
}

static void print_row(const ProbeRow *row, bool heading, bool has_rate) {
  const unsigned shows = row->probe->shows;
  if (heading)
    printf("# S [bytes]");
  else
    printf("%11" PRId64, row->bytes);
  print_cell("t [us]", heading, 3, row->time);
  if (shows & SHOWS_RANKS) {
    print_cell("min [us]", heading, 3, row->rank_min);
    print_cell("mean [us]", heading, 3, row->rank_mean);
    print_cell("max [us]", heading, 3, row->rank_max);
  }
  if (has_rate) print_cell("10^6 bytes/s", heading, 2, row->mb_per_s);
  if (shows & SHOWS_MESSAGE_RATE) print_cell("messages/s", heading, 0, row->messages_per_s);
  if (row->pattern->streaming) print_cell("streaming/s", heading, 0, row->streaming_messages_per_s);
  if (shows & SHOWS_GUPS) print_cell("GUP/s", heading, 6, row->gups);
  if (heading)
    printf(" %10s %7s", "iterations", "spread");
  else
    printf(" %10" PRId64 " %6.1f%%", row->iterations, 100 * row->spread);
  if (row->pattern->variant) printf("  %s", heading ? "variant" : row->pattern->variant);
  putchar('\n');
}

static void print_halo_profile(const ProbeResult *result) {
  const HaloProfile *profile = &result->halo;
  putchar('\n');
  print_line("Problem:", "%" PRId64 " rows, %" PRId64 " nonzeros, %s tier", profile->rows,
             profile->nonzeros, tier_names[result->options->tier]);
  if (profile->size_count)
    print_line("Halo:",
               "%" PRId64 " messages of %" PRId64 " to %" PRId64
               " bytes a product, at most %" PRId64 " neighbours a rank",
               profile->messages, profile->sizes[0].bytes,
               profile->sizes[profile->size_count - 1].bytes, profile->max_rank_neighbours);
  const struct {
    const char *name;
    double time;
  } parts[] = {
      {"memory (kernels)", profile->memory},
      {"halo", profile->halo},
      {"reductions", profile->reductions},
      {profile->waiting < 0 ? "overlap and noise" : "waiting and noise", profile->waiting}};
  print_line(result->options->matmult ? "Product:" : "Iteration:",
             "%.3f us, of which the largest part goes to %s", profile->iteration, profile->bound);
  for (int i = 0; i < COUNT_OF(parts); i++)
    printf("  %-18s %12.3f us %6.1f%%\n", parts[i].name, parts[i].time,
           100 * parts[i].time / profile->iteration);
}

void print_probe_tables(const ProbeResult *result, const Probe *probe) {
  bool has_rate = false;
  for (int i = 0; i < result->row_count; i++) {
    const ProbeRow *row = &result->rows[i];
    if (row->probe != probe) continue;
    if (i == 0 || row[-1].probe != probe || !same_route(row[-1].route, row->route)) {
      has_rate = row->pattern->messages > 0 || !isnan(row->mb_per_s);
      printf("\n# Probe %s, buffers %s", probe->name, route_buffers(row->route));
      if (route_uses_device(row->route)) printf(", %s", transport_names[row->route.transport]);
      putchar('\n');
      print_comment(probe->method);
      print_settings(result, probe);
      print_row(row, true, has_rate);
    }
    print_row(row, false, has_rate);
  }
  if (probe == halo_probes && result->halo.measured) print_halo_profile(result);
  streams_flush();
}

void print_findings(const Findings *findings) {
  putchar('\n');
  for (int i = 0; i < findings->count; i++)
    print_line("Finding:", "%s", printable(findings->list[i].text));
  print_line("Findings:", "%d", findings->count);
}
