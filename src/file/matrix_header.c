// Tells the formats apart, and bounds the unpacking of a compressed file.
#include "base/patterns.h"
#include "file/matrix_market.h"
#include "file/petsc_binary.h"
#include "file/tar.h"

#include <string.h>

// Enough of a file's start to recognise any of the formats below.
enum { OPENING_BYTES = 512 };

// A small compressed file can unpack to any size, so unpacking has limits.
enum {
  GZIP_HEADER_BYTES = 8 << 20,  // the header must lie within these
  GZIP_SPARE_BYTES = 256 << 20, // for comments, and for an archive's other members
  GZIP_BYTES_PER_ENTRY = 256,   // several times what a line of 17 digits takes
};

// What people pass by mistake.
static const struct {
  const char *signature;
  const char *cause;
} mistakes[] = {
    {"\x1f\x8b", "is compressed twice; unpack it first (gunzip, or tar xf)"},
    {"\x1f\x9d", "is compressed with compress (.Z); unpack it first (gunzip)"},
    {"BZh", "is compressed with bzip2; unpack it first (bunzip2)"},
    {"\3757zXZ", "is compressed with xz; unpack it first (unxz)"},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first (unzstd)"},
    {"PK\3\4", "is a compressed zip or npz archive; unpack or convert it first"},
    {"\xff\xfe", "is UTF-16 text; save it as UTF-8 or ASCII"},
    {"\xfe\xff", "is UTF-16 text; save it as UTF-8 or ASCII"},
    {"\x89HDF", "is in HDF5 format; convert it to Matrix Market or PETSc binary"},
    {"MATLAB ", "is in MATLAB's format; convert it to Matrix Market or PETSc binary"},
    {"version https://git-lfs", "is a Git LFS pointer; fetch the matrix with git lfs pull"},
    {"\x50\x7b\x12", "is little-endian, but PETSc binary files are big-endian"},
};

// After a title and a line of counts comes the matrix's type, as in "rsa", and its sizes.
static const char RUTHERFORD_BOEING[] =
    "^[^\n]*\n[ 0-9\r]+\n[rcipq][suhzr][ae] +[0-9]+ +[0-9]+ +[0-9]";

// Refuses a file that is recognisably of another kind, and returns true for any other.
static bool check_for_mistake(const InputFile *file, const char *opening) {
  for (int i = 0; i < COUNT_OF(mistakes); i++) {
    const char *signature = mistakes[i].signature;
    if (memcmp(opening, signature, strlen(signature)) == 0)
      return input_refuse(file, NO_LINE, "the file %s", mistakes[i].cause);
  }

  if (opening[0] != '%' && matches_expression(opening, RUTHERFORD_BOEING))
    return input_refuse(file, NO_LINE,
                        "the file is in Rutherford-Boeing or Harwell-Boeing format; use the "
                        "matrix's Matrix Market file, or convert it");
  return true;
}

static bool read_header(InputFile *file) {
  unsigned char opening[OPENING_BYTES + 1] = {0};
  if (!input_read(file, 0, min64(file->bytes, OPENING_BYTES), opening)) return false;

  const int index_bytes = petsc_index_bytes(opening);
  if (index_bytes > 0) return petsc_read_header(file, index_bytes);

  if (!check_for_mistake(file, (const char *)opening)) return false;
  return market_read_header(file);
}

// Refuses a compressed matrix by its header alone, or limits the unpacking to what that promises.
static bool limit_unpacking(InputFile *file) {
  if (!file->gzip || file->unpack_limit > 0) return true;

  InputFile start = *file;
  start.bytes = input_measure(file, 0, min64(file->bytes, GZIP_HEADER_BYTES));
  if (start.bytes < 0 || !read_header(&start)) return false;

  const MatrixHeader *header = &start.header;
  const int64_t entries = min64(max64(header->entries, 0), MAX_FILE_ROWS); // not yet checked
  const int64_t row_length_bytes = header->index_bytes * header->rows;     // of a PETSc file
  file->unpack_limit =
      header->content_at + GZIP_SPARE_BYTES + GZIP_BYTES_PER_ENTRY * entries + row_length_bytes;
  return true;
}

bool matrix_header_read(InputFile *file) {
  file->header = (MatrixHeader){.file_bytes = file->bytes};
  if (file->gzip) file->bytes = INT64_MAX; // not yet known

  if (!tar_select_matrix(file, limit_unpacking)) return false;
  if (!limit_unpacking(file)) return false;

  if (file->gzip) {
    // Even if a tar archive has stated the matrix's length: only gzip's last checksum shows damage.
    const int64_t unpacked_bytes = input_measure(file, 0, INT64_MAX);
    if (unpacked_bytes < 0) return false;
    file->bytes = min64(file->bytes, unpacked_bytes);
  }

  if (!read_header(file)) return false;
  if (file->header.kind == FILE_PETSC_BINARY) return petsc_check_length(file);
  return market_check_length(file);
}
