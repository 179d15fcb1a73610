// Turns what can go wrong with the standard streams into errors that can be reported.
#include "base/streams.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int failure; // the errno of the last flush that failed

void streams_prepare(void) {
  // A closed pipe or a limit on file sizes then fails the write, and does not kill the process.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);

  // The next file opened, one of MPI's, would otherwise take a closed stream's place.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
}

void streams_flush(void) {
  if (fflush(stdout) != 0) failure = errno;
}

void streams_check(void) {
  streams_flush();
  if (!ferror(stdout) || failure == EPIPE) return;

  const int cause = failure != 0 ? failure : EIO;
  error_raise(STATUS_REFUSED, "cannot write standard output: %s", strerror(cause));
}
