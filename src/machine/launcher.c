// Checks that the launcher started one job of like ranks, and helps it to end one that stalls.
#include "machine/launcher.h"

#include "base/fingerprint.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Where launchers say how many ranks they started. An mpiexec may run inside a scheduler's step, so
// the first that is set counts. A batch script has none of them.
static const char *const RANK_COUNT_VARIABLES[] = {
    "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",      "MV2_COMM_WORLD_SIZE", "PALS_LOCAL_SIZE",
    "JSM_NAMESPACE_SIZE",   "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"};

static void check_rank_count(const char *variable, const char *count) {
  // The shell of srun --pty is one task of a step, and what is typed there runs once.
  if (strcmp(variable, "SLURM_STEP_NUM_TASKS") == 0 && getenv("SLURM_PTY_PORT")) return;

  if (strtol(count, NULL, 10) > 1)
    error_raise(STATUS_BAD_INPUT,
                "the launcher started %.20s ranks (%s), but MPI sees 1; use the launcher of the "
                "MPI that halocg was built with, or the matching srun --mpi=pmix or pmi2",
                count, variable);
}

void launcher_check(void) {
  // Ranks that have found each other had a launcher that suits them.
  if (comm_job()->size > 1) return;

  for (int i = 0; i < COUNT_OF(RANK_COUNT_VARIABLES); i++) {
    const char *count = getenv(RANK_COUNT_VARIABLES[i]);
    if (count) {
      check_rank_count(RANK_COUNT_VARIABLES[i], count);
      return;
    }
  }
}

static char slurm_step[64]; // as JOB.STEP

static void cancel_slurm_step(void) {
  execlp("scancel", "scancel", "--signal=KILL", slurm_step, (char *)NULL);
}

void launcher_prepare_for_stall(void) {
  const Group *job = comm_job();
  const char *task = getenv("SLURM_PROCID");
  const char *job_id = getenv("SLURM_JOB_ID");
  const char *step_id = getenv("SLURM_STEP_ID");
  const bool in_step = task && job_id && step_id;

  // The step is the job only if its tasks are the ranks. It could also be a user's shell.
  const double last_task = comm_max(job, in_step ? strtod(task, NULL) : 0);
  if (!in_step || job->size == 1 || last_task != job->size - 1) return;

  // Two ranks ask, since one may be the rank that has stopped. Thousands would swamp Slurm.
  if (job->rank != 0 && job->rank != job->size - 1) return;
  APPEND(slurm_step, "%s.%s", job_id, step_id);
  interrupt_after_stall(cancel_slurm_step);
}

uint64_t launcher_value_of_first(const Group *group, uint64_t own) {
  WAITING_FOR_RANKS(MPI_Bcast(&own, 1, MPI_UINT64_T, 0, group->comm));
  return own;
}

void launcher_check_command(const char *source_hash, int count, char *const words[]) {
  const Group *job = comm_job();
  const uint64_t sources = fingerprint_add_text(0, source_hash);
  if (sources != launcher_value_of_first(job, sources))
    error_raise(STATUS_BAD_INPUT,
                "rank %d runs a halocg built from other sources than rank 0's; start the same one "
                "everywhere",
                job->rank);

  uint64_t arguments = 0;
  char shown[256] = "";
  for (int i = 0; i < count; i++) {
    arguments = fingerprint_add_text(arguments, words[i]);
    APPEND(shown, "%s%s", i > 0 ? " " : "", words[i]);
  }
  if (arguments != launcher_value_of_first(job, arguments))
    error_raise(STATUS_BAD_INPUT,
                "rank %d was given other options ('%s') than rank 0; give every rank the same",
                job->rank, shown);
}

// One rank per node looks, and any that works in another folder. A file that only rank 0 can read,
// such as a pipe, is no disagreement.
void launcher_check_options_files(const Options *options, int count, char *const words[]) {
  if (!options->given.options_file || options->read_a_stream) return;

  struct stat folder = {0};
  stat(".", &folder);
  const bool works_elsewhere = folder.st_ino != launcher_value_of_first(comm_node(), folder.st_ino);
  const bool looks = comm_node()->rank == 0 || works_elsewhere;
  if (comm_job()->rank == 0 || !looks) return;

  // Only the texts matter here, and not whether they parse.
  Options *own = ALLOCATE(Options, 1);
  options_parse(own, count, words);
  error_clear();

  if (!own->read_a_stream && own->texts_read != options->texts_read)
    error_raise(STATUS_BAD_INPUT,
                "options file '%s', or one that it includes, is not the same on rank %d as on rank "
                "0; give every node and working directory the same",
                options->options_file, comm_job()->rank);
  memory_release(own);
}
