// The syntax of an options file: line endings, spaces, quotes and comments.
#include "options/file_text.h"

#include "base/error.h"

#include <string.h>

static const char BLANKS[] = " \t\f";

// In UTF-8.
static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
static const char NO_BREAK_SPACE[] = "\xc2\xa0";

char *file_text_clean(char *text) {
  if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) text += strlen(BYTE_ORDER_MARK);

  for (char *space = strstr(text, NO_BREAK_SPACE); space; space = strstr(space, NO_BREAK_SPACE))
    memset(space, ' ', strlen(NO_BREAK_SPACE));
  return text;
}

char *file_text_take_line(char **text) {
  char *line = *text;
  char *end = line + strcspn(line, "\r\n");

  if (end[0] == '\r' && end[1] == '\n')
    *text = end + 2;
  else if (end[0] != '\0')
    *text = end + 1;
  else
    *text = end;

  *end = '\0';
  return line;
}

static bool ends_line(char c) { return c == '\0' || c == '#'; }

static bool ends_word(char c) { return ends_line(c) || strchr(BLANKS, c); }

// A quote opens only where a value starts: "a b", --label="a b" or :"a b". The one in Bob's does
// not.
static bool opens_quote(char c, const char *word, size_t length) {
  if (c != '"' && c != '\'') return false;
  return length == 0 || word[length - 1] == '=' || word[length - 1] == ':';
}

// Takes the quotes out of the word that starts at `word`, and ends it with a 0. Returns the rest of
// the line, or NULL if a quote is left open.
static char *take_word(char *word) {
  size_t length = 0;
  char open_quote = '\0';
  char *next = word;
  for (; *next; next++) {
    if (!open_quote && ends_word(*next)) break;

    if (!open_quote && opens_quote(*next, word, length)) {
      open_quote = *next;
    } else if (*next == open_quote) {
      open_quote = '\0';
    } else {
      word[length] = *next;
      length++;
    }
  }
  if (open_quote) return NULL;

  // The 0 may take the place of the blank after the word, so step over that first.
  if (!ends_line(*next)) next++;
  word[length] = '\0';
  return next;
}

bool file_text_split_line(char *line, LineWords *words, const char *where) {
  words->count = 0;
  char *next = line + strspn(line, BLANKS);
  while (!ends_line(*next)) {
    if (words->count == MAX_WORDS_PER_LINE)
      return error_raise(STATUS_BAD_INPUT, "%smore than %d words on a line", where, words->count);
    words->word[words->count] = next;
    words->count++;

    next = take_word(next);
    if (!next) return error_raise(STATUS_BAD_INPUT, "%sa quote is not closed", where);
    next += strspn(next, BLANKS);
  }
  return true;
}
