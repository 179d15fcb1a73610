// Turns the text of one option's value into its field.
#include "base/error.h"
#include "options/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool parse_flag(const char *text, bool *value) {
  static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
  for (int i = 0; i < COUNT_OF(words); i++)
    if (strcasecmp(text ? text : "true", words[i]) == 0) {
      *value = i % 2;
      return true;
    }
  return false;
}

// Decimal only, with Fortran's D exponent allowed; strtod alone would take "nan" and "0x10".
static bool parse_number(const char *text, double *value) {
  char copy[64], *end = NULL;
  const size_t length = strlen(text);
  if (length >= sizeof copy || strspn(text, "0123456789+-.eEdD") != length) return false;
  memcpy(copy, text, length + 1);
  char *exponent = strpbrk(copy, "dD");
  if (exponent) *exponent = 'e';
  *value = strtod(copy, &end);
  return *end == '\0';
}

static bool set_number(void *field, const OptionSpec *spec, const char *text, const char *where) {
  const bool whole = spec->kind == OPTION_INTEGER;
  double number = 0;
  // "1.000" is a thousand to half the world, so a whole number has a point only with an exponent.
  if (!parse_number(text, &number) ||
      (whole && (number != floor(number) || (strchr(text, '.') && !strpbrk(text, "eEdD")))))
    return error_raise(STATUS_BAD_INPUT, "%s-%s needs a %snumber, not '%s'", where, spec->name,
                       whole ? "whole " : "", text);
  if (number < spec->min || number > spec->max)
    return error_raise(STATUS_BAD_INPUT,
                       "%s-%s %s is out of range: it must be at least %.10g and at most %.10g",
                       where, spec->name, text, spec->min, spec->max);
  if (whole)
    *(int64_t *)field = (int64_t)number;
  else
    *(double *)field = number;
  return true;
}

static bool set_choice(int *field, const OptionSpec *spec, const char *text, const char *where) {
  // PETSc users also write seqaij, mpiaijcusparse and so on.
  if (spec->choices == vec_type_names && (!strcasecmp(text, "seq") || !strcasecmp(text, "mpi")))
    text = "standard";
  const bool prefixed = (spec->choices == mat_type_names || spec->choices == vec_type_names) &&
                        (strncasecmp(text, "seq", 3) == 0 || strncasecmp(text, "mpi", 3) == 0);
  if (spec->choices == transport_names && strcasecmp(text, "rccl") == 0) text = "nccl";
  for (int i = 0; spec->choices[i]; i++)
    if (strcasecmp(prefixed ? text + 3 : text, spec->choices[i]) == 0) {
      *field = i;
      return true;
    }
  char choices[256];
  option_join_choices(spec, ", ", choices, sizeof choices);
  const bool wants_no_test = spec->choices == norm_type_names && strcasecmp(text, "none") == 0;
  return error_raise(STATUS_BAD_INPUT, "%s-%s '%s' is not available; the choices are %s%s", where,
                     spec->name, text, choices,
                     wants_no_test ? "; -fixed_its K runs K iterations without testing a norm"
                                   : "");
}

static bool set_text(char *field, const OptionSpec *spec, const char *text, const char *where) {
  if (strlen(text) >= OPTION_TEXT_BYTES)
    return error_raise(STATUS_BAD_INPUT, "%sthe value of -%s is longer than %d bytes", where,
                       spec->name, OPTION_TEXT_BYTES - 1);
  snprintf(field, OPTION_TEXT_BYTES, "%s", text);
  return true;
}

static bool set_viewer(Viewer *field, const OptionSpec *spec, const char *text, const char *where) {
  field->file[0] = '\0';
  if (parse_flag(text, &field->on)) return true;
  field->on = true;
  if (strncasecmp(text, "ascii", 5) == 0 && (text[5] == ':' || !text[5])) text += 5;
  if (!*text) return true;
  if (*text != ':' || strstr(text + 1, ":ascii_"))
    return error_raise(STATUS_BAD_INPUT,
                       "%s-%s takes :FILE, true or false, not '%s'; for other formats use -json",
                       where, spec->name, text);
  return strcmp(text, ":stdout") == 0 || set_text(field->file, spec, text + 1, where);
}

bool option_set(Options *options, const OptionSpec *spec, const char *text, const char *where) {
  void *field = (char *)options + spec->value_at;
  if (spec->kind == OPTION_VIEWER) return set_viewer(field, spec, text, where);
  if (spec->kind == OPTION_FLAG)
    return parse_flag(text, field) ||
           error_raise(STATUS_BAD_INPUT,
                       "%s-%s takes true or false (yes/no, on/off, 1/0), not '%s'", where,
                       spec->name, text);
  if (!text || !*text)
    return error_raise(STATUS_BAD_INPUT, "%s-%s needs a value", where, spec->name);
  if (spec->kind == OPTION_CHOICE) return set_choice(field, spec, text, where);
  if (spec->kind == OPTION_TEXT) return set_text(field, spec, text, where);
  return set_number(field, spec, text, where);
}
