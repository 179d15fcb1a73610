// Catches the signals that end a job, and runs the thread that saves the result.
#include "base/interrupt.h"

#include "base/countdown.h"
#include "base/error.h"
#include "base/stall.h"
#include "base/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

// Launchers kill all ranks when one exits, so the others give the saving rank this long. It is also
// how long that rank waits for a pipe that nobody reads.
enum { LINGER_SECONDS = 3 };

// A thaw is recent for as long as the ending of a job can take.
enum { RECENT_THAW_SECONDS = 4 * LINGER_SECONDS };

// The cause of an interruption is a signal's number, or one of these.
enum {
  NO_CAUSE = 0,
  STALL = -1,
  LAUNCHER_GONE = SIGURG // a signal that is otherwise ignored
};

static const struct {
  int number;
  const char *name;
} stop_signals[] = {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"},   {SIGHUP, "SIGHUP"},
                    {SIGQUIT, "SIGQUIT"}, {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"},
                    {SIGXCPU, "SIGXCPU"}, {SIGALRM, "SIGALRM"}};

static atomic_int cause = NO_CAUSE;
static pid_t launcher;

// The thread that saves the result.
static struct {
  pthread_t thread;
  bool (*save)(void *context); // NULL while there is no such thread
  void (*end_other_ranks)(void);
  int wake_up; // an eventfd, which a signal handler may write to
  double stall_seconds;
  int extra_linger_seconds;
  bool disarmed;
} saver;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void interrupt_lock(void) { pthread_mutex_lock(&lock); }

void interrupt_unlock(void) { pthread_mutex_unlock(&lock); }

// Only the first cause counts. Returns whether this is it.
static bool record_cause(int new_cause) {
  int expected = NO_CAUSE;
  return atomic_compare_exchange_strong(&cause, &expected, new_cause);
}

// Gives the other ranks time to save, and leaves.
static void end_stalled_job(void) {
  const int linger = LINGER_SECONDS + saver.extra_linger_seconds;
  countdown_start(linger + LINGER_SECONDS);

  // A signal cuts a sleep short.
  unsigned seconds_left = (unsigned)linger;
  while (seconds_left > 0) seconds_left = sleep(seconds_left);

  if (saver.end_other_ranks) saver.end_other_ranks();
  _exit(STATUS_INVALID);
}

static void *wait_and_save(void *context) {
  const bool stalled = stall_await(saver.stall_seconds, saver.wake_up);
  if (stalled && record_cause(STALL)) countdown_start(2 * LINGER_SECONDS);

  interrupt_lock();
  if (saver.disarmed) {
    interrupt_unlock();
    return NULL;
  }

  const bool may_exit = saver.save(context);
  if (cause == STALL) end_stalled_job();
  if (may_exit) _exit(STATUS_INVALID);

  // The lock stays held until the countdown ends the process.
  return NULL;
}

static void start_saver(bool (*save)(void *context), void *context, double stall_seconds) {
  saver.wake_up = eventfd(0, EFD_CLOEXEC);
  if (saver.wake_up < 0) return;

  saver.save = save;
  saver.stall_seconds = stall_seconds;
  threads_unpin();
  if (pthread_create(&saver.thread, NULL, wait_and_save, context) != 0) saver.save = NULL;
  threads_repin();
}

static void on_stop_signal(int number) {
  if (!record_cause(number)) return;

  countdown_start(LINGER_SECONDS);
  if (saver.save) eventfd_write(saver.wake_up, 1);
}

// A signal that the caller ignores, as nohup does SIGHUP, stays ignored.
static void catch_stop_signals(int flags) {
  struct sigaction action = {.sa_flags = flags};
  action.sa_handler = on_stop_signal;

  for (int i = 0; i < COUNT_OF(stop_signals); i++) {
    struct sigaction before;
    sigaction(stop_signals[i].number, NULL, &before);
    if (before.sa_handler != SIG_IGN) sigaction(stop_signals[i].number, &action, NULL);
  }
}

// The signal also comes when one of the launcher's threads ends, or from anyone.
static void on_parents_end(int number) {
  if (getppid() != launcher) on_stop_signal(number);
}

// After a second signal, or one that it does not catch, Open MPI's launcher exits without a word to
// its ranks, and they follow it a second later.
static void catch_launchers_exit(void) {
  if (!getenv("OMPI_COMM_WORLD_SIZE")) return;

  launcher = getppid();
  struct sigaction action = {.sa_flags = SA_RESTART};
  action.sa_handler = on_parents_end;
  sigaction(LAUNCHER_GONE, &action, NULL);
  prctl(PR_SET_PDEATHSIG, LAUNCHER_GONE);
}

void interrupt_watch(bool (*save)(void *context), void *context, double stall_seconds) {
  countdown_prepare();
  if (save) start_saver(save, context, stall_seconds);
}

void interrupt_catch_signals(void) {
  catch_stop_signals(SA_RESTART);
  catch_launchers_exit();
}

void interrupt_disarm(void) {
  if (!saver.save) return;

  interrupt_lock();
  saver.disarmed = true;
  interrupt_unlock();

  eventfd_write(saver.wake_up, 1);
  pthread_join(saver.thread, NULL);
  saver.save = NULL;
  close(saver.wake_up);

  // Without SA_RESTART, a signal breaks a wait for a pipe.
  catch_stop_signals(0);
}

void interrupt_after_stall(void (*end_others)(void)) { saver.end_other_ranks = end_others; }

void interrupt_linger_after_stall(double seconds) { saver.extra_linger_seconds = (int)seconds; }

const char *interrupt_name(void) {
  for (int i = 0; i < COUNT_OF(stop_signals); i++)
    if (stop_signals[i].number == cause) return stop_signals[i].name;
  return cause == LAUNCHER_GONE ? "the launcher's exit" : "no signal";
}

bool interrupt_is_stall(void) { return cause == STALL; }

bool interrupt_thawed(void) { return stall_seconds_since_thaw() < RECENT_THAW_SECONDS; }
