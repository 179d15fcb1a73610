// What the -json file held before this run. Only a result with a figure may replace it, yet it must
// not stay under its name, where it would be taken for this run's. So it waits beside it, as
// FILE.earlier, which no tool reads unasked. Call these on the rank that writes the result.
#pragma once

#include "base/output_file.h"

// Acts once in a run. Raises STATUS_REFUSED and returns false if the file cannot be moved.
bool earlier_set_aside(const char *path);
// Those of the result that was set aside, if there is one.
mode_t earlier_permissions(mode_t otherwise);
// Gives a new result the permissions of the one that was set aside.
void earlier_lend_permissions(const OutputFile *file);
// Once a result with a figure is in place.
void earlier_remove(void);
// Says on standard error where it is, if it is still aside. `exit` does so too.
void earlier_tell(void);
