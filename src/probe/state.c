// Fits the sizes that were asked for to a pattern, and a probe's buffers to the machine.
#include "probe/state.h"

SizeList probes_sizes(const ProbeRun *run, const Pattern *pattern, int least, int64_t limit) {
  if (pattern->sizes == SIZE_ZERO) return one_size(0);
  if (pattern->sizes == SIZE_ONE_DOUBLE) return one_size(sizeof(double));

  const int64_t element = pattern->sizes == SIZES_DOUBLES ? sizeof(double) : 1;
  const bool are_defaults = !run->options->given.probe_sizes;

  SizeList sizes = {0};
  for (int i = 0; i < run->sizes.count; i++) {
    const int64_t rounded = ceil_div(run->sizes.bytes[i], element) * element;
    const int bytes = (int)max64(rounded, least);

    if (sizes.count > 0) {
      if (are_defaults && bytes > limit) break;
      if (bytes == largest_size(&sizes)) continue; // rounding has made two sizes one
    }
    sizes.bytes[sizes.count] = bytes;
    sizes.count++;
  }
  return sizes;
}

void probes_require_memory(const ProbeRun *run, Footprint needed, const char *what,
                           const char *remedy) {
  char who_needs[160];
  snprintf(who_needs, sizeof who_needs, "-probe %s", what);

  const MemoryRoom room = memory_room(run->result.machine, run->options);
  memory_admit(room, needed, who_needs, remedy);
}
