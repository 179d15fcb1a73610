#include "diagnose/probe/state.h"

void probes_require_memory(const ProbeRun *run, Footprint needed, const char *what,
                           const char *remedy) {
  char needs[160];
  snprintf(needs, sizeof needs, "-probe %s", what);
  memory_admit(memory_room(run->result.machine, run->result.options), needed, needs, remedy);
}
