// The option table as data, for the files of this folder.
#pragma once

#include "options/options.h"

typedef enum {
  OPTION_SECTION, // no option, but a heading in -help
  OPTION_FLAG,
  OPTION_INTEGER,
  OPTION_REAL,
  OPTION_CHOICE,
  OPTION_TEXT,
  OPTION_VIEWER
} OptionKind;

typedef struct {
  OptionKind kind;
  const char *name;
  const char *argument; // what -help calls the value; NULL for a flag or a choice
  const char *preset;   // the default, as a user would type it; "" for none
  const char *help;
  double min;
  double max;
  const char *const *choices;
  size_t value_at; // the offset of the value in Options
  size_t given_at; // that of its member of `given`
} OptionSpec;

extern const OptionSpec option_table[];
extern const int option_count;

// NULL if there is none. Letter case is ignored.
const OptionSpec *option_find(const char *name);

// Writes the names of the choices to `text`.
void option_join_choices(const OptionSpec *spec, const char *separator, char *text, size_t size);

// `text` is NULL for an option given alone; `where` is "" or "FILE:LINE: ", for messages.
bool option_set(Options *options, const OptionSpec *spec, const char *text, const char *where);

// Raises STATUS_BAD_INPUT, with the option probably meant or what halocg does. Returns false.
bool option_refuse_unknown(const char *name, const char *where);

// Turns other spellings into the settings they mean, and refuses contradictions.
bool options_resolve(Options *options);
