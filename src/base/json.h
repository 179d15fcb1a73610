// A streaming writer of strict JSON. Pass a NULL key for the root and for elements of an array.
#pragma once

#include "base/types.h"

#include <stdio.h>

enum { JSON_MAX_DEPTH = 16 };

typedef struct {
  FILE *stream;
  int depth;                   // of the objects and arrays that are open
  char closer[JSON_MAX_DEPTH]; // the bracket that closes each of them
  bool has_members;            // the innermost has one, so the next needs a comma
} Json;

// Each opens a container, which takes what is written until json_close.
void json_object(Json *json, const char *key);
void json_array(Json *json, const char *key);
void json_close(Json *json);

void json_null(Json *json, const char *key);
void json_bool(Json *json, const char *key, bool value);
void json_integer(Json *json, const char *key, int64_t value);

// NaN and infinities become null.
void json_number(Json *json, const char *key, double value);
void json_numbers(Json *json, const char *key, const double *values, int64_t count);

// NULL becomes null; bytes that are not UTF-8 become U+FFFD.
void json_string(Json *json, const char *key, const char *text);
