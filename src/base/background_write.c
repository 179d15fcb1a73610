// The thread writes a hidden draft and renames it. It does not sync: what it writes is provisional.
#include "base/background_write.h"

#include "base/threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void write_and_rename(const BackgroundWrite *job) {
  const char *name = basename(job->path);
  char draft[PATH_MAX + 32];
  snprintf(draft, sizeof draft, "%.*s.halocg-XXXXXX", (int)(name - job->path), job->path);

  const int file = mkstemp(draft);
  if (file < 0) return;

  fchmod(file, job->permissions);
  const bool written = write(file, job->text, job->bytes) == (ssize_t)job->bytes;
  const bool closed = close(file) == 0;
  if (!written || !closed || rename(draft, job->path) != 0) unlink(draft);
}

static void *run_job(void *context) {
  BackgroundWrite *job = context;
  write_and_rename(job);
  job->ended = time(NULL);
  return NULL;
}

static void forget_text(BackgroundWrite *write) {
  free(write->text);
  write->text = NULL;
  write->started = false;
}

bool background_write_begin(BackgroundWrite *write) {
  if (write->started && pthread_tryjoin_np(write->thread, NULL) != 0) return false;
  forget_text(write);

  write->stream = open_memstream(&write->text, &write->bytes);
  return write->stream != NULL;
}

void background_write_start(BackgroundWrite *write, const char *path, mode_t permissions) {
  if (fclose(write->stream) != 0) return;
  snprintf(write->path, sizeof write->path, "%s", path);
  write->permissions = permissions;
  write->began = time(NULL);
  write->ended = 0;

  threads_unpin();
  write->started = pthread_create(&write->thread, NULL, run_job, write) == 0;
  threads_repin();
}

double background_write_seconds(const BackgroundWrite *write) {
  if (!write->started) return 0;

  const time_t ended = write->ended;
  return difftime(ended != 0 ? ended : time(NULL), write->began);
}

void background_write_finish(BackgroundWrite *write) {
  if (write->started) pthread_join(write->thread, NULL);
  forget_text(write);
}
