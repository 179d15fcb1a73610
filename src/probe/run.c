// Admits all the probes that were asked for, and then runs them one after another.
#include "probe/run.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/progress.h"

static void admit(ProbeRun *run, const Probe *probe) {
  if (probe->admit)
    probe->admit(run, probe);
  else
    sweep_admit(run, probe);
}

static void drive(ProbeRun *run, const Probe *probe) {
  if (probe->drive)
    probe->drive(run, probe);
  else
    sweep_drive(run, probe);
}

// Warns of a rank, or an option, that the probes will not use.
static void note_what_is_unused(const ProbeRun *run) {
  const Options *options = run->options;
  const int ranks = run->result.ranks;

  bool any_pairs = false;
  bool any_sweeps = false;
  for (int i = 0; i < run->probe_count; i++) {
    if (pattern_is_paired(&run->probes[i]->patterns[0])) any_pairs = true;
    if (!run->probes[i]->drive) any_sweeps = true;
  }

  if (any_pairs && ranks % 2 == 1)
    note_add("rank %d has no partner, and sits out the probes that pair ranks", ranks - 1);
  if (any_sweeps && options->transport == TRANSPORT_NCCL)
    note_add("only the halo probe uses NCCL; the others measure MPI, with device buffers staged");
  if (options->log_view.on) note_add("-log_view has no effect with -probe");
  if (any_sweeps && options->min_time > 0)
    note_add("-min_time does not lengthen the probes; -probe_time and -repeat do");
}

void probes_prepare(ProbeRun *run, const Options *options, const Machine *machine) {
  *run = (ProbeRun){.options = options, .plan = plan_create(options, machine)};
  run->result = (ProbeResult){
      .options = options, .machine = machine, .plan = &run->plan, .ranks = comm_job()->size};

  probe_settings_read(run);
  comm_exit_on_error();

  for (int i = 0; i < run->probe_count; i++) {
    admit(run, run->probes[i]);
    comm_exit_on_error();
  }
  note_what_is_unused(run);

  run->result.clock = clock_examine();
  run->started = cpu_time_now();
}

// A few noisy rows are usual. Many show that something else is using the cores.
static void note_noise(const ProbeResult *result) {
  static const double NOISY_SPREAD = 0.5;
  static const double TOLERATED_SHARE_OF_ROWS = 0.25;

  int noisy = 0;
  for (int i = 0; i < result->row_count; i++)
    if (result->rows[i].spread > NOISY_SPREAD) noisy++;

  if (noisy > TOLERATED_SHARE_OF_ROWS * result->row_count)
    note_add("the samples of %d of the %d rows spread over more than %.0f%%, so figures and "
             "findings may be noise; check for other work on these cores, or raise -probe_time",
             noisy, result->row_count, 100 * NOISY_SPREAD);
}

static void conclude(ProbeRun *run) {
  ProbeResult *result = &run->result;
  note_noise(result);

  const CpuTime own = cpu_time_since(run->started, 1);
  result->cpu_time = cpu_time_judge(own, result->machine, run->options, false);
  result->complete = true;
}

static void set_running(ProbeRun *run, const Probe *probe) {
  interrupt_lock();
  run->result.running = probe;
  interrupt_unlock();
}

static void name_probe_in_failure(Verdict *verdict, const Probe *probe) {
  const Verdict cause = *verdict;
  *verdict = (Verdict){0};
  verdict_fail(verdict, "%s: %s", probe->name, cause.failure);
}

const Probe *probes_run_next(ProbeRun *run) {
  Verdict *verdict = &run->result.verdict;
  if (verdict_has_failed(verdict) || run->probes_done == run->probe_count) {
    conclude(run);
    return NULL;
  }

  const Probe *probe = run->probes[run->probes_done];
  progress_phase("probe %s, %d of %d", probe->name, run->probes_done + 1, run->probe_count);
  set_running(run, probe);
  drive(run, probe);
  set_running(run, NULL);
  progress_clear();
  run->probes_done++;

  if (verdict_has_failed(verdict)) name_probe_in_failure(verdict, probe);
  return probe;
}

void probes_destroy(ProbeRun *run) {
  probe_rows_drop_from(&run->result, 0);
  RELEASE(run->result.rows, run->result.halo.sizes, run->result.suspects.list);
  unjudged_destroy(&run->result.unjudged);
}
