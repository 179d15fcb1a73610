#pragma once

typedef struct {
  const char *version, *commit, *source_hash, *frozen_hash, *compiler, *flags;
} BuildInfo;

// src/provenance.mk writes its definition.
extern const BuildInfo build_info;
