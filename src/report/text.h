// The report on standard output. docs/output.md lists its lines. Call these on one rank.
#pragma once

#include "bench/result.h"
#include "matrix/dry_run.h"
#include "probe/findings.h"

#include <stdio.h>

// What is to be run: configuration_text.c.
void print_version(void);
void print_plan(const Plan *plan, const DryRun *dry);
void print_configuration(const Result *result);

// What was measured: figures_text.c, roofline.c and event_table.c.
void print_figures(const Result *result);
void print_roofline(const Result *result);
void print_event_table(const Result *result, FILE *stream);

// What was made of it: diagnosis_text.c.
void print_overlap(const OverlapTimes *times);
void print_copies(const Result *result);

// The probes: probe_text.c.
void print_probe_heading(const ProbeResult *result);
void print_probe_tables(const ProbeResult *result, const Probe *probe);
void print_findings(const Findings *findings);

// What comes before the verdict: unused options, warnings, those not judged and the suspects.
void print_accusations(const Options *options, const Machine *machine, const Suspects *suspects,
                       const UnjudgedList *unjudged);
// Under -per_node, how many copies are fit.
void print_nodes(const Result *result);
