// Turns the text of one option's value into its field.
#include "base/error.h"
#include "options/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_word(const char *text, const char *word) { return strcasecmp(text, word) == 0; }

static bool starts_with(const char *text, const char *prefix) {
  return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

// A flag that stands alone, with NULL for its text, is true.
static bool parse_flag(const char *text, bool *value) {
  if (!text || is_word(text, "true") || is_word(text, "yes") || is_word(text, "on") ||
      is_word(text, "1")) {
    *value = true;
    return true;
  }
  if (is_word(text, "false") || is_word(text, "no") || is_word(text, "off") || is_word(text, "0")) {
    *value = false;
    return true;
  }
  return false;
}

static bool set_flag(bool *field, const OptionSpec *spec, const char *text, const char *where) {
  if (parse_flag(text, field)) return true;
  return error_raise(STATUS_BAD_INPUT, "%s-%s takes true or false (yes/no, on/off, 1/0), not '%s'",
                     where, spec->name, text);
}

// Decimal only, with Fortran's D exponent allowed; strtod alone would take "nan" and "0x10".
static bool parse_number(const char *text, double *value) {
  char copy[64];
  const size_t length = strlen(text);
  if (length >= sizeof copy || strspn(text, "0123456789+-.eEdD") != length) return false;

  memcpy(copy, text, length + 1);
  char *exponent = strpbrk(copy, "dD");
  if (exponent) *exponent = 'e';

  char *end = NULL;
  *value = strtod(copy, &end);
  return *end == '\0';
}

// "1.000" is a thousand to half the world, so a whole number has a point only with an exponent.
static bool is_whole(double number, const char *text) {
  const bool has_bare_point = strchr(text, '.') && !strpbrk(text, "eEdD");
  return number == floor(number) && !has_bare_point;
}

static bool set_number(void *field, const OptionSpec *spec, const char *text, const char *where) {
  const bool wants_whole = spec->kind == OPTION_INTEGER;
  double number = 0;
  if (!parse_number(text, &number) || (wants_whole && !is_whole(number, text)))
    return error_raise(STATUS_BAD_INPUT, "%s-%s needs a %snumber, not '%s'", where, spec->name,
                       wants_whole ? "whole " : "", text);
  if (number < spec->min || number > spec->max)
    return error_raise(STATUS_BAD_INPUT,
                       "%s-%s %s is out of range: it must be at least %.10g and at most %.10g",
                       where, spec->name, text, spec->min, spec->max);

  if (wants_whole)
    *(int64_t *)field = (int64_t)number;
  else
    *(double *)field = number;
  return true;
}

// What the list of choices calls the one that a user wrote.
static const char *listed_name(const OptionSpec *spec, const char *text) {
  if (spec->choices == transport_names && is_word(text, "rccl")) return "nccl";

  // PETSc's types may start with seq or mpi, as in seqaij. Alone, those name its plain vectors.
  const bool is_petsc_type = spec->choices == mat_type_names || spec->choices == vec_type_names;
  if (is_petsc_type && (starts_with(text, "seq") || starts_with(text, "mpi"))) {
    const char *rest = text + strlen("seq");
    if (spec->choices == vec_type_names && !*rest) return "standard";
    return rest;
  }
  return text;
}

static bool set_choice(int *field, const OptionSpec *spec, const char *text, const char *where) {
  const char *name = listed_name(spec, text);
  for (int i = 0; spec->choices[i]; i++) {
    if (is_word(name, spec->choices[i])) {
      *field = i;
      return true;
    }
  }

  char choices[256];
  option_join_choices(spec, ", ", choices, sizeof choices);
  const char *hint = "";
  if (spec->choices == norm_type_names && is_word(text, "none"))
    hint = "; -fixed_its K runs K iterations without testing a norm";
  return error_raise(STATUS_BAD_INPUT, "%s-%s '%s' is not available; the choices are %s%s", where,
                     spec->name, text, choices, hint);
}

static bool set_text(char *field, const OptionSpec *spec, const char *text, const char *where) {
  if (strlen(text) >= OPTION_TEXT_BYTES)
    return error_raise(STATUS_BAD_INPUT, "%sthe value of -%s is longer than %d bytes", where,
                       spec->name, OPTION_TEXT_BYTES - 1);

  snprintf(field, OPTION_TEXT_BYTES, "%s", text);
  return true;
}

// PETSc writes a viewer as TYPE:FILE:FORMAT. Only its default type, ascii, and no format will do.
static bool set_viewer(Viewer *field, const OptionSpec *spec, const char *text, const char *where) {
  field->file[0] = '\0';
  if (parse_flag(text, &field->on)) return true;

  field->on = true;
  if (is_word(text, "ascii") || starts_with(text, "ascii:")) text += strlen("ascii");
  if (!*text) return true;

  const char *file = text + 1;
  if (*text != ':' || strstr(file, ":ascii_"))
    return error_raise(STATUS_BAD_INPUT,
                       "%s-%s takes :FILE, true or false, not '%s'; for other formats use -json",
                       where, spec->name, text);
  if (strcmp(file, "stdout") == 0) return true;
  return set_text(field->file, spec, file, where);
}

bool option_set(Options *options, const OptionSpec *spec, const char *text, const char *where) {
  void *field = (char *)options + spec->value_at;
  if (spec->kind == OPTION_VIEWER) return set_viewer(field, spec, text, where);
  if (spec->kind == OPTION_FLAG) return set_flag(field, spec, text, where);

  if (!text || !*text)
    return error_raise(STATUS_BAD_INPUT, "%s-%s needs a value", where, spec->name);
  if (spec->kind == OPTION_CHOICE) return set_choice(field, spec, text, where);
  if (spec->kind == OPTION_TEXT) return set_text(field, spec, text, where);
  return set_number(field, spec, text, where);
}
