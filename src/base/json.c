// Writes JSON with one member on each line, indented by one space for each level.
#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// The well-formed sequences of two bytes or more (Unicode, table 3-7), by the ranges of their first
// and second bytes. Any later byte is from 0x80 to 0xbf.
typedef struct {
  int first_min, first_max;
  int second_min, second_max;
  int length;
} Utf8Form;

static const Utf8Form UTF8_FORMS[] = {{0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3},
                                      {0xe1, 0xec, 0x80, 0xbf, 3}, {0xed, 0xed, 0x80, 0x9f, 3},
                                      {0xee, 0xef, 0x80, 0xbf, 3}, {0xf0, 0xf0, 0x90, 0xbf, 4},
                                      {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4}};

static bool has_form(const unsigned char *text, Utf8Form form) {
  if (text[0] < form.first_min || text[0] > form.first_max) return false;
  if (text[1] < form.second_min || text[1] > form.second_max) return false;

  for (int i = 2; i < form.length; i++)
    if (text[i] < 0x80 || text[i] > 0xbf) return false;
  return true;
}

// The bytes of the character at `text`, or 0 if it is not UTF-8.
static int utf8_length(const unsigned char *text) {
  if (text[0] < 0x80) return 1;

  for (int i = 0; i < COUNT_OF(UTF8_FORMS); i++)
    if (has_form(text, UTF8_FORMS[i])) return UTF8_FORMS[i].length;
  return 0;
}

// Returns the number of bytes that it took from `text`.
static int put_character(FILE *stream, const unsigned char *text) {
  const int length = utf8_length(text);
  if (length == 0) {
    fputs("\\ufffd", stream);
    return 1;
  }

  if (*text == '"' || *text == '\\')
    fprintf(stream, "\\%c", *text);
  else if (*text < ' ')
    fprintf(stream, "\\u%04x", *text);
  else
    fwrite(text, 1, (size_t)length, stream);
  return length;
}

static void put_string(FILE *stream, const char *text) {
  fputc('"', stream);
  while (*text) text += put_character(stream, (const unsigned char *)text);
  fputc('"', stream);
}

static void begin_line(const Json *json) { fprintf(json->stream, "\n%*s", json->depth, ""); }

// Writes all that comes before a value, and returns the stream to write the value to.
static FILE *begin_member(Json *json, const char *key) {
  if (json->depth > 0) {
    if (json->has_members) fputc(',', json->stream);
    begin_line(json);
  }
  json->has_members = true;

  if (key) {
    put_string(json->stream, key);
    fputs(": ", json->stream);
  }
  return json->stream;
}

static void open_container(Json *json, const char *key, char opener, char closer) {
  fputc(opener, begin_member(json, key));
  json->closer[json->depth] = closer;
  json->depth++;
  json->has_members = false;
}

void json_object(Json *json, const char *key) { open_container(json, key, '{', '}'); }

void json_array(Json *json, const char *key) { open_container(json, key, '[', ']'); }

void json_close(Json *json) {
  json->depth--;
  if (json->has_members) begin_line(json);
  fputc(json->closer[json->depth], json->stream);

  if (json->depth == 0) fputc('\n', json->stream);
  json->has_members = true;
}

void json_null(Json *json, const char *key) { fputs("null", begin_member(json, key)); }

void json_bool(Json *json, const char *key, bool value) {
  fputs(value ? "true" : "false", begin_member(json, key));
}

void json_integer(Json *json, const char *key, int64_t value) {
  fprintf(begin_member(json, key), "%" PRId64, value);
}

void json_number(Json *json, const char *key, double value) {
  if (!isfinite(value)) {
    json_null(json, key);
    return;
  }

  // 15 digits keep 0.1 short. 17 always read back as the same number.
  char digits[32];
  snprintf(digits, sizeof digits, "%.15g", value);
  if (strtod(digits, NULL) != value) snprintf(digits, sizeof digits, "%.17g", value);
  fputs(digits, begin_member(json, key));
}

void json_numbers(Json *json, const char *key, const double *values, int64_t count) {
  json_array(json, key);
  for (int64_t i = 0; i < count; i++) json_number(json, NULL, values[i]);
  json_close(json);
}

void json_string(Json *json, const char *key, const char *text) {
  if (text)
    put_string(begin_member(json, key), text);
  else
    json_null(json, key);
}
