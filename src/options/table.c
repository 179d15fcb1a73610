// Turns the lines of table.def into an array.
#include "options/table.h"

#include <string.h>
#include <strings.h>

// The members that every option has. A parameter ends with _ where a member has its name.
#define NAMED(kind_, field, help_)                                                                 \
  .kind = (kind_), .name = #field, .help = (help_), .value_at = offsetof(Options, field),          \
  .given_at = offsetof(Options, given.field)

#define SECTION(title) {.kind = OPTION_SECTION, .name = "", .preset = "", .help = (title)},
#define USED_IF(condition)
#define FLAG(field, preset_, help) {NAMED(OPTION_FLAG, field, help), .preset = (preset_)},
#define NUMBER(kind, field, argument_, preset_, min_, max_, help)                                  \
  {NAMED(kind, field, help), .argument = (argument_), .preset = (preset_), .min = (min_),          \
   .max = (max_)},
#define INTEGER(...) NUMBER(OPTION_INTEGER, __VA_ARGS__)
#define REAL(...) NUMBER(OPTION_REAL, __VA_ARGS__)
#define CHOICE(field, preset_, names, help)                                                        \
  {NAMED(OPTION_CHOICE, field, help), .preset = (preset_), .choices = (names)},
#define TEXT(field, argument_, help)                                                               \
  {NAMED(OPTION_TEXT, field, help), .argument = (argument_), .preset = ""},
#define VIEWER(field, help)                                                                        \
  {NAMED(OPTION_VIEWER, field, help), .argument = "[:FILE]", .preset = "false"},

const OptionSpec option_table[] = {
#include "options/table.def"
};
const int option_count = COUNT_OF(option_table);

const OptionSpec *option_find(const char *name) {
  for (int i = 0; i < option_count; i++) {
    const OptionSpec *spec = &option_table[i];
    if (spec->kind != OPTION_SECTION && strcasecmp(spec->name, name) == 0) return spec;
  }
  return NULL;
}

void option_join_choices(const OptionSpec *spec, const char *separator, char *text, size_t size) {
  snprintf(text, size, "%s", spec->choices[0]);
  for (int i = 1; spec->choices[i]; i++) {
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", separator, spec->choices[i]);
  }
}
