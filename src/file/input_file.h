// A matrix file, open for reading at any offset, and what its header says.
#pragma once

#include "base/types.h"

// Keeps every count of bytes within 63 bits.
#define MAX_FILE_ROWS INT64_C(1000000000000000)

typedef enum { FILE_MATRIX_MARKET, FILE_PETSC_BINARY } FileKind;
typedef enum { STORED_WHOLE, STORED_SYMMETRIC, STORED_SKEW } Storage;

// Holds no pointers, so one rank can read and broadcast it.
typedef struct {
  FileKind kind;
  Storage storage;
  GlobalIndex rows;
  int64_t entries;    // as stored: before mirroring, and before duplicates are summed
  int64_t body_at;    // Matrix Market: the first byte after the header
  int64_t file_bytes; // as the rank that read the header saw it
  int64_t content_at; // where the matrix lies in the unpacked file; other offsets count from there
  int64_t size_line;  // Matrix Market: the header's last line
  bool pattern;       // Matrix Market: entries have no value
  int index_bytes;    // PETSc
} MatrixHeader;

typedef struct {
  const char *path;
  int descriptor;
  void *gzip;           // zlib's state, if the file is compressed
  int64_t bytes;        // of the file; once the header is read, of the matrix in it
  int64_t unpack_limit; // how far a compressed file may be read; 0 until its header is known
  MatrixHeader header;
} InputFile;

// These raise STATUS_BAD_INPUT and return false if they fail. Close the file in any case.
bool input_open(InputFile *file, const char *path);
// A second opening of a file whose header has been read.
bool input_open_again(InputFile *again, const InputFile *file);
// Tells the format from the file's content, and fills in its header. Refuses anything but a square,
// sparse, real matrix that the file is long enough for.
bool matrix_header_read(InputFile *file);
// In a compressed file, a step back costs unpacking it from the start.
bool input_read(const InputFile *file, int64_t offset, int64_t bytes, void *to);
// These two return fewer bytes where the file ends, and -1 if they fail.
int64_t input_read_up_to(const InputFile *file, int64_t offset, int64_t bytes, void *to);
// Reads and counts the bytes from `offset` on. Reaching the end finds any damage to gzip data.
int64_t input_measure(const InputFile *file, int64_t offset, int64_t at_most);
void input_close(InputFile *file);

// Raises STATUS_BAD_INPUT with the path in front, and the line unless it is 0. Returns false.
bool input_refuse(const InputFile *file, int64_t line, const char *format, ...) PRINTF_LIKE(3);
// Takes header.rows from a square matrix of a size within limits, and refuses others.
bool input_set_shape(InputFile *file, int64_t line, int64_t rows, int64_t columns);
// For a file that reads differently a second time, or on another rank.
bool input_refuse_change(const InputFile *file);
