// Prints the lines that the reports of all modes have in common.
#include "report/lines.h"

#include "base/notes.h"
#include "base/streams.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void print_line(const char *label, const char *format, ...) {
  enum { LABEL_COLUMNS = 14 };
  printf("%-*s ", LABEL_COLUMNS, label);

  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);

  putchar('\n');
}

void print_rule(void) { puts("==========================================="); }

const char *printable(const char *text) {
  static char clean[OPTION_TEXT_BYTES];
  snprintf(clean, sizeof clean, "%s", text);

  for (char *at = clean; *at; at++)
    if (iscntrl((unsigned char)*at)) *at = '?';
  return clean;
}

void print_warnings(void) {
  for (int i = 0; i < note_count(); i++) print_line("Warning:", "%s", printable(note_text(i)));
}

void print_verdict(const Verdict *verdict) {
  if (verdict_has_failed(verdict))
    print_line("Validation:", "FAILED (%s)", printable(verdict->failure));
  else
    print_line("Validation:", "PASSED");
  streams_flush();
}
