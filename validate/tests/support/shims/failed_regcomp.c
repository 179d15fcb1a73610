// Leaves no memory for compiling a regular expression.
#include <regex.h>

int regcomp(regex_t *compiled, const char *pattern, int flags) {
  (void)compiled, (void)pattern, (void)flags;
  return REG_ESPACE;
}
