// Errors are recorded where they arise and reported once, when the ranks next agree on them
// (comm_exit_on_error), so that every rank exits alike.
#pragma once

#include "base/types.h"

// These are also the exit statuses.
typedef enum {
  STATUS_VALID,
  STATUS_INVALID,   // not converged, or not valid
  STATUS_BAD_INPUT, // a bad option or file
  STATUS_REFUSED    // the system refused memory, a device or a file
} Status;

// Keeps the first error only. Returns false, for `return error_raise(...)`.
bool error_raise(Status status, const char *format, ...) PRINTF_LIKE(2);
Status error_status(void);
const char *error_message(void);
void error_clear(void);

// For a failure that other ranks cannot be told about: prints the cause and ends the whole job.
void error_abort(Status status, const char *format, ...) PRINTF_LIKE(2) __attribute__((noreturn));
void error_set_abort_handler(void (*handler)(Status));
