// The banner, the comments and the size line of a Matrix Market file.
#include "file/matrix_market.h"

#include <inttypes.h>
#include <strings.h>

// A file of up to so many entries is quickly read to its end, which gives a better message than
// its length does.
enum { FEW_ENTRIES = 1000 };

static const char UTF8_BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

// Moves past the next word if it is `word`, in any letter case.
static bool take(const char **at, const char *word) {
  const size_t length = strlen(word);
  if (strncasecmp(*at, word, length) != 0 || !ends_word(*at + length)) return false;

  *at = skip_blanks(*at + length);
  return true;
}

static bool refuse_word(const InputFile *file, int64_t line, const char *at, const char *expected) {
  if (ends_line(*at))
    return input_refuse(file, line, "the banner ends where it needs %s", expected);
  return input_refuse(file, line, "the banner has '%s' where it needs %s", excerpt_of_word(at).text,
                      expected);
}

// C programs that print the banner with printf lose one of its percent signs.
static bool take_banner(const char **at) {
  const char *word = *at;
  while (*word == '%') word = skip_blanks(word + 1);
  if (word == *at || !take(&word, "MatrixMarket")) return false;

  *at = word;
  return true;
}

// All of these are read as real numbers.
static bool take_number_type(const char **at) {
  return take(at, "real") || take(at, "double") || take(at, "integer") ||
         take(at, "unsigned-integer");
}

// Reads what follows "%%MatrixMarket", such as "matrix coordinate real general".
static bool read_banner(InputFile *file, int64_t line, const char *at) {
  MatrixHeader *header = &file->header;
  if (!take(&at, "matrix")) return refuse_word(file, line, at, "'matrix'");

  if (take(&at, "array"))
    return input_refuse(file, line, "the matrix is dense ('array'); save it as 'coordinate'");
  if (!take(&at, "coordinate")) return refuse_word(file, line, at, "'coordinate'");

  if (take(&at, "complex"))
    return input_refuse(file, line, "the matrix is complex; only real ones can be read");
  header->pattern = take(&at, "pattern");
  if (!header->pattern && !take_number_type(&at))
    return refuse_word(file, line, at, "'real', 'integer' or 'pattern'");

  if (take(&at, "symmetric") || take(&at, "hermitian"))
    header->storage = STORED_SYMMETRIC;
  else if (take(&at, "skew-symmetric"))
    header->storage = STORED_SKEW;
  else if (!take(&at, "general"))
    return refuse_word(file, line, at, "'general', 'symmetric' or 'skew-symmetric'");

  if (!market_line_is_over(at)) return refuse_word(file, line, at, "to end");
  return true;
}

// Returns how far it has read, or NULL unless there are so many whole numbers.
static const char *parse_whole_numbers(const char *at, int64_t *numbers, int count) {
  for (int i = 0; i < count; i++) {
    at = market_parse_whole(at, &numbers[i]);
    if (!at) return NULL;
    at = skip_blanks(at);
  }
  return at;
}

static bool read_size_line(InputFile *file, TextLines *lines, const char *text) {
  MatrixHeader *header = &file->header;
  const int64_t line = lines->count;
  header->size_line = line;

  enum { ROWS, COLUMNS, ENTRIES, SIZES };
  int64_t sizes[SIZES] = {0};
  const char *at = parse_whole_numbers(text, sizes, SIZES);
  if (!at || !market_line_is_over(at))
    return input_refuse(file, line,
                        "the size line must hold three whole numbers (rows, columns, entries) "
                        "separated by spaces, not '%s'",
                        excerpt_of_line(text).text);
  if (!input_set_shape(file, line, sizes[ROWS], sizes[COLUMNS])) return false;

  lines_finish(lines, at);
  header->entries = sizes[ENTRIES];
  header->body_at = min64(lines_offset(lines), file->bytes);
  return true;
}

bool market_check_length(const InputFile *file) {
  const MatrixHeader *header = &file->header;
  const int64_t body_bytes = file->bytes - header->body_at;
  const int64_t shortest_line = (int64_t)strlen(header->pattern ? "1 1\n" : "1 1 1\n");
  const int64_t most_entries = (body_bytes + 1) / shortest_line; // the last may lack its newline

  if (header->entries > FEW_ENTRIES && header->entries > most_entries)
    return input_refuse(file, header->size_line,
                        "the header claims %" PRId64 " entries, more than the remaining %" PRId64
                        " bytes can hold; the file is truncated or the header is wrong",
                        header->entries, body_bytes);
  return true;
}

// Returns the next line from its first word on, or NULL.
static const char *next_line(TextLines *lines) {
  const char *at = lines_next(lines);
  if (!at) return NULL;

  const size_t mark_bytes = strlen(UTF8_BYTE_ORDER_MARK);
  if (lines->count == 1 && strncmp(at, UTF8_BYTE_ORDER_MARK, mark_bytes) == 0) at += mark_bytes;
  return skip_blanks(at);
}

// Only blank lines and comments may come before the banner.
static bool find_banner(InputFile *file, TextLines *lines) {
  for (const char *at = next_line(lines); at; at = next_line(lines)) {
    if (take_banner(&at)) {
      lines_finish(lines, at);
      return read_banner(file, lines->count, at);
    }

    if (!market_line_is_over(at))
      return input_refuse(file, lines->count,
                          "this is neither a PETSc binary nor a Matrix Market file, which opens "
                          "with a banner such as '%%%%MatrixMarket matrix coordinate real "
                          "general', not '%s'",
                          excerpt_of_line(at).text);
    lines_finish(lines, at);
  }

  if (lines->too_long)
    return input_refuse(file, lines->count,
                        "this is no PETSc binary or Matrix Market file: the line is longer than "
                        "the limit of %d bytes",
                        MAX_LINE_BYTES);
  return input_refuse(file, lines->count,
                      "the file is empty: it has no Matrix Market banner or entries");
}

// It is the first after the banner that is neither blank nor a comment.
static bool find_size_line(InputFile *file, TextLines *lines) {
  for (const char *at = next_line(lines); at; at = next_line(lines)) {
    if (!market_line_is_over(at)) return read_size_line(file, lines, at);
    lines_finish(lines, at);
  }

  if (lines->too_long)
    return input_refuse(file, lines->count, "the line is longer than the limit of %d bytes",
                        MAX_LINE_BYTES);
  return input_refuse(file, lines->count, "the file is truncated: it ends before the size line");
}

bool market_read_header(InputFile *file) {
  file->header.kind = FILE_MATRIX_MARKET;

  TextLines lines = lines_open(file, 0, file->bytes, true);
  const bool accepted = find_banner(file, &lines) && find_size_line(file, &lines);
  lines_close(&lines);
  return accepted;
}
