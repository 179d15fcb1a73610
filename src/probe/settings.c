// The lists in the probe options, read and checked.
#include "base/error.h"
#include "base/text.h"
#include "probe/state.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// A box in a 27-point grid has this many neighbours.
enum { DEFAULT_PEERS = 26 };
enum { MAX_MESSAGE_BYTES = 1 << 30 };

static const Probe *const families[] = {point_to_point_probes, collective_probes, gups_probes,
                                        links_probes, halo_probes};

typedef bool ItemReader(ProbeRun *run, const char *item);

static bool read_list(ProbeRun *run, const char *name, const char *list, ItemReader *read_item) {
  char copy[OPTION_TEXT_BYTES], *rest = NULL;
  snprintf(copy, sizeof copy, "%s", list);
  int items = 0;
  for (char *item = strtok_r(copy, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
    while (isspace((unsigned char)*item)) item++;
    for (char *end = item + strlen(item); end > item && isspace((unsigned char)end[-1]);)
      *--end = '\0';
    if (!*item) continue;
    if (!read_item(run, item)) return false;
    items++;
  }
  return items > 0 || error_raise(STATUS_BAD_INPUT, "-%s '%s' lists nothing", name, list);
}

static bool read_probe(ProbeRun *run, const char *name) {
  char known[512] = "";
  bool found = false;
  for (int family = 0; family < COUNT_OF(families); family++)
    for (const Probe *probe = families[family]; probe->name; probe++) {
      APPEND(known, "%s, ", probe->name);
      if (strcasecmp(name, probe->name) != 0 && strcasecmp(name, "all") != 0) continue;
      found = true;
      int at = 0;
      while (at < run->probe_count && run->probes[at] != probe) at++;
      if (at == run->probe_count) run->probes[run->probe_count++] = probe;
    }
  return found || error_raise(STATUS_BAD_INPUT,
                              "-probe '%s' is not available; the choices are %sall", name, known);
}

// Reads one size and moves past it. Returns -1 for anything else.
static double read_bytes(const char **text) {
  static const struct {
    const char *name;
    double bytes;
  } units[] = {{"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"K", 0x1p10},
               {"M", 0x1p20},   {"G", 0x1p30},   {"B", 1},        {"", 1}};
  const char *at = *text + strspn(*text, " ");
  const size_t digits = strspn(at, "0123456789");
  // A leading zero is most likely the rest of "1,024".
  if (digits == 0 || (digits > 1 && *at == '0')) return -1;
  const double number = (double)strtoull(at, NULL, 10);
  at += digits + strspn(at + digits, " ");
  int unit = 0;
  while (strncasecmp(at, units[unit].name, strlen(units[unit].name)) != 0) unit++;
  at += strlen(units[unit].name);
  *text = at + strspn(at, " ");
  return number * units[unit].bytes;
}

static bool add_size(SizeList *sizes, int bytes) {
  int at = 0;
  while (at < sizes->count && sizes->bytes[at] < bytes) at++;
  if (at < sizes->count && sizes->bytes[at] == bytes) return true;
  if (sizes->count == MAX_SIZES)
    return error_raise(STATUS_BAD_INPUT, "-probe_sizes may give at most %d sizes", MAX_SIZES);
  memmove(&sizes->bytes[at + 1], &sizes->bytes[at], sizeof(int) * (size_t)(sizes->count++ - at));
  sizes->bytes[at] = bytes;
  return true;
}

static bool read_sizes(ProbeRun *run, const char *item) {
  const char *at = item;
  const double first = read_bytes(&at);
  double last = first;
  if (*at == ':') {
    at++;
    last = read_bytes(&at);
  }
  if (first < 0 || last < 0 || *at)
    return error_raise(
        STATUS_BAD_INPUT,
        "-probe_sizes cannot read '%s': give whole bytes without separators, or K, M "
        "or G for powers of 1024 (KB and MB are ambiguous), as in 8,1K:4M",
        item);
  if (first > last)
    return error_raise(STATUS_BAD_INPUT, "-probe_sizes '%s' runs backwards; give MIN:MAX", item);
  if (last > MAX_MESSAGE_BYTES)
    return error_raise(STATUS_BAD_INPUT, "-probe_sizes '%s' is above the limit of 1G", item);
  for (int64_t bytes = (int64_t)first; bytes <= (int64_t)last; bytes = max64(2 * bytes, 1))
    if (!add_size(&run->sizes, (int)bytes)) return false;
  return true;
}

static void add_route(ProbeRun *run, Route route) {
  for (int i = 0; i < run->route_count; i++)
    if (same_route(run->routes[i], route)) return;
  run->routes[run->route_count++] = route;
}

static bool read_buffers(ProbeRun *run, const char *item) {
  bool found = false;
  for (int sides = 0; sides < 4; sides++) {
    Route route = {sides / 2, sides % 2, TRANSPORT_STAGED};
    const char *spaced = route_buffers(route), joined[] = {spaced[0], spaced[2], '\0'};
    if (strcasecmp(item, spaced) != 0 && strcasecmp(item, joined) != 0 &&
        strcasecmp(item, "all") != 0)
      continue;
    found = true;
    // Staging is the yardstick for GPU-aware MPI, so it is always measured.
    add_route(run, route);
    route.transport = TRANSPORT_GPU_MPI;
    if (route_uses_device(route) && run->options->transport == TRANSPORT_GPU_MPI)
      add_route(run, route);
  }
  return found ||
         error_raise(STATUS_BAD_INPUT,
                     "-probe_buffers '%s' is not available; the choices are HH, HD, DH, DD, all",
                     item);
}

static bool job_suffices(const ProbeRun *run, bool has_device) {
  const Options *options = run->options;
  const int ranks = run->plan.ranks;
  for (int i = 0; i < run->probe_count; i++)
    if (ranks < 2 && !run->probes[i]->runs_alone)
      return error_raise(STATUS_BAD_INPUT,
                         "-probe %s needs at least 2 ranks, and this job has 1; start it with "
                         "mpirun -n 2 or srun -n 2",
                         run->probes[i]->name);
  if (options->probe_peers >= ranks)
    return error_raise(STATUS_BAD_INPUT,
                       "-probe_peers %d needs at least %d ranks, and this job has %d",
                       (int)options->probe_peers, (int)options->probe_peers + 1, ranks);
  for (int i = 0; i < run->route_count; i++)
    if (route_uses_device(run->routes[i]) && !has_device)
      return error_raise(STATUS_BAD_INPUT,
                         "-probe_buffers %s needs a device, and -backend %s has none; use a GPU "
                         "back end such as -backend cuda, or -probe_buffers HH",
                         options->probe_buffers, backend_names[options->backend]);
  return true;
}

bool probe_settings_read(ProbeRun *run) {
  const Options *options = run->options;
  const bool has_device = run->result.machine->backend->on_device;
  Plan *plan = &run->plan;
  plan->probes.sizes = options->given.probe_sizes ? options->probe_sizes : "1:4M";
  plan->probes.buffers = options->given.probe_buffers ? options->probe_buffers
                         : has_device                 ? "HH,DD"
                                                      : "HH";
  plan->probes.peers =
      options->given.probe_peers ? options->probe_peers : min64(plan->ranks - 1, DEFAULT_PEERS);
  return read_list(run, "probe", options->probe, read_probe) &&
         read_list(run, "probe_sizes", plan->probes.sizes, read_sizes) &&
         read_list(run, "probe_buffers", plan->probes.buffers, read_buffers) &&
         job_suffices(run, has_device);
}
