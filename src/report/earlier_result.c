// Keeps an earlier result from being lost to a run that has no figure.
#include "report/earlier_result.h"

#include "base/error.h"
#include "report/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool name_is_ours;             // whatever has the name from now on is this run's own
static char kept_path[PATH_MAX + 32]; // where the earlier result is, or empty

// Anything may hold measurements, but for an empty file and a dry run's plan.
static bool is_worth_keeping(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) return true;

  char opening[256] = ""; // config.mode follows the schema and the date
  const size_t bytes = fread(opening, 1, sizeof opening - 1, file);
  fclose(file);

  return bytes > 0 && !strstr(opening, "\"mode\": \"dry_run\"");
}

// The first of FILE.earlier, FILE.earlier-2 and so on that does not exist.
static void choose_kept_path(const char *target) {
  snprintf(kept_path, sizeof kept_path, "%s.earlier", target);
  for (int number = 2; access(kept_path, F_OK) == 0; number++)
    snprintf(kept_path, sizeof kept_path, "%s.earlier-%d", target, number);
}

// Returns false if there is a file to keep that cannot be moved.
static bool move_if_worth_keeping(const char *path) {
  if (output_is_special(path)) return true;

  // A symbolic link stays, and its target moves.
  char target[PATH_MAX];
  const bool exists = realpath(path, target) != NULL;
  if (!exists || !is_worth_keeping(target)) return true;

  choose_kept_path(target);
  if (rename(target, kept_path) != 0) {
    error_raise(STATUS_REFUSED, "cannot keep the earlier '%s' as '%s': %s", path, kept_path,
                strerror(errno));
    kept_path[0] = '\0';
    return false;
  }

  atexit(earlier_tell);
  return true;
}

bool earlier_set_aside(const char *path) {
  if (!name_is_ours) name_is_ours = move_if_worth_keeping(path);
  return name_is_ours;
}

mode_t earlier_permissions(mode_t otherwise) {
  struct stat about;
  if (kept_path[0] && stat(kept_path, &about) == 0) return about.st_mode & 0777;
  return otherwise;
}

void earlier_lend_permissions(const OutputFile *file) {
  if (kept_path[0]) fchmod(fileno(file->stream), earlier_permissions(output_new_permissions()));
}

void earlier_remove(void) {
  if (!kept_path[0]) return;

  unlink(kept_path);
  kept_path[0] = '\0';
}

void earlier_tell(void) {
  if (!kept_path[0]) return;

  fprintf(stderr, "halocg: this run has no figure, so the earlier result is kept as %s\n",
          printable(kept_path));
  kept_path[0] = '\0';
}
