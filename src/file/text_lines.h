// The lines that start within a range of a file's bytes. Ranges that tile a file share out its
// lines, each to exactly one. A line ends with LF, CRLF, CR or the end of the file.
#pragma once

#include "file/input_file.h"

#include <string.h>

#ifndef MAX_LINE_BYTES // the fuzzer lowers it, to reach the refills with small inputs
#define MAX_LINE_BYTES 500000
#endif

typedef struct {
  const InputFile *file;
  int64_t range_end; // in the file; 0 once reading has stopped at a fault
  int64_t count;     // of the lines handed out
  bool too_long;     // the last of them is, and reading has stopped

  char *buffer;
  int64_t buffer_at; // its place in the file
  int64_t filled;    // its bytes

  // The whole lines of the range that are in the buffer, and have not been handed out.
  const char *next;
  const char *stop;
} TextLines;

// Unless `at_line_start`, the range opens with the rest of a line that is someone else's.
TextLines lines_open(const InputFile *file, int64_t first, int64_t end, bool at_line_start);
void lines_close(TextLines *lines);
// For lines_next. Returns false at the end of the range, and after a fault.
bool lines_refill(TextLines *lines);

static inline bool ends_line(char c) { return c == '\n' || c == '\r'; }

// The next line, which always has its CR or LF, or NULL. Call lines_finish before the next.
static inline const char *lines_next(TextLines *lines) {
  if (lines->next >= lines->stop && !lines_refill(lines)) return NULL;
  lines->count++;
  return lines->next;
}

// Whether any of eight bytes is CR or lower, as line endings are. Subtracting CR + 1 from such a
// byte sets its top bit, which was clear before.
static inline bool has_control_byte(uint64_t bytes) {
  const uint64_t each_byte = 0x0101010101010101;
  const uint64_t top_bits = each_byte * 0x80;
  return ((bytes - each_byte * ('\r' + 1)) & ~bytes & top_bits) != 0;
}

// Moves on to the next line. `at` is anywhere in the current one. The first pass over a file skips
// every value this way, so it takes eight bytes at a time.
static inline void lines_finish(TextLines *lines, const char *at) {
  while (!ends_line(*at)) {
    uint64_t bytes = 0;
    memcpy(&bytes, at, sizeof bytes);
    if (has_control_byte(bytes)) {
      at++;
      while ((unsigned char)*at > '\r') at++;
    } else {
      at += sizeof bytes;
    }
  }

  const bool is_crlf = at[0] == '\r' && at[1] == '\n';
  lines->next = is_crlf ? at + 2 : at + 1;
}

// Where in the file the next line starts.
static inline int64_t lines_offset(const TextLines *lines) {
  return lines->buffer_at + (lines->next - lines->buffer);
}

// In UTF-8, as in text that was pasted from a web page.
static inline bool is_no_break_space(const char *at) { return at[0] == '\xc2' && at[1] == '\xa0'; }

static inline const char *skip_blanks(const char *at) {
  while (true) {
    if (*at == ' ' || *at == '\t' || *at == '\f')
      at++;
    else if (is_no_break_space(at))
      at += 2;
    else
      return at;
  }
}

static inline bool ends_word(const char *at) {
  return *at == ' ' || ends_line(*at) || skip_blanks(at) != at;
}

// Whether the line last finished ran into the end of the file, with no blank or line ending first.
static inline bool lines_ended_within_word(const TextLines *lines) {
  const bool lacked_line_ending = lines_offset(lines) > lines->file->bytes;
  return lacked_line_ending && !ends_word(lines->buffer + lines->filled - 1);
}

typedef struct {
  char text[48];
} Excerpt;

// The start of a word, or of the rest of a line, made safe to print.
Excerpt excerpt_of_word(const char *at);
Excerpt excerpt_of_line(const char *at);
