// Building and matching texts.
#pragma once

#include "base/error.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Both add to the text in an array, as much as fits. The second takes the caller's own `...`.
#define APPEND(array, ...)                                                                         \
  snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)
#define APPEND_ARGUMENTS(array, format)                                                            \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  vsnprintf((array) + strlen(array), sizeof(array) - strlen(array), format, arguments);            \
  va_end(arguments)

// `patterns` are the shell's, separated by spaces. Letter case is ignored.
static inline bool matches_any(const char *name, const char *patterns) {
  for (const char *at = patterns; *at; at += strspn(at, " ")) {
    char pattern[64];
    at += snprintf(pattern, sizeof pattern, "%.*s", (int)strcspn(at, " "), at);
    if (fnmatch(pattern, name, FNM_CASEFOLD) == 0) return true;
  }
  return false;
}

// An extended regular expression. Letter case is ignored. Ends the job rather than guess.
static inline bool matches_expression(const char *text, const char *pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
    error_abort(STATUS_REFUSED, "out of memory: cannot compile a regular expression");
  const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
  regfree(&compiled);
  return found;
}
