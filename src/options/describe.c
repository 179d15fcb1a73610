// The option table as help text, as JSON, and as a list of what went unused.
#include "options/table.h"

#include <math.h>
#include <string.h>

void options_print_help(FILE *stream) {
  fputs("Usage: mpirun -n RANKS halocg [options]\n"
        "Times a distributed sparse product or a Jacobi-CG solve, validates it, and prints a\n"
        "figure of merit. Example: mpirun -n 2 halocg -n 128 -json result.json\n",
        stream);
  for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
    if (spec->kind == OPTION_SECTION) {
      fprintf(stream, "\n%s\n", spec->help);
      continue;
    }
    char choices[256] = "";
    if (spec->choices) option_join_choices(spec, "|", choices, sizeof choices);
    enum { HELP_COLUMN = 28 };
    int used = fprintf(stream, "  -%s %s", spec->name, spec->argument ? spec->argument : choices);
    if (used >= HELP_COLUMN) used = fprintf(stream, "\n") - 1;
    fprintf(stream, "%*s%s", HELP_COLUMN - used, "", spec->help);
    if (*spec->preset && strcmp(spec->preset, "false") != 0) fprintf(stream, " [%s]", spec->preset);
    fputc('\n', stream);
  }
  fputs("\nExit status: 0 valid, 1 not converged or not valid, 2 bad option or input,\n"
        "3 the system refused memory, a device or a file.\n",
        stream);
}

void options_write_json(const Options *options, Json *json) {
  for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
    const void *field = (const char *)options + spec->value_at;
    if (spec->kind == OPTION_INTEGER || spec->kind == OPTION_REAL) {
      const double value =
          spec->kind == OPTION_REAL ? *(const double *)field : (double)*(const int64_t *)field;
      const bool given = *(const int *)((const char *)options + spec->given_at);
      const bool unset = value == 0 && (spec->min > 0 || (!*spec->preset && !given));
      json_number(json, spec->name, unset ? NAN : value);
    } else if (spec->kind == OPTION_FLAG) {
      json_bool(json, spec->name, *(const bool *)field);
    } else if (spec->kind == OPTION_VIEWER) {
      json_bool(json, spec->name, ((const Viewer *)field)->on);
    } else if (spec->kind == OPTION_CHOICE) {
      json_string(json, spec->name, spec->choices[*(const int *)field]);
    } else if (spec->kind == OPTION_TEXT) {
      json_string(json, spec->name, *(const char *)field ? field : NULL);
    }
  }
}

static int print_if_unused(FILE *stream, const char *name, bool given, bool used) {
  if (given && !used) fprintf(stream, "Option left: name:-%s\n", name);
  return given && !used;
}

#define SECTION(title) used = true;
#define USED_IF(condition) used = (condition);
#define FLAG(name, ...) unused += print_if_unused(stream, #name, o->given.name, used);
#define INTEGER FLAG
#define REAL FLAG
#define CHOICE FLAG
#define TEXT FLAG
#define VIEWER FLAG

void options_print_unused(const Options *o, FILE *stream) {
  int unused = 0;
  bool used = false;
#include "options/table.def"
  if (!unused) fputs("There are no unused options.\n", stream);
}
