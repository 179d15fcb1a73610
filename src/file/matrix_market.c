// The entries of a Matrix Market file.
#include "file/matrix_market.h"

#include "base/notes.h"
#include "base/text.h"
#include "file/decimal.h"

#include <inttypes.h>
#include <math.h>

// MATLAB and NumPy write whole numbers as 1.0e+00. But "1.000" is a thousand to half the world.
static const char *parse_whole_as_real(const char *word, int64_t *number) {
  double value = 0;
  const char *end = decimal_parse(word, &value);
  if (!end || !ends_word(end) || value < 0 || value > 9e18 || value != floor(value)) return NULL;
  if (end - word > 4 && end[-4] == '.' && strspn(end - 3, "0123456789") == 3) return NULL;
  *number = (int64_t)value;
  return end;
}

inline const char *market_parse_whole(const char *word, int64_t *number) {
  enum { SAFE_DIGITS = 18 };
  const char *at = word;
  uint64_t sum = 0;
  for (; is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
  *number = (int64_t)sum;
  if (at > word && at - word <= SAFE_DIGITS && ends_word(at)) return at;
  return parse_whole_as_real(word, number);
}

MarketReader market_open(const InputFile *file, int part, int parts, bool with_values) {
  const int64_t body_at = file->header.body_at, bytes = file->bytes - body_at;
  const int64_t first = even_split(bytes, parts, part), end = even_split(bytes, parts, part + 1);
  return (MarketReader){lines_open(file, body_at + first, body_at + end, first == 0), with_values,
                        .upper_line = INFINITY, .lower_line = INFINITY};
}

PRINTF_LIKE(2) static const char *fail(MarketReader *reader, const char *format, ...) {
  APPEND_ARGUMENTS(reader->fault, format);
  return NULL;
}

static const char *fail_on_word(MarketReader *reader, const char *at, const char *name,
                                const char *expected) {
  if (market_line_is_over(at))
    return fail(reader, "the entry has no %s; the line or the file is truncated", name);
  if (!*at) return fail(reader, "there are zero bytes here; the file is damaged or truncated");
  const Excerpt word = excerpt_of_word(at);
  return fail(reader, "the %s '%s' is not %s%s", name, word.text, expected,
              strpbrk(word.text, ",;") ? "; use spaces between numbers, and a decimal point" : "");
}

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

// Returns how far it has read, or NULL after a fault.
static inline const char *read_entry(MarketReader *reader, const char *at, Entry *entry) {
  const MatrixHeader *header = &reader->lines.file->header;
  *entry = (Entry){.value = 1};
  if (!(at = read_index(reader, at, "row", &entry->row))) return NULL;
  if (!(at = read_index(reader, at, "column", &entry->column))) return NULL;
  if (!reader->with_values) return at;
  if (!header->pattern) {
    const char *end = decimal_parse(at, &entry->value);
    if (!end || !(ends_word(end) || *end == '%') || isinf(entry->value))
      return fail_on_word(reader, at, "value", "a finite FP64 number");
    at = skip_blanks(end);
  }
  if (!market_line_is_over(at))
    return fail(reader, "unexpected '%s' after the entry; the banner says %s",
                excerpt_of_line(at).text,
                header->pattern ? "'pattern', which has no values" : "it has one real value");
  if (header->storage == STORED_SKEW && entry->row == entry->column && entry->value != 0)
    return fail(reader, "a skew-symmetric matrix cannot have a nonzero on its diagonal");
  return at;
}

int market_read(MarketReader *reader, Entry *entries, int room) {
  TextLines *lines = &reader->lines;
  const Storage storage = lines->file->header.storage;
  int count = 0;
  if (reader->fault[0]) return 0;
  for (const char *at; count + 2 <= room && (at = lines_next(lines)); lines_finish(lines, at)) {
    at = skip_blanks(at);
    if (market_line_is_over(at)) continue;
    if (!(at = read_entry(reader, at, &entries[count]))) break;
    const Entry entry = entries[count++];
    reader->entries++;
    reader->last_entry_line = lines->count;
    if (storage == STORED_WHOLE || entry.row == entry.column) continue;
    entries[count++] =
        (Entry){entry.column, entry.row, storage == STORED_SKEW ? -entry.value : entry.value};
    double *first = entry.row < entry.column ? &reader->upper_line : &reader->lower_line;
    if (isinf(*first)) *first = (double)lines->count;
  }
  if (lines->too_long)
    fail(reader, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
  return count;
}

bool market_close(MarketReader *reader, MarketPlace before) {
  reader->may_be_cut = reader->entries > 0 && reader->last_entry_line == reader->lines.count &&
                       lines_ended_within_word(&reader->lines);
  lines_close(&reader->lines);
  if (!reader->fault[0]) return true;
  const InputFile *file = reader->lines.file;
  const int64_t line = before.lines + reader->lines.count, promised = file->header.entries;
  if (before.entries + reader->entries < promised || reader->with_values || reader->lines.too_long)
    return input_refuse(file, line, "%s", reader->fault);
  return input_refuse(file, line,
                      "the %" PRId64 " entries that line %" PRId64
                      " declares end before this, so remove the extra lines",
                      promised, file->header.size_line);
}

static int64_t line_of_entry(const InputFile *file, int part, int parts, int64_t entry) {
  MarketReader reader = market_open(file, part, parts, false);
  Entry pair[2];
  while (reader.entries <= entry && market_read(&reader, pair, COUNT_OF(pair))) continue;
  lines_close(&reader.lines);
  return reader.lines.count;
}

bool market_check_count(const MarketReader *reader, int part, int parts, MarketPlace before) {
  const InputFile *file = reader->lines.file;
  const int64_t promised = file->header.entries, found = before.entries + reader->entries;
  if (before.entries <= promised && found > promised)
    return input_refuse(
        file, before.lines + line_of_entry(file, part, parts, promised - before.entries),
        "there are more entries than the %" PRId64 " that line %" PRId64 " declares; correct that "
        "count, or remove the extra lines",
        promised, file->header.size_line);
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
  return isinf(upper_line) || isinf(lower_line) ||
         input_refuse(file, (int64_t)fmax(upper_line, lower_line),
                      "a symmetric or skew-symmetric file stores one triangle, but line %.0f is "
                      "above the diagonal and line %.0f below it; if the file holds both, its "
                      "banner must say 'general'",
                      upper_line, lower_line);
}
