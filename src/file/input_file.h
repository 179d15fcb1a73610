// A matrix file, open for reading at any offset, and what its header says.
#pragma once

#include "base/types.h"

// Keeps every count of bytes within 63 bits.
#define MAX_FILE_ROWS INT64_C(1000000000000000)

typedef enum { FILE_MATRIX_MARKET, FILE_PETSC_BINARY } FileKind;

// A symmetric or skew-symmetric file stores one triangle, which is mirrored as it is read.
typedef enum { STORED_WHOLE, STORED_SYMMETRIC, STORED_SKEW } Storage;

// Holds no pointers, so one rank can read and broadcast it.
typedef struct {
  FileKind kind;
  Storage storage;
  GlobalIndex rows;
  int64_t entries;    // as stored: before mirroring, and before duplicates are summed
  int64_t file_bytes; // as the rank that read the header saw it
  int64_t content_at; // where the matrix lies in the unpacked file; other offsets count from there

  // Matrix Market only.
  int64_t size_line; // the number of the header's last line
  int64_t body_at;   // the first byte after the header
  bool pattern;      // entries have no value

  // PETSc only.
  int index_bytes;
} MatrixHeader;

typedef struct {
  const char *path;
  int descriptor;
  void *gzip;           // zlib's state, if the file is compressed
  int64_t bytes;        // of the file; once the header is read, of the matrix in it
  int64_t unpack_limit; // how far a compressed file may be read; 0 until its header is known
  MatrixHeader header;
} InputFile;

// What fails here raises STATUS_BAD_INPUT, and returns false or -1.

// Close the file even if opening it fails.
bool input_open(InputFile *file, const char *path);
// A second opening of a file whose header has been read.
bool input_open_again(InputFile *again, const InputFile *file);
void input_close(InputFile *file);

// Tells the format from the file's content, and fills in its header. Refuses anything but a square,
// sparse, real matrix that the file is long enough for.
bool matrix_header_read(InputFile *file);

// Reads exactly so many bytes. In a compressed file, a step back costs unpacking it from the start.
bool input_read(const InputFile *file, int64_t offset, int64_t bytes, void *to);
// Returns how many bytes were read, which is fewer where the file ends.
int64_t input_read_up_to(const InputFile *file, int64_t offset, int64_t bytes, void *to);
// Reads and counts the bytes from `offset` on. Reaching the end finds any damage to gzip data.
int64_t input_measure(const InputFile *file, int64_t offset, int64_t at_most);

// Raises STATUS_BAD_INPUT with the path in front, and the line unless it is NO_LINE. Returns false.
enum { NO_LINE = 0 };
bool input_refuse(const InputFile *file, int64_t line, const char *format, ...) PRINTF_LIKE(3);
// For a file that reads differently a second time, or on another rank.
bool input_refuse_change(const InputFile *file);

// Takes header.rows from a square matrix of a size within limits, and refuses others.
bool input_set_shape(InputFile *file, int64_t line, int64_t rows, int64_t columns);
