#include "file/input_file.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef WITH_ZLIB
#include <zlib.h>
#endif

static bool cannot_read(const InputFile *file, const char *cause) {
  return error_raise(STATUS_BAD_INPUT, "cannot read matrix file '%s': %s", file->path, cause);
}

#ifdef WITH_ZLIB
static bool gzip_open(InputFile *file) {
  file->gzip = gzdopen(dup(file->descriptor), "rb");
  return file->gzip ? gzbuffer(file->gzip, 1 << 17) == 0 : cannot_read(file, strerror(errno));
}

static int64_t gzip_read(const InputFile *file, int64_t offset, size_t bytes, void *to) {
  if (file->unpack_limit && offset > file->unpack_limit) {
    input_refuse(file, 0,
                 "it unpacks to over %" PRId64 " bytes, far more than the matrix's header calls "
                 "for; if that is meant, unpack it first (gunzip, or tar xf)",
                 file->unpack_limit);
    return -1;
  }
  const bool found = gzseek(file->gzip, offset, SEEK_SET) == offset;
  const int got = found ? gzread(file->gzip, to, (unsigned)min64((int64_t)bytes, 1 << 30)) : -1;
  int status = Z_OK;
  gzerror(file->gzip, &status);
  if (got >= 0 && status == Z_OK) return got;
  cannot_read(file, status == Z_ERRNO       ? strerror(errno)
                    : status == Z_BUF_ERROR ? "its gzip data is truncated"
                                            : "its gzip data is damaged");
  return -1;
}
#else
static bool gzip_open(InputFile *file) {
  return input_refuse(file, 0,
                      "the file is compressed with gzip, and this halocg was built without zlib; "
                      "unpack it first (gunzip, or tar xf for a .tar.gz)");
}
#define gzip_read(...) (-1)
#define gzclose(gzip) ((void)0)
#endif

bool input_open(InputFile *file, const char *path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  *file = (InputFile){path, .descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about))
    return cannot_read(file, strerror(errno));
  if (S_ISDIR(about.st_mode)) return cannot_read(file, strerror(EISDIR));
  if (!S_ISREG(about.st_mode))
    return cannot_read(file, "it is a pipe or device, and ranks need a regular file to share");
  fcntl(file->descriptor, F_SETFL, 0);
  file->bytes = about.st_size;
  char magic[2];
  const bool compressed =
      pread(file->descriptor, magic, 2, 0) == 2 && !memcmp(magic, "\x1f\x8b", 2);
  return !compressed || gzip_open(file);
}

bool input_open_again(InputFile *again, const InputFile *file) {
  if (!input_open(again, file->path)) return false;
  again->bytes = file->bytes;
  again->unpack_limit = file->unpack_limit;
  again->header = file->header;
  return true;
}

// Returns 0 at the end, and -1 after raising an error.
static int64_t read_some(const InputFile *file, int64_t offset, size_t bytes, void *to) {
  if (file->gzip) return gzip_read(file, offset, bytes, to);
  ssize_t got = 0;
  while ((got = pread(file->descriptor, to, bytes, offset)) < 0 && errno == EINTR) continue;
  if (got < 0) cannot_read(file, strerror(errno));
  return got;
}

int64_t input_read_up_to(const InputFile *file, int64_t offset, int64_t bytes, void *to) {
  offset += file->header.content_at;
  int64_t done = 0;
  for (int64_t got = 1; got && done < bytes; done += got)
    if ((got = read_some(file, offset + done, (size_t)(bytes - done), (char *)to + done)) < 0)
      return -1;
  return done;
}

bool input_read(const InputFile *file, int64_t offset, int64_t bytes, void *to) {
  return input_read_up_to(file, offset, bytes, to) == bytes || input_refuse_change(file);
}

int64_t input_measure(const InputFile *file, int64_t offset, int64_t at_most) {
  char part[1 << 16];
  int64_t done = 0;
  for (int64_t got = 1; got && done < at_most; done += got)
    if ((got = input_read_up_to(file, offset + done, min64(sizeof part, at_most - done), part)) < 0)
      return -1;
  return done;
}

void input_close(InputFile *file) {
  if (file->gzip) gzclose(file->gzip);
  if (file->descriptor >= 0) close(file->descriptor);
}

bool input_refuse(const InputFile *file, int64_t line, const char *format, ...) {
  char cause[1024] = "";
  APPEND_ARGUMENTS(cause, format);
  if (!line) return error_raise(STATUS_BAD_INPUT, "%s: %s", file->path, cause);
  return error_raise(STATUS_BAD_INPUT, "%s, line %" PRId64 ": %s", file->path, line, cause);
}

bool input_set_shape(InputFile *file, int64_t line, int64_t rows, int64_t columns) {
  if (rows != columns)
    return input_refuse(file, line,
                        "the matrix is rectangular (%" PRId64 " x %" PRId64 "); it must be square",
                        rows, columns);
  if (rows < 1 || rows > MAX_FILE_ROWS)
    return input_refuse(file, line, "the matrix has %" PRId64 " rows; it must have 1 to %" PRId64,
                        rows, MAX_FILE_ROWS);
  file->header.rows = rows;
  return true;
}

bool input_refuse_change(const InputFile *file) {
  return cannot_read(file, "it changed while it was being read, or differs from node to node");
}
