// Keeps a buffer filled with whole lines, and quotes from them for messages.
#include "file/text_lines.h"

#include "base/memory.h"

enum {
  BUFFER_BYTES = MAX_LINE_BYTES + 2, // the longest line, with its CRLF
  PADDING = 16, // for a last line's missing LF, and the eight bytes that lines_finish reads there
};

TextLines lines_open(const InputFile *file, int64_t first, int64_t end, bool at_line_start) {
  char *buffer = ALLOCATE(char, BUFFER_BYTES + PADDING);
  TextLines lines = {.file = file,
                     .range_end = min64(end, file->bytes),
                     .buffer = buffer,
                     .buffer_at = first,
                     .next = buffer,
                     .stop = buffer};
  if (at_line_start) return lines;

  // Skip the line that the byte before the range belongs to. That byte may be its end.
  lines.buffer_at = first - 1;
  if (lines_refill(&lines)) lines_finish(&lines, lines.next);
  return lines;
}

void lines_close(TextLines *lines) { memory_release(lines->buffer); }

// How many of the buffer's bytes are whole lines.
static int64_t whole_line_bytes(const TextLines *lines) {
  int64_t bytes = lines->filled;
  const bool holds_end_of_file = lines->buffer_at + bytes >= lines->file->bytes;
  if (holds_end_of_file) return bytes;

  if (lines->buffer[bytes - 1] == '\r') bytes--; // its LF may be the next byte
  while (bytes > 0 && !ends_line(lines->buffer[bytes - 1])) bytes--;
  return bytes;
}

bool lines_refill(TextLines *lines) {
  const int64_t offset = lines_offset(lines);
  if (offset >= lines->range_end) return false;

  // Keep the start of the line that was cut off.
  char *buffer = lines->buffer;
  const int64_t kept = lines->buffer_at + lines->filled - offset;
  memmove(buffer, lines->next, (size_t)kept);
  lines->buffer_at = offset;
  lines->next = buffer;
  lines->stop = buffer;

  lines->filled = min64(BUFFER_BYTES, lines->file->bytes - offset);
  if (!input_read(lines->file, offset + kept, lines->filled - kept, buffer + kept)) {
    lines->range_end = 0;
    return false;
  }
  buffer[lines->filled] = '\n'; // in case the file's last line has none

  const int64_t whole = whole_line_bytes(lines);
  if (whole == 0) {
    lines->too_long = true;
    lines->count++;
    lines->range_end = 0;
    return false;
  }

  lines->stop = buffer + min64(whole, lines->range_end - offset);
  return true;
}

static char printable(char c) {
  if (c == '\t') return ' ';
  if (c < ' ' || c > '~') return '?';
  return c;
}

static Excerpt excerpt(const char *text, const char *end) {
  Excerpt shown = {.text = ""};
  const int64_t room = sizeof shown.text - sizeof "...";
  const int64_t length = end - text;

  for (int64_t i = 0; i < min64(length, room); i++) shown.text[i] = printable(text[i]);
  if (length > room) memcpy(shown.text + room, "...", sizeof "...");
  return shown;
}

Excerpt excerpt_of_word(const char *at) {
  const char *end = at;
  while (!ends_word(end)) end++;
  return excerpt(at, end);
}

Excerpt excerpt_of_line(const char *at) {
  const char *end = at;
  while (!ends_line(*end)) end++;
  return excerpt(at, end);
}
