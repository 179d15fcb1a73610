// Reads the headers of Version 7, ustar, GNU and pax archives, as tar(5) describes them.
#include "file/tar.h"

#include "base/memory.h"
#include "file/petsc_binary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// An archive is a series of records. A member has one for its header, with these fields.
enum {
  RECORD_BYTES = 512,
  NAME_BYTES = 100,
  SIZE_AT = 124,
  SIZE_BYTES = 12,
  CHECKSUM_AT = 148,
  CHECKSUM_BYTES = 8,
  TYPE_AT = 156,
  MAGIC_AT = 257,
  MAGIC_BYTES = 8,
};

enum {
  TYPE_OLD_FILE = '\0',
  TYPE_FILE = '0',
  TYPE_CONTIGUOUS_FILE = '7',
  TYPE_GNU_LONG_LINK = 'K',
  TYPE_GNU_LONG_NAME = 'L',
  TYPE_GNU_SPARSE = 'S',
  TYPE_PAX_GLOBAL = 'g',
  TYPE_PAX = 'x',
  TYPE_SOLARIS_PAX = 'X',
};

// A number is in octal digits or, if its field opens with this byte, in big-endian binary.
enum { BINARY_FLAG = 0x80 };
// Only the last seven bytes of a binary size are read, so that no sum of offsets overflows.
enum { FIRST_BINARY_BYTE = SIZE_BYTES - 7 };
static const int64_t MAX_MEMBER_BYTES = INT64_C(1) << 56;

// Far beyond any honest archive's.
enum { MAX_PATH_BYTES = 4096, MAX_EXTENSION_BYTES = 1 << 20 };

// Enough of a member to tell its format.
enum { OPENING_BYTES = 32 };

// How much a member looks like the matrix, from least to most.
typedef enum { NO_FILE, OTHER_FILE, DENSE_ARRAY, MATRIX_BY_CONTENT, MATRIX_BY_NAME } Likeness;

typedef struct {
  char path[MAX_PATH_BYTES];
  char stem[MAX_PATH_BYTES + 1]; // without folder and extension, and with "_" added
  Likeness likeness;
  int64_t at; // where its content starts
  int64_t bytes;
} Member;

// What does not fit a member's header comes in a member of its own, just before.
typedef struct {
  char path[MAX_PATH_BYTES];
  int64_t bytes;
  bool has_holes;
} Extension;

static int64_t number_in(const unsigned char *field, int bytes) {
  int64_t number = 0;
  if (field[0] == BINARY_FLAG) {
    for (int i = FIRST_BINARY_BYTE; i < bytes; i++) number = 256 * number + field[i];
    return number;
  }

  for (int i = 0; i < bytes; i++)
    if (field[i] >= '0' && field[i] <= '7') number = 8 * number + (field[i] - '0');
  return number;
}

// The sum of a header's bytes, with spaces in place of the checksum itself.
static int64_t checksum_of(const unsigned char *record) {
  int64_t sum = 0;
  for (int i = 0; i < RECORD_BYTES; i++) {
    const bool in_checksum = i >= CHECKSUM_AT && i < CHECKSUM_AT + CHECKSUM_BYTES;
    sum += in_checksum ? ' ' : record[i];
  }
  return sum;
}

static bool is_header(const unsigned char *record) {
  const bool may_be_text = memchr(record + MAGIC_AT, '\0', MAGIC_BYTES) == NULL;
  if (may_be_text) return false;
  if (memcmp(record + MAGIC_AT, "ustar", strlen("ustar")) == 0) return true;

  // The oldest archives have a checksum but no magic word.
  return checksum_of(record) == number_in(record + CHECKSUM_AT, CHECKSUM_BYTES);
}

static bool starts_with(const char *text, const char *start) {
  return strncasecmp(text, start, strlen(start)) == 0;
}

// Each line is "LENGTH KEY=VALUE\n", where the length counts the whole line.
static void take_pax_lines(char *line, const char *end, Extension *extension) {
  while (line < end) {
    char *key = NULL;
    const long length = strtol(line, &key, 10);
    if (length <= key - line || length > end - line) return;
    line[length - 1] = '\0';

    if (starts_with(key, " path="))
      snprintf(extension->path, sizeof extension->path, "%s", key + strlen(" path="));
    if (starts_with(key, " size=")) extension->bytes = strtoll(key + strlen(" size="), NULL, 10);
    if (starts_with(key, " GNU.sparse.")) extension->has_holes = true;
    line += length;
  }
}

static bool read_extension(const InputFile *file, const Member *member, char type,
                           Extension *extension) {
  if (member->bytes > MAX_EXTENSION_BYTES)
    return input_refuse(file, NO_LINE, "the tar archive has a header beyond the limit of %d bytes",
                        MAX_EXTENSION_BYTES);

  char *text = ALLOCATE(char, member->bytes + 1);
  const bool readable = input_read_up_to(file, member->at, member->bytes, text) >= 0;
  if (type == TYPE_GNU_LONG_NAME)
    snprintf(extension->path, sizeof extension->path, "%s", text);
  else
    take_pax_lines(text, text + member->bytes, extension);
  memory_release(text);
  return readable;
}

static bool refuse_truncated(const InputFile *file) {
  return input_refuse(file, NO_LINE, "the tar archive is truncated");
}

static bool refuse_archive(const InputFile *file, const char *contents) {
  return input_refuse(file, NO_LINE,
                      "the tar archive holds %s; unpack it (tar xf) and name one file", contents);
}

static const char *name_of(const Member *member) {
  const char *slash = strrchr(member->path, '/');
  return slash ? slash + 1 : member->path;
}

static Likeness likeness_of(const char *suffix, const char *opening) {
  if (starts_with(opening, "%%MatrixMarket matrix array")) return DENSE_ARRAY;
  if (strcasecmp(suffix, ".mtx") == 0 || strcasecmp(suffix, ".rb") == 0) return MATRIX_BY_NAME;
  if (starts_with(opening, "%%MatrixMarket")) return MATRIX_BY_CONTENT;
  if (petsc_is_matrix((const unsigned char *)opening)) return MATRIX_BY_CONTENT;
  return OTHER_FILE;
}

// Fills in a file's stem and likeness.
static bool examine_file(const InputFile *file, Member *member) {
  const char *name = name_of(member);
  if (name[0] == '\0' || name[0] == '.') return true; // a folder, or a hidden file as macOS adds

  const char *dot = strrchr(name, '.');
  const char *suffix = dot ? dot : name + strlen(name);
  snprintf(member->stem, sizeof member->stem, "%.*s_", (int)(suffix - name), name);

  char opening[OPENING_BYTES + 1] = {0};
  const int64_t bytes = min64(member->bytes, OPENING_BYTES);
  if (input_read_up_to(file, member->at, bytes, opening) < bytes) return refuse_truncated(file);
  member->likeness = likeness_of(suffix, opening);
  return true;
}

// Takes in the member that has this header. `extension` carries over from one member to the next.
static bool read_member(const InputFile *file, const unsigned char *header, Extension *extension,
                        Member *member) {
  const char type = (char)header[TYPE_AT];
  member->bytes = number_in(header + SIZE_AT, SIZE_BYTES);

  if (type == TYPE_GNU_LONG_NAME || type == TYPE_PAX || type == TYPE_SOLARIS_PAX)
    return read_extension(file, member, type, extension);
  if (type == TYPE_GNU_LONG_LINK || type == TYPE_PAX_GLOBAL) return true;
  if (type == TYPE_GNU_SPARSE || extension->has_holes)
    return refuse_archive(file, "a file with holes");

  memcpy(member->path, header, NAME_BYTES);
  if (extension->path[0]) memcpy(member->path, extension->path, sizeof member->path);
  if (extension->bytes > 0) member->bytes = min64(extension->bytes, MAX_MEMBER_BYTES);
  *extension = (Extension){.bytes = 0};

  if (type == TYPE_OLD_FILE || type == TYPE_FILE || type == TYPE_CONTIGUOUS_FILE)
    return examine_file(file, member);
  return true;
}

static bool is_cut_short(const InputFile *file, const Member *member) {
  // A short file has been read to its end, and a step back would unpack everything again.
  if (member->likeness == NO_FILE || member->bytes <= OPENING_BYTES) return false;

  char last_byte = 0;
  return input_read_up_to(file, member->at + member->bytes - 1, 1, &last_byte) < 1;
}

// Only NAME.mtx can displace NAME_x.mtx, and there is none in a folder called NAME_x.
static bool cannot_be_displaced(const Member *member) {
  if (member->likeness != MATRIX_BY_NAME) return false;

  const size_t length = strlen(member->stem) - 1; // without the added "_"
  if (!memchr(member->stem, '_', length)) return true;

  const char *name = name_of(member);
  if (name <= member->path + length) return false;
  const char *slash = name - 1;
  return memcmp(slash - length, name, length) == 0;
}

// The candidates are the members with the greatest likeness so far.
typedef struct {
  Member shortest;     // the candidate with the shortest stem
  bool tied;           // another's is as short
  size_t common_bytes; // that all candidates' stems start with
} Choice;

static void consider(Choice *choice, const Member *member) {
  if (member->likeness < choice->shortest.likeness) return;

  const size_t length = strlen(member->stem);
  if (member->likeness > choice->shortest.likeness) {
    *choice = (Choice){.shortest = *member, .common_bytes = length};
    return;
  }

  while (strncmp(member->stem, choice->shortest.stem, choice->common_bytes) != 0)
    choice->common_bytes--;

  const size_t least_length = strlen(choice->shortest.stem);
  if (length <= least_length) {
    choice->shortest = *member;
    choice->tied = length == least_length;
  }
}

// Whether one candidate's stem opens those of all the others.
static bool is_clear(const Choice *choice) {
  if (choice->common_bytes == 0 || choice->tied) return false;
  return choice->common_bytes == strlen(choice->shortest.stem);
}

static void narrow_to(InputFile *file, const Member *member) {
  file->header.content_at = member->at;
  file->bytes = member->bytes;
}

bool tar_select_matrix(InputFile *file, EarlyCheck *check_early) {
  Choice choice = {.tied = false};
  Extension extension = {.bytes = 0};
  bool checked = false;

  int64_t at = 0;
  while (true) {
    unsigned char header[RECORD_BYTES];
    const int64_t got = input_read_up_to(file, at, RECORD_BYTES, header);
    if (got < 0) return false;
    if (got < RECORD_BYTES || !is_header(header)) break;

    Member member = {.at = at + RECORD_BYTES};
    if (!read_member(file, header, &extension, &member)) return false;
    consider(&choice, &member);

    if (!checked && cannot_be_displaced(&member)) {
      narrow_to(file, &member);
      if (!check_early(file)) return false;
      file->header.content_at = 0; // back to the whole archive
      checked = true;
    }

    if (is_cut_short(file, &member)) return refuse_truncated(file);
    at = member.at + RECORD_BYTES * ceil_div(member.bytes, RECORD_BYTES);
  }

  const bool is_archive = at > 0;
  if (!is_archive) return true;

  if (!is_clear(&choice)) {
    const bool has_matrices = choice.shortest.likeness > OTHER_FILE;
    return refuse_archive(file,
                          has_matrices ? "several files that may be the matrix" : "no matrix");
  }
  narrow_to(file, &choice.shortest);
  return true;
}
