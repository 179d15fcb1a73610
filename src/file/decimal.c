// Finds where a number ends, and has strtod convert it.
#include "file/decimal.h"

#include <stdlib.h>
#include <string.h>

// Fortran drops an exponent's letter to make room for a third digit, as in 1.5-300.
enum { UNLETTERED_EXPONENT_DIGITS = 3 };

// An exponent's sign and digits, without its letter.
typedef struct {
  const char *first;
  const char *end;
} Exponent;

static const char *skip_sign(const char *at) { return *at == '-' || *at == '+' ? at + 1 : at; }

static const char *skip_digits(const char *at) {
  while (is_digit(*at)) at++;
  return at;
}

// Fortran writes D for double precision.
static bool is_exponent_letter(char c) { return c == 'e' || c == 'E' || c == 'd' || c == 'D'; }

// What follows a mantissa. If that is no exponent, the result is empty and lies at `at`.
static Exponent find_exponent(const char *at, bool mantissa_has_point) {
  const bool has_letter = is_exponent_letter(*at);
  const char *sign = has_letter ? at + 1 : at;
  const char *digits = skip_sign(sign);
  const char *end = skip_digits(digits);

  const bool is_lettered = has_letter && end > digits;
  const bool is_unlettered = mantissa_has_point && end - digits == UNLETTERED_EXPONENT_DIGITS;
  if (is_lettered || is_unlettered) return (Exponent){.first = sign, .end = end};
  return (Exponent){.first = at, .end = at};
}

const char *decimal_parse(const char *text, double *value) {
  const char *mantissa = skip_sign(text);
  const char *point = skip_digits(mantissa);
  const bool has_point = *point == '.';
  const char *mantissa_end = has_point ? skip_digits(point + 1) : point;
  const bool has_digits = point > mantissa || mantissa_end > point + 1;
  if (!has_digits) return NULL;

  const Exponent exponent = find_exponent(mantissa_end, has_point);
  if (exponent.end - mantissa > DECIMAL_MAX_CHARACTERS) return NULL;

  // Spell the number as C does. strtod ignores an "e" that nothing follows.
  char in_c[DECIMAL_MAX_CHARACTERS + sizeof "-e"];
  char *at = mempcpy(in_c, text, (size_t)(mantissa_end - text));
  *at = 'e';
  at = mempcpy(at + 1, exponent.first, (size_t)(exponent.end - exponent.first));
  *at = '\0';

  *value = strtod(in_c, NULL);
  return exponent.end;
}
