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
  int64_t range_end;
  int64_t count; // of the lines handed out
  bool too_long; // the last of them is, and reading has stopped
  char *buffer;
  int64_t buffer_at, filled; // the buffer's place in the file, and its bytes
  const char *next, *stop;   // the whole lines of the range that are in the buffer
} TextLines;

// Unless `at_line_start`, the range opens with the rest of a line that is someone else's.
TextLines lines_open(const InputFile *file, int64_t first, int64_t end, bool at_line_start);
void lines_close(TextLines *lines);
bool lines_refill(TextLines *lines);

static inline bool ends_line(char c) { return c == '\n' || c == '\r'; }

// The next line, which always has its CR or LF, or NULL. Call lines_finish before the next.
static inline const char *lines_next(TextLines *lines) {
  if (lines->next >= lines->stop && !lines_refill(lines)) return NULL;
  lines->count++;
  return lines->next;
}

// `at` is anywhere in the current line.
static inline void lines_finish(TextLines *lines, const char *at) {
  const uint64_t ones = UINT64_MAX / 255;
  while (!ends_line(*at)) {
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    const bool has_control = (word - ones * ('\r' + 1)) & ~word & ones * 0x80;
    if (has_control)
      for (at++; (unsigned char)*at > '\r';) at++;
    else
      at += sizeof word;
  }
  lines->next = at + 1 + (at[0] == '\r' && at[1] == '\n');
}

// Where in the file the next line starts.
static inline int64_t lines_offset(const TextLines *lines) {
  return lines->buffer_at + (lines->next - lines->buffer);
}

// Skips spaces, tabs, and the no-break spaces of text pasted from a web page.
static inline const char *skip_blanks(const char *at) {
  for (;; at++) {
    if (*at == ' ') continue;
    if (*at == '\xc2' && at[1] == '\xa0')
      at++;
    else if (*at != '\t' && *at != '\f')
      return at;
  }
}

static inline bool ends_word(const char *at) {
  return *at == ' ' || ends_line(*at) || skip_blanks(at) != at;
}

// Whether the line last finished ran into the end of the file, with no blank or line ending first.
static inline bool lines_ended_within_word(const TextLines *lines) {
  return lines_offset(lines) > lines->file->bytes && !ends_word(lines->buffer + lines->filled - 1);
}

typedef struct {
  char text[48];
} Excerpt;

// The start of a word, or of the rest of a line, made safe to print.
Excerpt excerpt_of_word(const char *at);
Excerpt excerpt_of_line(const char *at);
