// The entries of a Matrix Market file.
#include "file/matrix_market.h"

#include "base/notes.h"
#include "base/text.h"
#include "file/decimal.h"

#include <inttypes.h>
#include <math.h>

// Any number of so many digits fits an int64_t, and so does any up to LARGEST_WHOLE.
enum { SAFE_DIGITS = 18 };
static const double LARGEST_WHOLE = 9e18;

// The most that one line gives: an entry and its mirror image.
enum { ENTRIES_PER_LINE = 2 };

// "1.000" is a thousand to half the world.
static bool may_have_thousands_point(const char *word, const char *end) {
  return end - word > 4 && end[-4] == '.' && strspn(end - 3, "0123456789") == 3;
}

// MATLAB and NumPy write whole numbers as 1.0e+00.
static const char *parse_whole_as_real(const char *word, int64_t *number) {
  double value = 0;
  const char *end = decimal_parse(word, &value);
  if (!end || !ends_word(end)) return NULL;
  if (value < 0 || value > LARGEST_WHOLE || value != floor(value)) return NULL;
  if (may_have_thousands_point(word, end)) return NULL;

  *number = (int64_t)value;
  return end;
}

inline const char *market_parse_whole(const char *word, int64_t *number) {
  const char *at = word;
  uint64_t sum = 0;
  for (; is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
  *number = (int64_t)sum;

  const bool is_plain = at > word && at - word <= SAFE_DIGITS && ends_word(at);
  if (is_plain) return at;
  return parse_whole_as_real(word, number);
}

MarketReader market_open(const InputFile *file, int part, int parts, MarketPass pass) {
  const int64_t body_at = file->header.body_at;
  const int64_t body_bytes = file->bytes - body_at;
  const int64_t first = body_at + even_split(body_bytes, parts, part);
  const int64_t end = body_at + even_split(body_bytes, parts, part + 1);
  const bool at_line_start = first == body_at;

  return (MarketReader){.lines = lines_open(file, first, end, at_line_start),
                        .pass = pass,
                        .first_upper_line = INFINITY,
                        .first_lower_line = INFINITY};
}

// Keeps the fault until market_close knows its line's number. Returns NULL.
PRINTF_LIKE(2) static const char *fail(MarketReader *reader, const char *format, ...) {
  APPEND_ARGUMENTS(reader->fault, format);
  return NULL;
}

static const char *fail_on_word(MarketReader *reader, const char *at, const char *name,
                                const char *expected) {
  if (market_line_is_over(at))
    return fail(reader, "the entry has no %s; the line or the file is truncated", name);
  if (*at == '\0')
    return fail(reader, "there are zero bytes here; the file is damaged or truncated");

  const Excerpt word = excerpt_of_word(at);
  const bool has_separator = strpbrk(word.text, ",;") != NULL;
  const char *advice = has_separator ? "; use spaces between numbers, and a decimal point" : "";
  return fail(reader, "the %s '%s' is not %s%s", name, word.text, expected, advice);
}

// The read_ functions return how far they have read, or NULL after a fault.
static inline const char *read_index(MarketReader *reader, const char *at, const char *name,
                                     GlobalIndex *index) {
  const GlobalIndex rows = reader->lines.file->header.rows;
  int64_t number = 0;
  const char *end = market_parse_whole(at, &number);
  if (!end) return fail_on_word(reader, at, name, "a positive whole number");
  if (number < 1 || number > rows)
    return fail(reader, "%s %" PRId64 " is out of range: %ss count from 1 to %" PRId64, name,
                number, name, rows);

  *index = number - 1;
  return skip_blanks(end);
}

static inline const char *read_value(MarketReader *reader, const char *at, double *value) {
  const char *end = decimal_parse(at, value);
  const bool is_number = end && (ends_word(end) || *end == '%');
  if (!is_number || isinf(*value)) return fail_on_word(reader, at, "value", "a finite FP64 number");
  return skip_blanks(end);
}

static inline const char *read_entry(MarketReader *reader, const char *at, Entry *entry) {
  const MatrixHeader *header = &reader->lines.file->header;
  *entry = (Entry){.value = 1}; // as in a pattern, which has no values

  at = read_index(reader, at, "row", &entry->row);
  if (!at) return NULL;
  at = read_index(reader, at, "column", &entry->column);
  if (!at) return NULL;
  if (reader->pass == MARKET_INDICES_ONLY) return at;

  if (!header->pattern) at = read_value(reader, at, &entry->value);
  if (!at) return NULL;

  if (!market_line_is_over(at))
    return fail(reader, "unexpected '%s' after the entry; the banner says %s",
                excerpt_of_line(at).text,
                header->pattern ? "'pattern', which has no values" : "it has one real value");
  if (header->storage == STORED_SKEW && entry->row == entry->column && entry->value != 0)
    return fail(reader, "a skew-symmetric matrix cannot have a nonzero on its diagonal");
  return at;
}

// Notes the line if it has the first entry of its triangle.
static inline void note_triangle(MarketReader *reader, Entry entry) {
  double *first_line =
      entry.row < entry.column ? &reader->first_upper_line : &reader->first_lower_line;
  if (isinf(*first_line)) *first_line = (double)reader->lines.count;
}

// Takes the entry of a line. Returns how many are now in `entries`: itself, and any mirror image.
static inline int accept_entry(MarketReader *reader, Storage storage, Entry *entries) {
  const Entry entry = entries[0];
  reader->entries++;
  reader->last_entry_line = reader->lines.count;
  if (storage == STORED_WHOLE || entry.row == entry.column) return 1;

  entries[1] = mirror_image(entry);
  if (storage == STORED_SKEW) entries[1].value = -entry.value;
  note_triangle(reader, entry);
  return 2;
}

int market_read(MarketReader *reader, Entry *entries, int room) {
  if (reader->fault[0]) return 0;

  TextLines *lines = &reader->lines;
  const Storage storage = lines->file->header.storage;
  int count = 0;
  while (count + ENTRIES_PER_LINE <= room) {
    const char *at = lines_next(lines);
    if (!at) break;

    at = skip_blanks(at);
    if (!market_line_is_over(at)) {
      at = read_entry(reader, at, &entries[count]);
      if (!at) break;
      count += accept_entry(reader, storage, &entries[count]);
    }
    lines_finish(lines, at);
  }

  if (lines->too_long)
    fail(reader, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
  return count;
}

bool market_close(MarketReader *reader, MarketPlace before) {
  TextLines *lines = &reader->lines;
  const bool ends_with_entry = reader->entries > 0 && reader->last_entry_line == lines->count;
  reader->may_be_cut = ends_with_entry && lines_ended_within_word(lines);
  lines_close(lines);
  if (!reader->fault[0]) return true;

  // What follows the last entry was not meant as one, so its indices are not the fault.
  const InputFile *file = lines->file;
  const int64_t line = before.lines + lines->count;
  const int64_t promised = file->header.entries;
  const bool is_past_entries = before.entries + reader->entries >= promised;
  if (is_past_entries && reader->pass == MARKET_INDICES_ONLY && !lines->too_long)
    return input_refuse(file, line,
                        "the %" PRId64 " entries that line %" PRId64
                        " declares end before this, so remove the extra lines",
                        promised, file->header.size_line);

  return input_refuse(file, line, "%s", reader->fault);
}

// Reads a part again, an entry at a time, to find a line for a message. `entry` counts from 0.
static int64_t line_of_entry(const InputFile *file, int part, int parts, int64_t entry) {
  MarketReader reader = market_open(file, part, parts, MARKET_INDICES_ONLY);
  Entry of_line[ENTRIES_PER_LINE];
  while (reader.entries <= entry) {
    if (market_read(&reader, of_line, ENTRIES_PER_LINE) == 0) break;
  }
  lines_close(&reader.lines);
  return reader.lines.count;
}

bool market_check_count(const MarketReader *reader, int part, int parts, MarketPlace before) {
  const InputFile *file = reader->lines.file;
  const int64_t promised = file->header.entries;
  const int64_t found = before.entries + reader->entries;

  const bool holds_first_extra = before.entries <= promised && found > promised;
  if (holds_first_extra) {
    const int64_t line = before.lines + line_of_entry(file, part, parts, promised - before.entries);
    return input_refuse(file, line,
                        "there are more entries than the %" PRId64 " that line %" PRId64
                        " declares; correct that count, or remove the extra lines",
                        promised, file->header.size_line);
  }

  if (part == parts - 1 && found < promised)
    return input_refuse(file, before.lines + reader->lines.count,
                        "the file is truncated: it ends after %" PRId64 " of the %" PRId64
                        " entries that line %" PRId64 " declares",
                        found, promised, file->header.size_line);
  return true;
}

void market_warn_of_cut(const InputFile *file, int64_t line) {
  note_add("the matrix file ends in line %" PRId64
           " with no newline, so it may be cut inside its last %s; if it is whole, add the newline",
           line, file->header.pattern ? "column" : "value");
}

bool market_check_triangles(const InputFile *file, double upper_line, double lower_line) {
  if (isinf(upper_line) || isinf(lower_line)) return true;

  return input_refuse(file, (int64_t)fmax(upper_line, lower_line),
                      "a symmetric or skew-symmetric file stores one triangle, but line %.0f is "
                      "above the diagonal and line %.0f below it; if the file holds both, its "
                      "banner must say 'general'",
                      upper_line, lower_line);
}
