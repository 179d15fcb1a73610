// Keeps the folder of partial results, from which a run that never ended can still be judged.
#include "report/partial_results.h"

#include "base/background_write.h"
#include "base/countdown.h"
#include "base/interrupt.h"
#include "base/notes.h"
#include "base/stall.h"
#include "diagnose/diagnose.h"
#include "machine/launcher.h"
#include "report/earlier_result.h"
#include "report/result_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// If a file takes this long to open or write, by a clock of whole seconds, other ranks may be
// killed before their lines are written.
enum { SLOW_DISK_SECONDS = 2 };

static char folder[OPTION_TEXT_BYTES + 32]; // its path, or empty
static int first_rank_of_node;

static char result_path[PATH_MAX]; // on rank 0
static mode_t result_permissions, copy_permissions;
static BackgroundWrite result_write, copy_write;

// Tells this run's folder from those of other runs with the same -json. It is never 0.
static uint64_t new_folder_id(void) {
  const uint64_t time_and_process = ((uint64_t)time(NULL) << 24) ^ (uint64_t)getpid();
  return mix64(time_and_process) | 1;
}

// Collective over the job. A node that writes to a disk of its own would seem to have fallen
// silent. The test has a folder of its own, since a run that ends early must leave none behind.
static bool all_nodes_see_folder(const Machine *machine) {
  const Group *job = comm_job();
  char trial[sizeof folder + 8];
  snprintf(trial, sizeof trial, "%s-test", folder);

  const bool made = job->rank == 0 && mkdir(trial, 0777) == 0;
  if (!comm_any(job, made)) return false;

  const bool is_missed = comm_node()->rank == 0 && access(trial, W_OK) != 0;
  const int first_to_miss = comm_first(job, is_missed);
  if (made) rmdir(trial);
  if (first_to_miss == job->size) return true;

  if (job->rank == 0)
    note_add("the folder of -json is not shared with %s, so a node that hangs or dies cannot be "
             "named; write the result where all nodes see it",
             machine->placements[first_to_miss].host);
  return false;
}

void partial_results_prepare(const Options *options, const Machine *machine) {
  first_rank_of_node = machine->own.node;
  copy_permissions = output_new_permissions();

  uint64_t id = 0;
  const bool has_file = comm_job()->rank == 0 && options->json[0];
  if (has_file && !output_is_special(options->json) && output_resolve(options->json, result_path)) {
    result_permissions = earlier_permissions(copy_permissions);
    id = new_folder_id();
  }

  id = launcher_value_of_first(comm_job(), id);
  if (id == 0) return;

  snprintf(folder, sizeof folder, "%s.parts-%08x", options->json, (unsigned)id);
  if (machine->nodes > 1 && !all_nodes_see_folder(machine)) folder[0] = '\0';
}

void partial_results_make_folder(void) {
  if (!folder[0]) return;

  stall_extend_limit(INFINITY); // waiting for a disk is no stall
  const bool made = comm_job()->rank == 0 && mkdir(folder, 0777) == 0;
  if (!comm_any(comm_job(), made)) folder[0] = '\0';
  stall_extend_limit(0);
}

const char *partial_results_folder(void) { return folder[0] ? basename(folder) : NULL; }

static const char *path_of(const char *kind, int rank) {
  static char path[sizeof folder + 32];
  snprintf(path, sizeof path, "%s/%s-%d", folder, kind, rank);
  return path;
}

void partial_results_write_result(const Result *unfinished) {
  if (!background_write_begin(&result_write)) return;

  write_benchmark_json(result_write.stream, unfinished, partial_results_folder());
  background_write_start(&result_write, result_path, result_permissions);
}

void partial_results_write_copy(const Result *result) {
  if (!background_write_begin(&copy_write)) return;

  const Copy copy = copy_of(result);
  Json json = {.stream = copy_write.stream};
  json_object(&json, NULL);
  write_copy(&json, &copy);
  json_bool(&json, "finished", result->samples.finished);
  write_suspects(&json, &result->suspects);
  json_close(&json);

  background_write_start(&copy_write, path_of("copy", comm_job()->rank), copy_permissions);
}

void partial_results_finish_writing(void) {
  countdown_wait_for_disk(true);
  background_write_finish(&result_write);
  background_write_finish(&copy_write);
  countdown_wait_for_disk(false);
}

static const char *cause_of_end(bool stalled) {
  if (stalled) return "stall";
  if (interrupt_thawed()) return "thaw";
  return "signal";
}

static bool disk_is_slow(double seconds_to_open) {
  const double seconds_to_write =
      fmax(background_write_seconds(&result_write), background_write_seconds(&copy_write));
  return fmax(seconds_to_open, seconds_to_write) >= SLOW_DISK_SECONDS;
}

// A node's ranks share a file, since the appends of one node do not mix, even on NFS.
void partial_results_write_end(Stage stage, bool stalled) {
  static const char *const stages[] = {
      [STAGE_SET_UP] = "set-up", [STAGE_SAMPLING] = "sampling", [STAGE_FINISHED] = "finished"};
  const int rank = comm_job()->rank;
  const char *cause = cause_of_end(stalled);
  const char *awaited = watch_waiting_for();
  if (!awaited) awaited = "nothing";

  countdown_wait_for_disk(true);
  const time_t began = time(NULL);
  mkdir(folder, 0777); // during the set-up and the probes there is none yet
  const int file = open(path_of("ends", first_rank_of_node), O_WRONLY | O_CREAT | O_APPEND, 0666);

  if (file >= 0) {
    // One write carries both lines, so that the second is never seen without the first.
    const char *caution = disk_is_slow(difftime(time(NULL), began)) ? "slow disk\n" : "";
    dprintf(file, "%s%d %s %s %s\n", caution, rank, cause, stages[stage], awaited);
    close(file);
  }
  countdown_wait_for_disk(false);
}

void partial_results_remove(void) {
  if (!folder[0]) return;

  // If the whole result could not be written, the partial ones are all that there is.
  if (comm_any(comm_job(), error_status() == STATUS_REFUSED)) return;

  if (comm_team()->rank == 0) unlink(path_of("copy", comm_job()->rank));
  comm_barrier(comm_job());
  if (comm_job()->rank == 0) rmdir(folder);
}
