// Reads bytes from a plain or a gzipped file, and words the refusals that all formats share.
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
// zlib's own buffer is only 8 KiB, and it counts the bytes of a read in an int.
enum { GZIP_BUFFER_BYTES = 1 << 17, GZIP_LONGEST_READ = 1 << 30 };

static bool gzip_open(InputFile *file) {
  file->gzip = gzdopen(dup(file->descriptor), "rb");
  if (!file->gzip) return cannot_read(file, strerror(errno));
  return gzbuffer(file->gzip, GZIP_BUFFER_BYTES) == 0;
}

static void gzip_close(InputFile *file) { gzclose(file->gzip); }

static const char *gzip_cause(int status) {
  if (status == Z_ERRNO) return strerror(errno);
  if (status == Z_BUF_ERROR) return "its gzip data is truncated";
  return "its gzip data is damaged";
}

static int64_t gzip_read(const InputFile *file, int64_t offset, size_t bytes, void *to) {
  if (file->unpack_limit && offset > file->unpack_limit) {
    input_refuse(file, NO_LINE,
                 "it unpacks to over %" PRId64 " bytes, far more than the matrix's header calls "
                 "for; if that is meant, unpack it first (gunzip, or tar xf)",
                 file->unpack_limit);
    return -1;
  }

  int got = -1;
  if (gzseek(file->gzip, offset, SEEK_SET) == offset)
    got = gzread(file->gzip, to, (unsigned)min64((int64_t)bytes, GZIP_LONGEST_READ));

  int status = Z_OK;
  gzerror(file->gzip, &status);
  if (got >= 0 && status == Z_OK) return got;

  cannot_read(file, gzip_cause(status));
  return -1;
}
#else
static bool gzip_open(InputFile *file) {
  return input_refuse(file, NO_LINE,
                      "the file is compressed with gzip, and this halocg was built without zlib; "
                      "unpack it first (gunzip, or tar xf for a .tar.gz)");
}

// No compressed file gets as far as these.
#define gzip_read(...) (-1)
#define gzip_close(file) ((void)0)
#endif

static bool is_gzipped(const InputFile *file) {
  static const unsigned char signature[] = {0x1f, 0x8b};
  unsigned char opening[sizeof signature];
  if (pread(file->descriptor, opening, sizeof opening, 0) != sizeof opening) return false;
  return memcmp(opening, signature, sizeof signature) == 0;
}

bool input_open(InputFile *file, const char *path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  *file = (InputFile){.path = path, .descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};

  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
    return cannot_read(file, strerror(errno));
  if (S_ISDIR(about.st_mode)) return cannot_read(file, strerror(EISDIR));
  if (!S_ISREG(about.st_mode))
    return cannot_read(file, "it is a pipe or device, and ranks need a regular file to share");

  fcntl(file->descriptor, F_SETFL, 0); // from here on, reads may wait
  file->bytes = about.st_size;
  if (is_gzipped(file)) return gzip_open(file);
  return true;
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
  do {
    got = pread(file->descriptor, to, bytes, offset);
  } while (got < 0 && errno == EINTR);

  if (got < 0) cannot_read(file, strerror(errno));
  return got;
}

int64_t input_read_up_to(const InputFile *file, int64_t offset, int64_t bytes, void *to) {
  const int64_t first = file->header.content_at + offset;
  int64_t done = 0;
  while (done < bytes) {
    const int64_t got = read_some(file, first + done, (size_t)(bytes - done), (char *)to + done);
    if (got < 0) return -1;
    if (got == 0) break;
    done += got;
  }
  return done;
}

bool input_read(const InputFile *file, int64_t offset, int64_t bytes, void *to) {
  if (input_read_up_to(file, offset, bytes, to) != bytes) return input_refuse_change(file);
  return true;
}

int64_t input_measure(const InputFile *file, int64_t offset, int64_t at_most) {
  char discarded[1 << 16];
  int64_t done = 0;
  while (done < at_most) {
    const int64_t wanted = min64(sizeof discarded, at_most - done);
    const int64_t got = input_read_up_to(file, offset + done, wanted, discarded);
    if (got < 0) return -1;
    if (got == 0) break;
    done += got;
  }
  return done;
}

void input_close(InputFile *file) {
  if (file->gzip) gzip_close(file);
  if (file->descriptor >= 0) close(file->descriptor);
}

bool input_refuse(const InputFile *file, int64_t line, const char *format, ...) {
  char cause[1024] = "";
  APPEND_ARGUMENTS(cause, format);

  if (line == NO_LINE) return error_raise(STATUS_BAD_INPUT, "%s: %s", file->path, cause);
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
