// A run of probes, from the options to the verdict. All of it is collective over the job.
#pragma once

#include "probe/state.h"

// Exits, before anything is measured, if a probe cannot run on this job or in its memory.
void probes_prepare(ProbeRun *run, const Options *options, const Machine *machine);
// Returns the probe that it ran, or NULL when all have run or one has failed.
const Probe *probes_run_next(ProbeRun *run);
void probes_destroy(ProbeRun *run);
