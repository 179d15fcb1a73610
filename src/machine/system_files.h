// Reads the small text files of /proc and /sys. Each function finds the first line that starts with
// `label`, so "" takes the file's first line.
#pragma once

#include "base/types.h"

enum { SYSTEM_LINE_BYTES = 1024 };

// The rest of the line, after any colon and blanks. Returns false if there is no such line.
bool system_file_text(const char *folder, const char *file, const char *label,
                      char text[SYSTEM_LINE_BYTES]);

// The number that this text starts with, or `otherwise`.
double system_file_number(const char *folder, const char *file, const char *label,
                          double otherwise);

bool system_file_has_line(const char *folder, const char *file, const char *label);
