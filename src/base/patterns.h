// Matching a text against patterns. Letter case is ignored.
#pragma once

#include "base/error.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

// `patterns` are the shell's, separated by spaces.
static inline bool matches_any(const char *name, const char *patterns) {
  const char *next = patterns;
  while (*next) {
    const int length = (int)strcspn(next, " ");
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%.*s", length, next);
    if (fnmatch(pattern, name, FNM_CASEFOLD) == 0) return true;

    next += length;
    next += strspn(next, " ");
  }
  return false;
}

// `pattern` is an extended regular expression. Ends the job rather than guess.
static inline bool matches_expression(const char *text, const char *pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
    error_abort(STATUS_REFUSED, "out of memory: cannot compile a regular expression");

  const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
  regfree(&compiled);
  return found;
}
