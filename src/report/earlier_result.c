// Keeps an earlier result from being lost to a run that has no figure.
#include "report/earlier_result.h"

#include "base/error.h"
#include "report/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool settled;             // whatever has the name from now on is this run's own
static char kept[PATH_MAX + 32]; // where the earlier result is, or empty

// Anything may hold measurements, but for an empty file and a dry run's plan.
static bool is_worth_keeping(const char *path) {
  char opening[256] = ""; // config.mode follows the schema and the date
  FILE *file = fopen(path, "r");
  if (!file) return true;

  const size_t bytes = fread(opening, 1, sizeof opening - 1, file);
  fclose(file);
  return bytes > 0 && !strstr(opening, "\"mode\": \"dry_run\"");
}

bool earlier_set_aside(const char *path) {
  // A symbolic link stays, and its target moves.
  char target[PATH_MAX];
  if (settled || output_is_special(path) || !realpath(path, target) || !is_worth_keeping(target)) {
    settled = true;
    return true;
  }

  snprintf(kept, sizeof kept, "%s.earlier", target);
  for (int number = 2; access(kept, F_OK) == 0; number++)
    snprintf(kept, sizeof kept, "%s.earlier-%d", target, number);

  if (rename(target, kept)) {
    error_raise(STATUS_REFUSED, "cannot keep the earlier '%s' as '%s': %s", path, kept,
                strerror(errno));
    kept[0] = '\0';
    return false;
  }
  settled = true;
  atexit(earlier_tell);
  return true;
}

void earlier_lend_permissions(const OutputFile *file) {
  struct stat about;
  if (kept[0] && stat(kept, &about) == 0) fchmod(fileno(file->stream), about.st_mode & 0777);
}

void earlier_remove(void) {
  if (kept[0]) unlink(kept);
  kept[0] = '\0';
}

void earlier_tell(void) {
  if (kept[0])
    fprintf(stderr, "halocg: this run has no figure, so the earlier result is kept as %s\n",
            printable(kept));
  kept[0] = '\0';
}
