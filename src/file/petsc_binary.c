// Reads and checks the parts of a PETSc binary matrix.
#include "file/petsc_binary.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

// Every object in a PETSc file opens with the id of its class.
enum {
  FIRST_CLASS_ID = 1211211,
  VECTOR_ID = 1211214,
  MATRIX_ID = 1211216,
  LAST_CLASS_ID = 1211230,
};

// The integers of a matrix's header.
enum { FIELD_CLASS_ID, FIELD_ROWS, FIELD_COLUMNS, FIELD_ENTRIES, HEADER_INTEGERS };
// What a dense matrix has for its number of entries.
enum { DENSE = -1 };

enum { FP32_BYTES = 4, FP64_BYTES = 8, FP128_BYTES = 16 };

// Numbers that are read at a time, into an array on the stack.
enum { CHUNK = 16384 };

// A big-endian integer of 4 or 8 bytes.
static inline int64_t integer_at(const unsigned char *bytes, int width) {
  if (width == 4) {
    uint32_t narrow = 0;
    memcpy(&narrow, bytes, sizeof narrow);
    return (int32_t)be32toh(narrow);
  }

  uint64_t wide = 0;
  memcpy(&wide, bytes, sizeof wide);
  return (int64_t)be64toh(wide);
}

static inline double double_at(const unsigned char *bytes) {
  const int64_t bits = integer_at(bytes, FP64_BYTES);
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool is_class_id(int64_t id) { return id >= FIRST_CLASS_ID && id <= LAST_CLASS_ID; }

int petsc_index_bytes(const unsigned char opening[8]) {
  if (is_class_id(integer_at(opening, 4))) return 4;
  if (is_class_id(integer_at(opening, 8))) return 8;
  return 0;
}

bool petsc_is_matrix(const unsigned char opening[8]) {
  return integer_at(opening, 4) == MATRIX_ID || integer_at(opening, 8) == MATRIX_ID;
}

static int64_t row_length_offset(const InputFile *file, GlobalIndex row) {
  return file->header.index_bytes * (HEADER_INTEGERS + row);
}

static int64_t column_offset(const InputFile *file, int64_t entry) {
  return row_length_offset(file, file->header.rows) + file->header.index_bytes * entry;
}

static int64_t value_offset(const InputFile *file, int64_t entry) {
  return column_offset(file, file->header.entries) + FP64_BYTES * entry;
}

// At most CHUNK of them.
static bool read_integers(const InputFile *file, int64_t offset, int64_t count, int64_t *to) {
  unsigned char bytes[sizeof(int64_t) * CHUNK];
  if (!input_read(file, offset, count * file->header.index_bytes, bytes)) return false;

  // Each width has its own loop, which the compiler can vectorise.
  if (file->header.index_bytes == 4)
    for (int64_t i = 0; i < count; i++) to[i] = integer_at(bytes + 4 * i, 4);
  else
    for (int64_t i = 0; i < count; i++) to[i] = integer_at(bytes + 8 * i, 8);
  return true;
}

// Whether the file would end, or its next object start, after values of this size.
static bool fits_values_of(const InputFile *file, int64_t value_bytes) {
  const int64_t end = value_offset(file, 0) + value_bytes * file->header.entries;
  if (end == file->bytes) return true;

  unsigned char next[8];
  if (end + (int64_t)sizeof next > file->bytes) return false;
  if (!input_read(file, end, sizeof next, next)) return false;
  return petsc_index_bytes(next) == file->header.index_bytes;
}

// The file does not record the type of its values; only its length tells.
static bool check_value_type(const InputFile *file) {
  if (fits_values_of(file, FP64_BYTES)) return true;

  if (fits_values_of(file, FP32_BYTES))
    return input_refuse(file, NO_LINE,
                        "the values take 4 bytes each: they are single precision, not FP64");
  if (fits_values_of(file, FP128_BYTES) || fits_values_of(file, 2 * FP128_BYTES))
    return input_refuse(file, NO_LINE,
                        "the values are complex or quadruple precision, not real FP64");

  const int64_t end = value_offset(file, file->header.entries);
  const char *cause =
      end > file->bytes ? "; it is truncated" : " and no PETSc object follows; it is not real FP64";
  return input_refuse(file, NO_LINE,
                      "a real FP64 matrix would end at byte %" PRId64 ", but the file has %" PRId64
                      " bytes%s",
                      end, file->bytes, cause);
}

static bool refuse_claim(const InputFile *file, int64_t count, const char *things) {
  return input_refuse(file, NO_LINE,
                      "the header claims %" PRId64 " %s, which a file of %" PRId64
                      " bytes cannot hold; it is truncated or damaged",
                      count, things, file->bytes);
}

bool petsc_read_header(InputFile *file, int index_bytes) {
  MatrixHeader *header = &file->header;
  header->kind = FILE_PETSC_BINARY;
  header->index_bytes = index_bytes;

  const int64_t integers = file->bytes / index_bytes;
  int64_t fields[HEADER_INTEGERS] = {0};
  if (!read_integers(file, 0, min64(integers, HEADER_INTEGERS), fields)) return false;

  if (integers > 0 && fields[FIELD_CLASS_ID] != MATRIX_ID)
    return input_refuse(file, NO_LINE, "the PETSc file starts with %s, not a matrix",
                        fields[FIELD_CLASS_ID] == VECTOR_ID ? "a vector"
                                                            : "another kind of object");
  if (integers < HEADER_INTEGERS)
    return input_refuse(file, NO_LINE, "the PETSc file is truncated within its header");
  if (fields[FIELD_ENTRIES] == DENSE)
    return input_refuse(file, NO_LINE,
                        "the matrix is dense; save it from PETSc as a sparse (AIJ) one");

  header->entries = fields[FIELD_ENTRIES];
  return input_set_shape(file, NO_LINE, fields[FIELD_ROWS], fields[FIELD_COLUMNS]);
}

bool petsc_check_length(InputFile *file) {
  MatrixHeader *header = &file->header;
  const int64_t integers = file->bytes / header->index_bytes;
  if (header->rows > integers - HEADER_INTEGERS) return refuse_claim(file, header->rows, "rows");

  // A 32-bit build writes its largest integer for any count beyond it. The rows tell the truth.
  const bool may_be_capped = header->index_bytes == 4 && header->entries == INT32_MAX;
  if (may_be_capped && integers > INT32_MAX) {
    int64_t counted = 0;
    header->entries = integers; // a bound for the counting
    if (!petsc_count_entries(file, 0, header->rows, NULL, &counted)) return false;
    header->entries = counted;
  }

  if (header->entries < 0 || header->entries > integers)
    return refuse_claim(file, header->entries, "entries");
  return check_value_type(file);
}

bool petsc_count_entries(const InputFile *file, GlobalIndex first, GlobalIndex end, int64_t *start,
                         int64_t *entries) {
  const int64_t limit = file->header.entries;
  int64_t lengths[CHUNK];
  *entries = 0;

  for (GlobalIndex row = first; row < end; row += CHUNK) {
    const int64_t count = min64(CHUNK, end - row);
    if (!read_integers(file, row_length_offset(file, row), count, lengths)) return false;

    for (int64_t i = 0; i < count; i++) {
      if (lengths[i] < 0 || lengths[i] > limit - *entries)
        return input_refuse(file, NO_LINE,
                            "the length %" PRId64 " of row %" PRId64
                            " does not fit the header's %" PRId64 " entries",
                            lengths[i], row + i, limit);

      *entries += lengths[i];
      if (start) start[row - first + i + 1] = *entries;
    }
  }
  return true;
}

bool petsc_check_total(const InputFile *file, int64_t entries) {
  if (entries == file->header.entries) return true;

  return input_refuse(file, NO_LINE,
                      "the row lengths add up to %" PRId64 " entries, but the header says %" PRId64,
                      entries, file->header.entries);
}

bool petsc_read_columns(const InputFile *file, int64_t first_entry, int64_t count,
                        GlobalIndex *columns) {
  const GlobalIndex limit = file->header.rows;
  for (int64_t done = 0; done < count; done += CHUNK) {
    const int64_t end = min64(done + CHUNK, count);
    if (!read_integers(file, column_offset(file, first_entry + done), end - done, columns + done))
      return false;

    // Counting vectorises, and a search does not.
    int64_t out_of_range = 0;
    for (int64_t k = done; k < end; k++)
      if ((uint64_t)columns[k] >= (uint64_t)limit) out_of_range++;
    if (out_of_range == 0) continue;

    for (int64_t k = done; k < end; k++)
      if (columns[k] < 0 || columns[k] >= limit)
        return input_refuse(file, NO_LINE,
                            "column %" PRId64 " at byte %" PRId64
                            " is out of range: columns count from 0 to %" PRId64,
                            columns[k], column_offset(file, first_entry + k), limit - 1);
  }
  return true;
}

bool petsc_read_values(const InputFile *file, int64_t first_entry, int64_t count, double *values) {
  unsigned char bytes[FP64_BYTES * CHUNK];
  for (int64_t done = 0; done < count; done += CHUNK) {
    const int64_t in_chunk = min64(CHUNK, count - done);
    const int64_t offset = value_offset(file, first_entry + done);
    if (!input_read(file, offset, FP64_BYTES * in_chunk, bytes)) return false;

    int64_t not_finite = 0;
    for (int64_t i = 0; i < in_chunk; i++) {
      values[done + i] = double_at(bytes + FP64_BYTES * i);
      if (!isfinite(values[done + i])) not_finite++;
    }
    if (not_finite == 0) continue;

    for (int64_t i = 0; i < in_chunk; i++)
      if (!isfinite(values[done + i]))
        return input_refuse(file, NO_LINE,
                            "the value at byte %" PRId64 " is %g, not a finite number",
                            offset + FP64_BYTES * i, values[done + i]);
  }
  return true;
}

bool petsc_read_rows(const InputFile *file, int64_t first_entry, StoredRows *rows) {
  const GlobalIndex first = rows->source.first_row;
  const GlobalIndex end = first + rows->source.rows;
  if (!petsc_count_entries(file, first, end, rows->start, &rows->entries)) return false;
  if (rows->entries != rows->room) return input_refuse_change(file);

  if (!petsc_read_columns(file, first_entry, rows->entries, rows->column)) return false;
  return petsc_read_values(file, first_entry, rows->entries, rows->value);
}
