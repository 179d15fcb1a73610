// Draws the line of progress on the terminal.
#include "base/progress.h"

#include "base/clock.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

// A short run shows nothing, and a long one no more than can be read.
static const double QUIET_SECONDS = 1;
static const double REFRESH_SECONDS = 0.25;

#define ERASE_REST_OF_LINE "\033[K"

enum { NO_TERMINAL = -1 };

static int terminal = NO_TERMINAL;
static double next_refresh;
static bool showing;
static char phase[64];

// Launchers pipe a rank's standard error and may fake a terminal for its standard output, so under
// one only the controlling terminal tells whether someone is watching.
static int find_terminal(void) {
  const int found = isatty(STDERR_FILENO) ? STDERR_FILENO : open("/dev/tty", O_WRONLY | O_NOCTTY);
  struct termios settings;
  if (found < 0 || tcgetattr(found, &settings) != 0) return NO_TERMINAL;

  // With this setting, a job in the background would be stopped for writing.
  if (settings.c_lflag & TOSTOP) return NO_TERMINAL;
  return found;
}

void progress_open(void) {
  terminal = find_terminal();
  next_refresh = clock_seconds() + QUIET_SECONDS;
}

// Returns whether it is time to draw the line again, and if so takes it as drawn.
static bool begin_refresh(void) {
  if (terminal == NO_TERMINAL || clock_seconds() < next_refresh) return false;

  next_refresh = clock_seconds() + REFRESH_SECONDS;
  showing = true;
  return true;
}

void progress_phase(const char *format, ...) {
  phase[0] = '\0';
  APPEND_ARGUMENTS(phase, format);
  if (begin_refresh()) dprintf(terminal, "\r%s" ERASE_REST_OF_LINE "\r", phase);
}

void progress_iteration(int iteration, double norm) {
  if (begin_refresh())
    dprintf(terminal, "\r%s: iteration %d, norm %.2e" ERASE_REST_OF_LINE "\r", phase, iteration,
            norm);
}

void progress_clear(void) {
  if (showing) dprintf(terminal, "\r" ERASE_REST_OF_LINE);
  showing = false;
}
