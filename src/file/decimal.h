// Numbers as matrix files write them.
#pragma once

#include "base/types.h"

enum { DECIMAL_MAX_CHARACTERS = 2000 };

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Returns the end of the number at `text`, or NULL if there is none. Takes Fortran's exponents
// (1.5D3, 1.5-300) but not nan, inf or hexadecimal. Too large a number gives infinity.
const char *decimal_parse(const char *text, double *value);
