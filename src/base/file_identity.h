// Tells files apart, whatever path or link names them.
#pragma once

#include "base/types.h"

#include <sys/stat.h>

// All zeros for what has no contents to lose: a missing file, a pipe or a device.
typedef struct {
  uint64_t device;
  uint64_t inode;
} FileIdentity;

static inline FileIdentity file_identity(const char *path) {
  FileIdentity identity = {0, 0};
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return identity;

  identity.device = about.st_dev;
  identity.inode = about.st_ino;
  return identity;
}

static inline bool is_same_file(FileIdentity a, FileIdentity b) {
  return a.inode != 0 && a.inode == b.inode && a.device == b.device;
}
