// Catches SIGILL. This file is built for the wrong processor too, so it does nothing but make
// calls.
#include "machine/instructions.h"

#include "base/error.h"

#include <signal.h>
#include <unistd.h>

static void explain(int number) {
  static const char message[] =
      "halocg: illegal instruction: the program was probably built for another processor; build it "
      "on this one, or name this one to make, as in ARCH_FLAGS=-march=x86-64-v3 (ARCH_FLAGS= with "
      "no value suits any)\n";
  (void)number;

  const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  (void)written; // there is nowhere to report a failure
  _exit(STATUS_REFUSED);
}

__attribute__((constructor)) void instructions_guard(void) { signal(SIGILL, explain); }
