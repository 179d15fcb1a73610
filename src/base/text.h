// Building a text piece by piece in an array of fixed size. What does not fit is cut off.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Takes a format and its arguments, as printf does.
#define APPEND(array, ...)                                                                         \
  snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)

// The same inside a function whose last parameters are `format` and `...`.
#define APPEND_ARGUMENTS(array, format)                                                            \
  do {                                                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf((array) + strlen(array), sizeof(array) - strlen(array), format, arguments);          \
    va_end(arguments);                                                                             \
  } while (0)
