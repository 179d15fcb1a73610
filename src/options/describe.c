// The option table as help text, as JSON, and as a list of what went unused.
#include "options/table.h"

#include <string.h>

enum { HELP_COLUMN = 28 }; // where the explanation of an option starts

static void print_option_help(FILE *stream, const OptionSpec *spec) {
  char choices[256] = "";
  if (spec->choices) option_join_choices(spec, "|", choices, sizeof choices);

  int column = fprintf(stream, "  -%s %s", spec->name, spec->argument ? spec->argument : choices);
  if (column >= HELP_COLUMN) {
    fputc('\n', stream);
    column = 0;
  }
  fprintf(stream, "%*s%s", HELP_COLUMN - column, "", spec->help);

  const bool shows_default = *spec->preset && strcmp(spec->preset, "false") != 0;
  if (shows_default) fprintf(stream, " [%s]", spec->preset);
  fputc('\n', stream);
}

void options_print_help(FILE *stream) {
  fputs("Usage: mpirun -n RANKS halocg [options]\n"
        "Times a distributed sparse product or a Jacobi-CG solve, validates it, and prints a\n"
        "figure of merit. Example: mpirun -n 2 halocg -n 128 -json result.json\n",
        stream);

  for (int i = 0; i < option_count; i++) {
    const OptionSpec *spec = &option_table[i];
    if (spec->kind == OPTION_SECTION)
      fprintf(stream, "\n%s\n", spec->help);
    else
      print_option_help(stream, spec);
  }

  fputs("\nExit status: 0 valid, 1 not converged or not valid, 2 bad option or input,\n"
        "3 the system refused memory, a device or a file.\n",
        stream);
}

// A number that was never set is 0 in Options, and null in the result.
static void write_number(const Options *options, const OptionSpec *spec, double value, Json *json) {
  const int *given = (const int *)((const char *)options + spec->given_at);
  const bool was_set = *given || *spec->preset;
  const bool zero_is_a_value = was_set && spec->min <= 0;

  if (value == 0 && !zero_is_a_value)
    json_null(json, spec->name);
  else
    json_number(json, spec->name, value);
}

static void write_option(const Options *options, const OptionSpec *spec, Json *json) {
  const void *field = (const char *)options + spec->value_at;
  const char *text = field;

  switch (spec->kind) {
  case OPTION_SECTION: break;
  case OPTION_FLAG: json_bool(json, spec->name, *(const bool *)field); break;
  case OPTION_INTEGER: write_number(options, spec, (double)*(const int64_t *)field, json); break;
  case OPTION_REAL: write_number(options, spec, *(const double *)field, json); break;
  case OPTION_CHOICE: json_string(json, spec->name, spec->choices[*(const int *)field]); break;
  case OPTION_TEXT: json_string(json, spec->name, *text ? text : NULL); break;
  case OPTION_VIEWER: json_bool(json, spec->name, ((const Viewer *)field)->on); break;
  }
}

void options_write_json(const Options *options, Json *json) {
  for (int i = 0; i < option_count; i++) write_option(options, &option_table[i], json);
}

// With these, the lines of table.def become the statements of options_print_unused.
#define SECTION(title) used = true;
#define USED_IF(condition) used = (condition);
#define PRINT_IF_UNUSED(name, ...)                                                                 \
  if (options->given.name && !used) {                                                              \
    fprintf(stream, "Option left: name:-%s\n", #name);                                             \
    any_unused = true;                                                                             \
  }
#define FLAG PRINT_IF_UNUSED
#define INTEGER PRINT_IF_UNUSED
#define REAL PRINT_IF_UNUSED
#define CHOICE PRINT_IF_UNUSED
#define TEXT PRINT_IF_UNUSED
#define VIEWER PRINT_IF_UNUSED

void options_print_unused(const Options *options, FILE *stream) {
  bool used = false; // whether the options at this point of the table had an effect
  bool any_unused = false;
#include "options/table.def"

  if (!any_unused) fputs("There are no unused options.\n", stream);
}
