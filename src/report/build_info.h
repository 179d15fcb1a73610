// Which sources this executable was built from, and how.
#pragma once

typedef struct {
  const char *version;
  const char *commit;
  const char *source_hash;
  const char *frozen_hash; // of the sources that the run rules let no vendor change
  const char *compiler;
  const char *flags;
} BuildInfo;

// src/provenance.mk writes its definition.
extern const BuildInfo build_info;
