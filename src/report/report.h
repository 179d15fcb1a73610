// A finished or interrupted run, to every place the options name. Call these on one rank.
#pragma once

#include "bench/result.h"
#include "probe/result.h"

// Raises an error now, before any work, if a file could not or must not be written later.
void report_check_destinations(const Options *options);
// Collective over the job, as work begins. Sets an earlier result aside, which would otherwise pass
// for this run's if that were killed before it wrote its own.
void report_make_way(const Options *options);
void report_result(const Result *result);
bool report_interrupted(void *result);
// Raises the error of a run that failed, or prints it if the run was interrupted.
void report_failure(const Verdict *verdict, bool complete);
// On every rank, between samples: see parts.h.
void report_so_far(const Result *current);

void print_probe_heading(const ProbeResult *result);
void print_probe_tables(const ProbeResult *result, const Probe *probe);
// The findings, the verdict and the result file.
void report_probes(const ProbeResult *result);
bool report_probes_interrupted(void *result);
