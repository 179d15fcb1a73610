// An output is written to a draft, a hidden file in the same folder, which then takes its name.
#include "base/output_file.h"

#include "base/countdown.h"
#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; // that Linux follows in one path

static bool refuse(const char *path, int cause) {
  return error_raise(STATUS_REFUSED, "cannot write '%s': %s", path, strerror(cause));
}

static bool is_open_as(const struct stat *file, int descriptor) {
  struct stat opened;
  if (fstat(descriptor, &opened) != 0) return false;
  return opened.st_dev == file->st_dev && opened.st_ino == file->st_ino;
}

bool output_is_special(const char *path) {
  struct stat file;
  if (stat(path, &file) != 0 || S_ISDIR(file.st_mode)) return false;

  const bool is_log = is_open_as(&file, STDOUT_FILENO) || is_open_as(&file, STDERR_FILENO);
  return is_log || !S_ISREG(file.st_mode);
}

// Cuts `path` at its last slash. Returns the folder, and points `name` at the rest.
static const char *split_path(char *path, const char **name) {
  char *slash = strrchr(path, '/');
  if (!slash) {
    *name = path;
    return ".";
  }

  *slash = '\0';
  *name = slash + 1;
  return slash == path ? "/" : path;
}

bool output_resolve(const char *path, char resolved[PATH_MAX]) {
  char next[2 * PATH_MAX];
  snprintf(next, sizeof next, "%s", path);

  for (int links = 0; links < MOST_LINKS; links++) {
    const char *name = NULL;
    char folder[PATH_MAX];
    if (!realpath(split_path(next, &name), folder)) return false;
    if (snprintf(resolved, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return false;
    }

    char target[PATH_MAX];
    const int length = (int)readlink(resolved, target, sizeof target);
    if (length <= 0) return true; // it is no link

    const char *relative_to = target[0] == '/' ? "" : folder;
    snprintf(next, sizeof next, "%s/%.*s", relative_to, length, target);
  }
  errno = ELOOP;
  return false;
}

// The only way to read the umask is to set it.
mode_t output_new_permissions(void) {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

static bool open_draft(OutputFile *file, const char *path) {
  struct stat existing;
  const bool exists = stat(path, &existing) == 0;
  if (!exists && errno != ENOENT) return refuse(path, errno);
  if (exists && S_ISDIR(existing.st_mode)) return refuse(path, EISDIR);
  if (exists && access(path, W_OK) != 0) return refuse(path, errno);

  // Resolving the path keeps a symbolic link pointing at the new contents.
  if (!output_resolve(path, file->path)) return refuse(path, errno);

  const int folder_length = (int)(strrchr(file->path, '/') - file->path) + 1;
  snprintf(file->draft, sizeof file->draft, "%.*s.halocg-XXXXXX", folder_length, file->path);
  const int descriptor = mkstemp(file->draft);
  if (descriptor < 0) return refuse(path, errno);

  fchmod(descriptor, exists ? existing.st_mode & 0777 : output_new_permissions());
  file->stream = fdopen(descriptor, "w");
  countdown_wait_for_disk(file->stream != NULL);
  if (!file->stream) return refuse(path, errno);
  return true;
}

bool output_file_open(OutputFile *file, const char *path) {
  *file = (OutputFile){0};
  snprintf(file->path, sizeof file->path, "%s", path);
  if (!output_is_special(path)) return open_draft(file, path);

  file->stream = fopen(path, "a");
  if (!file->stream) return refuse(path, errno);
  return true;
}

static bool has_draft(const OutputFile *file) { return file->draft[0] != '\0'; }

static bool flush_to_disk(const OutputFile *file) {
  if (fflush(file->stream) != 0 || ferror(file->stream)) return refuse(file->path, errno);
  if (has_draft(file) && fsync(fileno(file->stream)) != 0) return refuse(file->path, errno);
  return true;
}

bool output_file_commit(OutputFile *file) {
  bool written = flush_to_disk(file);
  if (fclose(file->stream) != 0) written = refuse(file->path, errno);

  if (has_draft(file)) {
    if (written && rename(file->draft, file->path) != 0) written = refuse(file->path, errno);
    if (!written) unlink(file->draft);
  }
  countdown_wait_for_disk(false);
  return written;
}

void output_file_discard(OutputFile *file) {
  fclose(file->stream);
  if (has_draft(file)) unlink(file->draft);
  countdown_wait_for_disk(false);
}

static bool can_write(const char *path) {
  if (output_is_special(path)) {
    if (access(path, W_OK) != 0) return refuse(path, errno);
    return true;
  }

  OutputFile file;
  if (!output_file_open(&file, path)) return false;

  // One byte finds a full disk or quota now, before the work.
  const bool fits = fputc('\n', file.stream) != EOF && fflush(file.stream) == 0;
  if (!fits) refuse(path, errno);
  output_file_discard(&file);
  return fits;
}

static bool replace_each_other(const char *a, const char *b) {
  if (!a[0] || output_is_special(a)) return false;
  if (is_same_file(file_identity(a), file_identity(b))) return true;

  // Files that do not exist yet have only their paths to go by.
  char resolved_a[PATH_MAX];
  char resolved_b[PATH_MAX];
  return output_resolve(a, resolved_a) && output_resolve(b, resolved_b) &&
         strcmp(resolved_a, resolved_b) == 0;
}

bool output_files_check(const char *const paths[], int count, const FileIdentity inputs[],
                        int input_count) {
  for (int i = 0; i < count; i++) {
    if (!paths[i][0]) continue;

    const FileIdentity output = file_identity(paths[i]);
    const char *other_use = NULL;
    for (int input = 0; input < input_count; input++)
      if (is_same_file(output, inputs[input])) other_use = "an input";
    for (int earlier = 0; earlier < i; earlier++)
      if (replace_each_other(paths[earlier], paths[i])) other_use = "another output";
    if (other_use)
      return error_raise(STATUS_BAD_INPUT,
                         "the output '%s' is also %s, and writing it would lose its contents",
                         paths[i], other_use);

    if (!can_write(paths[i])) return false;
  }
  return true;
}
