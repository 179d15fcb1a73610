// halocg: options, then the problem, the run and the report.
#include "base/interrupt.h"
#include "base/notes.h"
#include "base/progress.h"
#include "base/streams.h"
#include "diagnose/diagnose.h"
#include "machine/admission.h"
#include "machine/instructions.h"
#include "machine/launcher.h"
#include "probe/run.h"
#include "report/build_info.h"
#include "report/partial_results.h"
#include "report/report.h"
#include "report/result_file.h"
#include "report/text.h"

#include <stdlib.h>

static bool is_reporter(void) { return comm_job()->rank == 0; }

// Whether this rank has anything to save, or to watch for.
static bool watches(const Options *options) {
  return is_reporter() || options->per_node || options->stall_time > 0;
}

static void note_petsc_options(void) {
  static const char *const names[] = {"PETSC_OPTIONS", "PETSC_OPTIONS_YAML"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    const char *value = getenv(names[i]);
    if (value && *value)
      note_add("%s is set, but halocg does not read it; give its options on the command line or "
               "in an -options_file",
               names[i]);
  }
}

static void parse_options(Options *options, int count, char **words) {
  if (!options_parse(options, count, words)) return;

  if (options->help)
    options_print_help(stdout);
  else if (options->version)
    print_version();
  else
    report_check_destinations(options);

  note_petsc_options();
  streams_check();
}

// Rank 0's options are the job's. Exits if they are bad, or ask only for text.
static void read_options(Options *options, int count, char **words) {
  launcher_check_command(build_info.source_hash, count, words);
  comm_exit_on_error();

  if (is_reporter()) parse_options(options, count, words);
  comm_exit_on_error();

  MPI_Bcast(options, sizeof *options, MPI_BYTE, 0, comm_job()->comm);
  if (options->help || options->version) comm_exit(STATUS_VALID);

  launcher_check_options_files(options, count, words);
  comm_exit_on_error();
}

static void dry_run(const Options *options, const Machine *machine) {
  const Plan plan = benchmark_plan(options, machine);
  const DryRun figures = dry_run_plan(&plan);

  if (is_reporter()) {
    print_plan(&plan, &figures);
    write_plan_file(&plan, &figures);
  }
}

static void run_benchmark(const Options *options, const Machine *machine) {
  static Benchmark benchmark; // too large for a stack
  Result *result = &benchmark.result;

  Plan plan = benchmark_plan(options, machine);
  *result = (Result){.options = options, .machine = machine, .plan = &plan};
  report_make_way(options);
  partial_results_prepare(options, machine);

  // Build the matrix and the solver. From here on a stall ends the job.
  interrupt_watch(watches(options) ? report_interrupted : NULL, result, options->stall_time);
  benchmark_set_up(&benchmark, options, machine, &plan);

  // From here on a signal, too, saves what has been measured.
  report_begin(result);
  interrupt_catch_signals();
  progress_clear();
  if (is_reporter()) print_configuration(result);

  // Time the solves, and look for what is slow or wrong.
  benchmark_sample(&benchmark, partial_results_folder() ? report_so_far : NULL);
  diagnose_samples(&benchmark);
  benchmark_conclude(&benchmark);
  diagnose_job(result);
  benchmark_complete(result);

  interrupt_disarm();
  partial_results_finish_writing();
  if (is_reporter()) report_result(result);
  partial_results_remove();
  benchmark_destroy(&benchmark);
}

static void run_probes(const Options *options, const Machine *machine) {
  static ProbeRun run;
  probes_prepare(&run, options, machine);
  report_make_way(options);
  partial_results_prepare(options, machine);

  interrupt_watch(watches(options) ? report_probes_interrupted : NULL, &run.result,
                  options->stall_time);
  interrupt_catch_signals();
  if (is_reporter()) print_probe_heading(&run.result);

  for (const Probe *probe = probes_run_next(&run); probe; probe = probes_run_next(&run))
    if (is_reporter()) print_probe_tables(&run.result, probe);

  interrupt_disarm();
  if (is_reporter()) report_probes(&run.result);
  probes_destroy(&run);
}

int main(int argc, char **argv) {
  static Options options;
  static Machine machine;
  streams_prepare();
  memory_prepare_for_ulimit();
  comm_start(&argc, &argv);
  instructions_guard(); // UCX, under MPI, has just taken the signal

  read_options(&options, argc - 1, argv + 1);
  machine_open(&machine, &options);
  if (is_reporter() && !options.dry_run) progress_open();

  if (options.dry_run)
    dry_run(&options, &machine);
  else if (options.probe[0])
    run_probes(&options, &machine);
  else
    run_benchmark(&options, &machine);

  machine_close(&machine, &options);
  streams_check();
  comm_exit_on_error();
  comm_exit(STATUS_VALID);
}
