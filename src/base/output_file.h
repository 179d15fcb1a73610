// Files that appear whole or not at all: written beside their place, then renamed into it.
#pragma once

#include "base/file_identity.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
  FILE *stream;
  char path[PATH_MAX];
  char draft[PATH_MAX + 32]; // empty for a device or pipe, which is written in place
} OutputFile;

// Devices, pipes, and a log that standard output or error goes to, must not be replaced.
bool output_is_special(const char *path);

// The one path, free of links, of a file that need not exist yet. Sets errno if there is none.
bool output_resolve(const char *path, char resolved[PATH_MAX]);
mode_t output_new_permissions(void);

// Before any work. Raises STATUS_BAD_INPUT if an output is one of the inputs or another output, and
// STATUS_REFUSED if it could not be written. An empty path is no output.
bool output_files_check(const char *const paths[], int count, const FileIdentity inputs[],
                        int input_count);

// Each raises STATUS_REFUSED and returns false on failure, leaving an existing file as it was.
bool output_file_open(OutputFile *file, const char *path);
bool output_file_commit(OutputFile *file);

// Closes the file, and leaves an existing one as it was.
void output_file_discard(OutputFile *file);
