// Keeps the folder of partial results, from which a run that never ended can still be judged.
#include "report/partial_results.h"

#include "base/interrupt.h"
#include "base/watch.h"
#include "diagnose/diagnose.h"
#include "machine/launcher.h"
#include "report/result_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char folder[OPTION_TEXT_BYTES + 32]; // its path, or empty
static int first_rank_of_node;

// Tells this run's folder from those of other runs with the same -json. It is never 0.
static uint64_t new_folder_id(void) {
  const uint64_t time_and_process = ((uint64_t)time(NULL) << 24) ^ (uint64_t)getpid();
  return mix64(time_and_process) | 1;
}

bool partial_results_prepare(const Options *options) {
  const Group *job = comm_job();
  first_rank_of_node = (int)launcher_value_of_first(comm_node(), (uint64_t)job->rank);

  uint64_t id = 0;
  if (job->rank == 0 && options->json[0] && !output_is_special(options->json)) id = new_folder_id();
  id = launcher_value_of_first(job, id);
  if (id == 0) return false;

  snprintf(folder, sizeof folder, "%s.parts-%08x", options->json, (unsigned)id);
  return true;
}

const char *partial_results_folder(void) { return folder[0] ? basename(folder) : NULL; }

static const char *path_of(const char *kind, int rank) {
  static char path[sizeof folder + 32];
  snprintf(path, sizeof path, "%s/%s-%d", folder, kind, rank);
  return path;
}

void partial_results_write_copy(const Result *result) {
  mkdir(folder, 0777);
  OutputFile file;
  if (!output_file_open(&file, path_of("copy", comm_job()->rank))) return;

  const Copy copy = copy_of(result);
  Json json = {.stream = file.stream};
  json_object(&json, NULL);
  write_copy(&json, &copy);
  json_bool(&json, "finished", result->samples.finished);
  write_suspects(&json, &result->suspects);
  json_close(&json);

  output_file_commit(&file);
}

static const char *cause_of_end(bool stalled) {
  if (stalled) return "stall";
  if (interrupt_thawed()) return "thaw";
  return "signal";
}

// A node's ranks share a file, since the appends of one node do not mix, even on NFS.
void partial_results_write_end(const Result *result, bool stalled) {
  mkdir(folder, 0777);
  const int file = open(path_of("ends", first_rank_of_node), O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (file < 0) return;

  const char *stage = result->samples.finished ? "finished" : "sampling";
  const char *awaited = watch_waiting_for();
  if (!awaited) awaited = "nothing";

  dprintf(file, "%d %s %s %s\n", comm_job()->rank, cause_of_end(stalled), stage, awaited);
  close(file);
}

void partial_results_remove(void) {
  if (!folder[0]) return;

  // If the whole result could not be written, the partial ones are all that there is.
  const bool write_failed = comm_max(comm_job(), error_status() == STATUS_REFUSED) > 0;
  if (write_failed) return;

  if (comm_team()->rank == 0) unlink(path_of("copy", comm_job()->rank));
  comm_barrier(comm_job());
  if (comm_node()->rank == 0) rmdir(folder);
}
