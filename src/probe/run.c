#include "probe/run.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/progress.h"

static void add_notes(const ProbeRun *run) {
  const Options *options = run->options;
  bool pairs = false, sweeps = false;
  for (int i = 0; i < run->probe_count; i++) {
    pairs |= pattern_is_paired(run->probes[i]->patterns);
    sweeps |= !run->probes[i]->drive;
  }
  if (pairs && run->result.ranks % 2)
    note_add("rank %d has no partner, and sits out the probes that pair ranks",
             run->result.ranks - 1);
  if (sweeps && options->transport == TRANSPORT_NCCL)
    note_add("only the halo probe uses NCCL; the others measure MPI, with device buffers staged");
  if (options->log_view.on) note_add("-log_view has no effect with -probe");
  if (sweeps && options->min_time > 0)
    note_add("-min_time does not lengthen the probes; -probe_time and -repeat do");
}

void probes_prepare(ProbeRun *run, const Options *options, const Machine *machine) {
  *run = (ProbeRun){{options, machine, &run->plan, .ranks = comm_job()->size},
                    .options = options,
                    .plan = plan_create(options, machine)};
  probe_settings_read(run);
  comm_exit_on_error();
  for (int i = 0; i < run->probe_count; i++) {
    const Probe *probe = run->probes[i];
    (probe->admit ? probe->admit : sweep_admit)(run, probe);
    comm_exit_on_error();
  }
  add_notes(run);
  run->result.clock = clock_examine();
  run->started = cpu_time_now();
}

static void note_noise(const ProbeResult *result) {
  int noisy = 0;
  for (int i = 0; i < result->row_count; i++) noisy += result->rows[i].spread > 0.5;
  if (4 * noisy > result->row_count)
    note_add("the samples of %d of the %d rows spread over more than 50%%, so figures and findings "
             "may be noise; check for other work on these cores, or raise -probe_time",
             noisy, result->row_count);
}

static void set_running(ProbeRun *run, const Probe *probe) {
  interrupt_lock();
  run->result.running = probe;
  interrupt_unlock();
}

const Probe *probes_run_next(ProbeRun *run) {
  Verdict *verdict = &run->result.verdict;
  if (verdict->failure[0] || run->probes_done == run->probe_count) {
    note_noise(&run->result);
    run->result.cpu_time =
        cpu_time_judge(cpu_time_since(run->started, 1), run->result.machine, run->options, false);
    run->result.complete = true;
    return NULL;
  }
  const Probe *probe = run->probes[run->probes_done++];
  progress_phase("probe %s, %d of %d", probe->name, run->probes_done, run->probe_count);
  set_running(run, probe);
  (probe->drive ? probe->drive : sweep_drive)(run, probe);
  set_running(run, NULL);
  progress_clear();
  if (verdict->failure[0]) {
    const Verdict cause = *verdict;
    *verdict = (Verdict){0};
    verdict_fail(verdict, "%s: %s", probe->name, cause.failure);
  }
  return probe;
}

void probes_destroy(ProbeRun *run) {
  probe_rows_drop_from(&run->result, 0);
  RELEASE(run->result.rows, run->result.halo.sizes, run->result.suspects.list);
}
