// Warnings for the reader of a result. Those of the job's rank 0 are the ones reported.
#pragma once

#include "base/types.h"

// One that is there already is not added again.
void note_add(const char *format, ...) PRINTF_LIKE(1);

int note_count(void);
const char *note_text(int index);
