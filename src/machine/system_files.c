// A file that is missing, or that this user may not read, is like one without the line.
#include "machine/system_files.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool system_file_text(const char *folder, const char *file, const char *label,
                      char text[SYSTEM_LINE_BYTES]) {
  char path[PATH_MAX + NAME_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, file);
  FILE *stream = fopen(path, "r");
  if (!stream) return false;

  char line[SYSTEM_LINE_BYTES];
  bool found = false;
  while (!found && fgets(line, sizeof line, stream))
    found = strncmp(line, label, strlen(label)) == 0;
  fclose(stream);
  if (!found) return false;

  const char *start = line + strlen(label);
  start += strspn(start, " \t:");
  snprintf(text, SYSTEM_LINE_BYTES, "%.*s", (int)strcspn(start, "\n"), start);
  return true;
}

double system_file_number(const char *folder, const char *file, const char *label,
                          double otherwise) {
  char text[SYSTEM_LINE_BYTES];
  if (!system_file_text(folder, file, label, text)) return otherwise;

  char *end = NULL;
  const double number = strtod(text, &end);
  return end == text ? otherwise : number;
}

bool system_file_has_line(const char *folder, const char *file, const char *label) {
  char text[SYSTEM_LINE_BYTES];
  return system_file_text(folder, file, label, text);
}
