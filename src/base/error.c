// Keeps a rank's first error until it is reported.
#include "base/error.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

static Status first_status = STATUS_VALID;
static char first_message[8192];
static void (*abort_handler)(Status);

bool error_raise(Status status, const char *format, ...) {
  if (first_status != STATUS_VALID) return false;

  first_status = status;
  first_message[0] = '\0';
  APPEND_ARGUMENTS(first_message, format);
  return false;
}

Status error_status(void) { return first_status; }

const char *error_message(void) { return first_message; }

void error_clear(void) { first_status = STATUS_VALID; }

void error_set_abort_handler(void (*handler)(Status)) { abort_handler = handler; }

void error_abort(Status status, const char *format, ...) {
  char message[sizeof first_message] = "";
  APPEND_ARGUMENTS(message, format);
  fprintf(stderr, "halocg: %s\n", message);

  if (abort_handler) abort_handler(status);
  exit((int)status);
}
