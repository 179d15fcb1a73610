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

static char folder[OPTION_TEXT_BYTES + 32];
static int first_rank_of_node;

bool partial_results_prepare(const Options *options) {
  const Group *job = comm_job();
  const bool wanted = job->rank == 0 && options->json[0] && !output_is_special(options->json);
  const uint64_t unique = mix64((uint64_t)time(NULL) << 24 ^ (uint64_t)getpid()) | 1;
  const uint64_t tag = launcher_value_of_first(job, wanted ? unique : 0);
  first_rank_of_node = (int)launcher_value_of_first(comm_node(), (uint64_t)job->rank);
  if (tag) snprintf(folder, sizeof folder, "%s.parts-%08x", options->json, (unsigned)tag);
  return tag;
}

const char *partial_results_folder(void) { return folder[0] ? basename(folder) : NULL; }

static const char *path_of(const char *kind, int rank) {
  static char path[sizeof folder + 32];
  snprintf(path, sizeof path, "%s/%s-%d", folder, kind, rank);
  return path;
}

void partial_results_write_copy(const Result *result) {
  OutputFile file;
  mkdir(folder, 0777);
  if (!output_file_open(&file, path_of("copy", comm_job()->rank))) return;
  const Copy copy = copy_of(result);
  Json json = {.stream = file.stream};
  json_object(&json, NULL);
  write_copy(&copy, &json);
  json_bool(&json, "finished", result->samples.finished);
  write_suspects(&result->suspects, &json);
  json_close(&json);
  output_file_commit(&file);
}

// One node's appends do not mix, even on NFS.
void partial_results_write_end(const Result *result, bool stalled) {
  mkdir(folder, 0777);
  const int file = open(path_of("ends", first_rank_of_node), O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (file < 0) return;
  const char *awaited = watch_waiting_for();
  dprintf(file, "%d %s %s %s\n", comm_job()->rank,
          stalled              ? "stall"
          : interrupt_thawed() ? "thaw"
                               : "signal",
          result->samples.finished ? "finished" : "sampling", awaited ? awaited : "nothing");
  close(file);
}

void partial_results_remove(void) {
  if (!folder[0] || comm_max(comm_job(), error_status() == STATUS_REFUSED) > 0) return;
  if (comm_team()->rank == 0) unlink(path_of("copy", comm_job()->rank));
  comm_barrier(comm_job());
  if (comm_node()->rank == 0) rmdir(folder);
}
