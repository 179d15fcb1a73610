#include "base/output_file.h"

#include "base/error.h"
#include "base/interrupt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(const char *path, int cause) {
  return error_raise(STATUS_REFUSED, "cannot write '%s': %s", path, strerror(cause));
}

bool output_is_special(const char *path) {
  struct stat status, stream;
  if (stat(path, &status) || S_ISDIR(status.st_mode)) return false;
  for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == status.st_dev &&
        stream.st_ino == status.st_ino)
      return true;
  return !S_ISREG(status.st_mode);
}

// The one path, free of links, of a file that need not exist yet. Sets errno if there is none.
static bool resolve(const char *path, char resolved[PATH_MAX]) {
  enum { MOST_LINKS = 40 };
  char next[2 * PATH_MAX], folder[PATH_MAX], target[PATH_MAX];
  snprintf(next, sizeof next, "%s", path);
  for (int links = 0; links < MOST_LINKS; links++) {
    char *slash = strrchr(next, '/');
    if (slash) *slash = '\0';
    if (!realpath(!slash ? "." : slash == next ? "/" : next, folder)) return false;
    errno = ENAMETOOLONG;
    if (snprintf(resolved, PATH_MAX, "%s/%s", folder, slash ? slash + 1 : next) >= PATH_MAX)
      return false;
    const ssize_t length = readlink(resolved, target, sizeof target);
    if (length <= 0) return true;
    snprintf(next, sizeof next, "%s/%.*s", target[0] == '/' ? "" : folder, (int)length, target);
  }
  errno = ELOOP;
  return false;
}

static bool open_draft(OutputFile *file, const char *path) {
  struct stat existing;
  const bool exists = stat(path, &existing) == 0;
  if (!exists && errno != ENOENT) return refuse(path, errno);
  if (exists && S_ISDIR(existing.st_mode)) return refuse(path, EISDIR);
  // Resolving the path keeps a symbolic link pointing at the new contents.
  if ((exists && access(path, W_OK)) || !resolve(path, file->path)) return refuse(path, errno);

  const int folder_length = (int)(strrchr(file->path, '/') - file->path) + 1;
  snprintf(file->draft, sizeof file->draft, "%.*s.halocg-XXXXXX", folder_length, file->path);
  const int descriptor = mkstemp(file->draft);
  if (descriptor < 0) return refuse(path, errno);
  const mode_t mask = umask(0);
  umask(mask);
  fchmod(descriptor, exists ? existing.st_mode & 0777 : 0666 & ~mask);
  file->stream = fdopen(descriptor, "w");
  interrupt_wait_for_disk(file->stream);
  return file->stream || refuse(path, errno);
}

bool output_file_open(OutputFile *file, const char *path) {
  *file = (OutputFile){0};
  snprintf(file->path, sizeof file->path, "%s", path);
  if (!output_is_special(path)) return open_draft(file, path);
  file->stream = fopen(path, "a");
  return file->stream || refuse(path, errno);
}

void output_file_discard(OutputFile *file) {
  fclose(file->stream);
  if (file->draft[0]) unlink(file->draft);
  interrupt_wait_for_disk(false);
}

static bool can_write(const char *path) {
  if (output_is_special(path)) return access(path, W_OK) == 0 || refuse(path, errno);
  OutputFile file;
  if (!output_file_open(&file, path)) return false;
  // One byte finds a full disk or quota now, before the work.
  const bool fits =
      (fputc('\n', file.stream) != EOF && fflush(file.stream) == 0) || refuse(path, errno);
  output_file_discard(&file);
  return fits;
}

static bool replace_each_other(const char *a, const char *b) {
  char first[PATH_MAX], second[PATH_MAX];
  if (!a[0] || output_is_special(a)) return false;
  return is_same_file(file_identity(a), file_identity(b)) ||
         (resolve(a, first) && resolve(b, second) && strcmp(first, second) == 0);
}

bool output_files_check(const char *const paths[], int count, const FileIdentity inputs[],
                        int input_count) {
  for (int i = 0; i < count; i++) {
    if (!paths[i][0]) continue;
    const FileIdentity output = file_identity(paths[i]);
    const char *other_use = NULL;
    for (int k = 0; k < input_count; k++)
      if (is_same_file(output, inputs[k])) other_use = "an input";
    for (int k = 0; k < i; k++)
      if (replace_each_other(paths[k], paths[i])) other_use = "another output";
    if (other_use)
      return error_raise(STATUS_BAD_INPUT,
                         "the output '%s' is also %s, and writing it would lose its contents",
                         paths[i], other_use);
    if (!can_write(paths[i])) return false;
  }
  return true;
}

bool output_file_commit(OutputFile *file) {
  const bool drafted = file->draft[0];
  bool written = true;
  if (fflush(file->stream) || ferror(file->stream) || (drafted && fsync(fileno(file->stream))))
    written = refuse(file->path, errno);
  if (fclose(file->stream) || (written && drafted && rename(file->draft, file->path)))
    written = refuse(file->path, errno);
  if (!written && drafted) unlink(file->draft);
  interrupt_wait_for_disk(false);
  return written;
}
