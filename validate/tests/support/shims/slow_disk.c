// Makes the folder SLOW_FOLDER lie on a slow disk: each write, fsync and rename there takes
// SLOW_SECONDS. Each rename is also told on the standard error. The last word of rank
// SLOW_LAST_WORD_OF never reaches the disk.
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool is_in_folder(const char *path) {
  const char *folder = getenv("SLOW_FOLDER");
  return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static bool is_open_in_folder(int file) {
  char link[64];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && is_in_folder(path);
}

static void wait_for_disk(void) {
  const char *setting = getenv("SLOW_SECONDS");
  const double seconds = setting ? strtod(setting, NULL) : 0;

  struct timespec left = {.tv_sec = (time_t)seconds};
  left.tv_nsec = (long)(1e9 * (seconds - (double)left.tv_sec));
  while (nanosleep(&left, &left) != 0) continue; // a signal cuts a sleep short
}

ssize_t write(int file, const void *bytes, size_t count) {
  ssize_t (*next)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
  if (is_open_in_folder(file)) wait_for_disk();
  return next(file, bytes, count);
}

int fsync(int file) {
  int (*next)(int) = dlsym(RTLD_NEXT, "fsync");
  if (is_open_in_folder(file)) wait_for_disk();
  return next(file);
}

int rename(const char *from, const char *to) {
  int (*next)(const char *, const char *) = dlsym(RTLD_NEXT, "rename");
  if (is_in_folder(to)) {
    fprintf(stderr, "renamed to %s\n", basename(to));
    wait_for_disk();
  }
  return next(from, to);
}

static void hold_last_word(int file) {
  const char *held = getenv("SLOW_LAST_WORD_OF");
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  if (!held || !rank || strcmp(held, rank) != 0 || !is_open_in_folder(file)) return;

  while (true) pause();
}

// dprintf writes without calling `write`.
int dprintf(int file, const char *format, ...) {
  hold_last_word(file);

  va_list arguments;
  va_start(arguments, format);
  const int count = vdprintf(file, format, arguments);
  va_end(arguments);
  return count;
}
