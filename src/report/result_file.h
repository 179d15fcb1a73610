// The JSON result, which docs/output.md describes. Call these on one rank.
#pragma once

#include "base/output_file.h"
#include "bench/result.h"
#include "matrix/dry_run.h"
#include "probe/findings.h"

// The whole file, in each mode. These do nothing without -json, and raise STATUS_REFUSED if the
// file cannot be written. `partial_folder` is that of partial_results.h, or NULL.
void write_benchmark_file(const Result *result, const char *partial_folder);
void write_plan_file(const Plan *plan, const DryRun *dry);
void write_probe_file(const ProbeResult *result, const Findings *findings,
                      const char *partial_folder);
// What the first would put in the file.
void write_benchmark_json(FILE *stream, const Result *result, const char *partial_folder);

// The rest is for the writers of those three.

typedef struct {
  OutputFile file;
  Json json;
  bool is_dry_run;
} ResultFile;

// What was asked, with what the plan decided. It is the result's `config`.
Options options_in_force(const Plan *plan);

// Returns false if there is no file to write.
bool result_file_open(ResultFile *out, const Options *options);
void result_file_close(ResultFile *out, bool valid);

// The keys that all modes share, before and after a mode's own.
void write_opening(Json *json, const char *mode, const Options *in_force, const Machine *machine);
void write_closing(Json *json, bool complete, const Verdict *verdict);

// Each of these adds keys to the object that is open.
void write_provenance(Json *json, const Machine *machine);
void write_problem(Json *json, int64_t rows, int64_t nonzeros);
void write_balance(Json *json, const Balance *balance);
void write_halo_counts(Json *json, int64_t messages, int64_t bytes, int64_t neighbours);
void write_cpu_time(Json *json, CpuTime time);
void write_events(Json *json, const Result *result);
void write_roofline(Json *json, const Result *result);

// So do these, of diagnosis_keys.c.
void write_suspects(Json *json, const Suspects *suspects);
void write_unjudged(Json *json, const UnjudgedList *all);
void write_timeline(Json *json, const Timeline *timeline);
void write_overlap(Json *json, const OverlapTimes *times);
void write_copy(Json *json, const Copy *copy);
void write_copies(Json *json, const Diagnosis *diagnosis);
