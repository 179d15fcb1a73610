// The files of inputs/, built into the program so that it finds them from any folder.
#pragma once

typedef struct {
  const char *file; // as in "small.opts"
  const char *text;
} NamedInput;

// src/provenance.mk writes its definition, which ends with a NULL file.
extern const NamedInput named_inputs[];
