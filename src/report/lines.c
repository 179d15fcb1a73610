// Prints the lines that the reports of all modes have in common.
#include "report/lines.h"

#include "base/notes.h"
#include "base/streams.h"

#include <stdarg.h>
#include <stdio.h>

void print_line(const char *label, const char *format, ...) {
  printf("%-14s ", label);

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
    if ((unsigned char)*at < ' ') *at = '?';
  return clean;
}

void print_warnings(void) {
  for (int i = 0; i < note_count(); i++) print_line("Warning:", "%s", printable(note_text(i)));
}

static void print_suspects(const Options *options, const Suspects *suspects) {
  for (int i = 0; i < suspects->count; i++) {
    const Suspect *suspect = &suspects->list[i];
    const bool rests_on_times = suspect->kind != SUSPECT_WRONG;
    if (rests_on_times && !options->print_timing) continue;

    print_line("Suspect:", "%s, rank %d on %s: %s", suspect_kind_names[suspect->kind],
               suspect->rank, printable(suspect->host), suspect->text);
  }
}

void print_ending(const Options *options, const Verdict *verdict, const Suspects *suspects) {
  if (options->options_left) options_print_unused(options, stdout);
  print_warnings();
  print_suspects(options, suspects);

  print_rule();
  if (verdict_has_failed(verdict))
    print_line("Validation:", "FAILED (%s)", printable(verdict->failure));
  else
    print_line("Validation:", "PASSED");
  streams_flush();
}
