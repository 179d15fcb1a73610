// Splits the text of an options file into lines, and a line into words. All work in place.
#pragma once

#include "base/types.h"

enum { MAX_WORDS_PER_LINE = 256 };

typedef struct {
  int count;
  char *word[MAX_WORDS_PER_LINE];
} LineWords;

// Drops what editors and web pages add unseen. Returns where the text now starts.
char *file_text_clean(char *text);

// Returns the first line of `*text`, and moves `*text` on to the next. Any line ending will do.
char *file_text_take_line(char **text);

// Quotes keep spaces and '#' in a value. Otherwise '#' starts a comment, even inside a word, as in
// PETSc. Raises STATUS_BAD_INPUT, in a message that starts with `where`, and returns false if the
// line cannot be split.
bool file_text_split_line(char *line, LineWords *words, const char *where);
