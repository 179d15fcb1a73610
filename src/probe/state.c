#include "probe/state.h"

SizeList probes_sizes(const ProbeRun *run, const Pattern *pattern, int least, int64_t limit) {
  if (pattern->sizes == SIZE_ZERO) return (SizeList){1, {0}};
  if (pattern->sizes == SIZE_ONE_DOUBLE) return (SizeList){1, {sizeof(double)}};
  const int64_t unit = pattern->sizes == SIZES_DOUBLES ? sizeof(double) : 1;
  SizeList sizes = {0};
  for (int i = 0; i < run->sizes.count; i++) {
    const int bytes = (int)max64(ceil_div(run->sizes.bytes[i], unit) * unit, least);
    if (i > 0 && !run->options->given.probe_sizes && bytes > limit) break;
    if (i == 0 || bytes > largest_size(&sizes)) sizes.bytes[sizes.count++] = bytes;
  }
  return sizes;
}

void probes_require_memory(const ProbeRun *run, Footprint needed, const char *what,
                           const char *remedy) {
  char needs[160];
  snprintf(needs, sizeof needs, "-probe %s", what);
  memory_admit(memory_room(run->result.machine, run->result.options), needed, needs, remedy);
}
