// Reads the lists in the probe options, and checks that the job can do what they ask.
#include "base/error.h"
#include "base/text.h"
#include "probe/size_list.h"
#include "probe/state.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

// A box in a 27-point grid has this many neighbours.
enum { DEFAULT_PEERS = 26 };

static const Probe *const FAMILIES[] = {point_to_point_probes, collective_probes, gups_probes,
                                        links_probes, halo_probes};

static char *trim(char *text) {
  while (isspace((unsigned char)*text)) text++;

  size_t length = strlen(text);
  while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
  text[length] = '\0';
  return text;
}

// Raises an error and returns false if the item is bad.
typedef bool ItemReader(ProbeRun *run, const char *item);

static bool read_list(ProbeRun *run, const char *option, const char *list, ItemReader *read_item) {
  char copy[OPTION_TEXT_BYTES];
  snprintf(copy, sizeof copy, "%s", list);

  int items = 0;
  char *rest = copy;
  while (rest) {
    const char *item = trim(strsep(&rest, ","));
    if (*item == '\0') continue;

    if (!read_item(run, item)) return false;
    items++;
  }

  if (items == 0) return error_raise(STATUS_BAD_INPUT, "-%s '%s' lists nothing", option, list);
  return true;
}

static bool selects(const char *item, const char *name) {
  return strcasecmp(item, name) == 0 || strcasecmp(item, "all") == 0;
}

static void add_probe(ProbeRun *run, const Probe *probe) {
  for (int i = 0; i < run->probe_count; i++)
    if (run->probes[i] == probe) return;

  run->probes[run->probe_count] = probe;
  run->probe_count++;
}

static bool read_probe(ProbeRun *run, const char *item) {
  char choices[512] = "";
  bool found = false;

  for (int family = 0; family < COUNT_OF(FAMILIES); family++) {
    for (const Probe *probe = FAMILIES[family]; probe->name; probe++) {
      APPEND(choices, "%s, ", probe->name);
      if (selects(item, probe->name)) {
        add_probe(run, probe);
        found = true;
      }
    }
  }

  if (found) return true;
  return error_raise(STATUS_BAD_INPUT, "-probe '%s' is not available; the choices are %sall", item,
                     choices);
}

static bool read_sizes(ProbeRun *run, const char *item) {
  return size_list_read_item(&run->sizes, item);
}

static void add_route(ProbeRun *run, Route route) {
  for (int i = 0; i < run->route_count; i++)
    if (same_route(run->routes[i], route)) return;

  run->routes[run->route_count] = route;
  run->route_count++;
}

// Staging is the yardstick for GPU-aware MPI, so it is always measured.
static void add_transports(ProbeRun *run, Route route) {
  route.transport = TRANSPORT_STAGED;
  add_route(run, route);

  if (route_uses_device(route) && run->options->transport == TRANSPORT_GPU_MPI) {
    route.transport = TRANSPORT_GPU_MPI;
    add_route(run, route);
  }
}

static bool read_buffers(ProbeRun *run, const char *item) {
  static const struct {
    const char *name;
    Route route;
  } choices[] = {
      {"HH", {.send_on_device = false, .receive_on_device = false}},
      {"HD", {.send_on_device = false, .receive_on_device = true}},
      {"DH", {.send_on_device = true, .receive_on_device = false}},
      {"DD", {.send_on_device = true, .receive_on_device = true}},
  };

  bool found = false;
  for (int i = 0; i < COUNT_OF(choices); i++) {
    const char *as_printed = route_buffers(choices[i].route);
    if (selects(item, choices[i].name) || selects(item, as_printed)) {
      add_transports(run, choices[i].route);
      found = true;
    }
  }

  if (found) return true;
  return error_raise(STATUS_BAD_INPUT,
                     "-probe_buffers '%s' is not available; the choices are HH, HD, DH, DD, all",
                     item);
}

static bool job_suffices(const ProbeRun *run) {
  const Options *options = run->options;
  const int ranks = run->plan.ranks;

  for (int i = 0; i < run->probe_count; i++)
    if (ranks < 2 && !run->probes[i]->runs_alone)
      return error_raise(STATUS_BAD_INPUT,
                         "-probe %s needs at least 2 ranks, and this job has 1; start it with "
                         "mpirun -n 2 or srun -n 2",
                         run->probes[i]->name);

  const int peers = (int)options->probe_peers;
  if (peers >= ranks)
    return error_raise(STATUS_BAD_INPUT,
                       "-probe_peers %d needs at least %d ranks, and this job has %d", peers,
                       peers + 1, ranks);

  const bool has_device = run->result.machine->backend->on_device;
  for (int i = 0; i < run->route_count; i++)
    if (route_uses_device(run->routes[i]) && !has_device)
      return error_raise(STATUS_BAD_INPUT,
                         "-probe_buffers %s needs a device, and -backend %s has none; use a GPU "
                         "back end such as -backend cuda, or -probe_buffers HH",
                         options->probe_buffers, backend_names[options->backend]);
  return true;
}

static ProbeSettings settle(const Options *options, const Backend *backend, int ranks) {
  ProbeSettings settings = {
      .sizes = "1:4M",
      .buffers = backend->on_device ? "HH,DD" : "HH",
      .peers = min64(ranks - 1, DEFAULT_PEERS),
  };

  if (options->given.probe_sizes) settings.sizes = options->probe_sizes;
  if (options->given.probe_buffers) settings.buffers = options->probe_buffers;
  if (options->given.probe_peers) settings.peers = options->probe_peers;
  return settings;
}

bool probe_settings_read(ProbeRun *run) {
  ProbeResult *result = &run->result;
  result->settings = settle(run->options, result->machine->backend, run->plan.ranks);

  if (!read_list(run, "probe", run->options->probe, read_probe)) return false;
  if (!read_list(run, "probe_sizes", result->settings.sizes, read_sizes)) return false;
  if (!read_list(run, "probe_buffers", result->settings.buffers, read_buffers)) return false;
  return job_suffices(run);
}
