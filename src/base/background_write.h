// Replaces a file from another thread, so that a slow disk holds up neither this rank nor those
// that wait for it. The file appears whole or not at all, and a failure is passed over.
#pragma once

#include "base/types.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
  FILE *stream; // between begin and start
  char *text;
  size_t bytes;

  char path[PATH_MAX];
  mode_t permissions;
  pthread_t thread;
  bool started;
  time_t began;
  _Atomic time_t ended; // 0 while the write is under way
} BackgroundWrite;

// Opens `stream`, in memory. Returns false, and does not, while the last write is still under way.
bool background_write_begin(BackgroundWrite *write);
// Closes the stream, and starts writing what it holds.
void background_write_start(BackgroundWrite *write, const char *path, mode_t permissions);
// How long the last write took, or has taken so far, by a clock of whole seconds.
double background_write_seconds(const BackgroundWrite *write);
// Returns once no write is under way.
void background_write_finish(BackgroundWrite *write);
