// Records why a run fails.
#include "bench/verdict.h"

#include "base/text.h"

void verdict_fail(Verdict *verdict, const char *format, ...) {
  if (verdict_has_failed(verdict)) return;
  APPEND_ARGUMENTS(verdict->failure, format);
}
