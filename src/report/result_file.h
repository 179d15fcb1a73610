// The JSON result, which docs/output.md describes. Call these on one rank. They do nothing
// without -json, and raise STATUS_REFUSED if the file cannot be written.
#pragma once

#include "base/output_file.h"
#include "bench/result.h"
#include "matrix/dry_run.h"
#include "probe/findings.h"

typedef struct {
  OutputFile file;
  Json json;
  bool measures; // a dry run does not
} ResultFile;

// Writes what all modes share. Returns false if there is nothing to add to.
bool result_file_begin(ResultFile *out, const char *mode, const Plan *plan);
void result_file_end(ResultFile *out, bool complete, const Verdict *verdict);

void write_problem(Json *json, int64_t rows, int64_t nonzeros);
void write_cpu_time(Json *json, CpuTime time);
void write_suspects(const Suspects *suspects, Json *json);
void write_events(const Result *result, Json *json);
void write_roofline(const Result *result, Json *json);
void write_provenance(const Machine *machine, Json *json);
// These two write into the open object.
void write_copy(const Copy *copy, Json *json);
void write_halo(Json *json, int64_t messages, int64_t bytes, int64_t neighbours);

void write_probe_file(const ProbeResult *result, const Findings *findings);
void write_plan_file(const Plan *plan, const DryRun *dry);
// `parts` is the folder of parts.h, or NULL.
void write_result_file(const Result *result, const char *parts);
