#include "base/interrupt.h"

#include "base/error.h"
#include "base/threads.h"
#include "base/watch.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

// Launchers kill all ranks when one exits, so the others give the saving rank this long. It is also
// how long that rank waits for a pipe that nobody reads.
enum { LINGER_SECONDS = 3 };
enum { LAUNCHER_GONE = SIGURG }; // which is otherwise ignored
enum { STALL = -1 };

static const struct {
  int number;
  const char *name;
} stops[] = {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"},   {SIGHUP, "SIGHUP"},
             {SIGQUIT, "SIGQUIT"}, {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"},
             {SIGXCPU, "SIGXCPU"}, {SIGALRM, "SIGALRM"}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int woken;
static double stall_limit;
static _Atomic double allowance;
static time_t thawed_at;
static pthread_t saver;
static pid_t launcher;
static bool (*save_result)(void *context);
static void (*end_other_ranks)(void);
static bool disarmed;
static atomic_int received;
static atomic_bool disk_is_busy;

// The process's last seconds are counted on a timer and a signal of its own. SIGALRM would not do,
// since Flux sends that at a time limit, and may send it more than once.
#define TIME_IS_UP SIGRTMIN
static timer_t countdown;

// Safe in a signal handler.
static void exit_after(int seconds) {
  const struct itimerspec then_every_second = {.it_value.tv_sec = seconds, .it_interval.tv_sec = 1};
  timer_settime(countdown, 0, &then_every_second, NULL);
}

static void on_time_up(int number) {
  (void)number;
  if (!disk_is_busy) _exit(STATUS_INVALID);
}

static void prepare_countdown(void) {
  struct sigaction action = {.sa_flags = SA_RESTART};
  action.sa_handler = on_time_up;
  sigaction(TIME_IS_UP, &action, NULL);

  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIME_IS_UP};
  if (timer_create(CLOCK_MONOTONIC, &event, &countdown) != 0)
    error_abort(STATUS_REFUSED, "cannot create a timer: %s", strerror(errno));
}

// Counts its own naps, not the clock, since a job that was suspended has not stalled. Returns false
// when it is woken instead.
static bool wait_for_stall(void) {
  const double nap = fmin(fmax(stall_limit / 8, 0.001), 1);
  unsigned seen = watch_progress();
  for (double idle = 0; !stall_limit || idle < stall_limit + allowance;) {
    const time_t before = time(NULL);
    const int ready =
        poll(&(struct pollfd){woken, POLLIN, 0}, 1, stall_limit ? (int)(1e3 * nap) : -1);
    if (stall_limit && difftime(time(NULL), before) > stall_limit + 1) thawed_at = time(NULL);
    if (ready > 0) return false;
    const unsigned now = watch_progress();
    idle = now == seen ? idle + nap : 0;
    seen = now;
  }
  return true;
}

// Gives the other ranks time to save, and leaves.
static void end_stalled_job(void) {
  exit_after(2 * LINGER_SECONDS);
  for (unsigned left = LINGER_SECONDS; left > 0;) left = sleep(left);

  if (end_other_ranks) end_other_ranks();
  _exit(STATUS_INVALID);
}

static void *wait_and_save(void *context) {
  int none = 0;
  if (wait_for_stall() && atomic_compare_exchange_strong(&received, &none, STALL))
    exit_after(2 * LINGER_SECONDS);
  interrupt_lock();
  if (disarmed) {
    interrupt_unlock();
    return NULL;
  }
  const bool may_exit = save_result(context);
  if (may_exit && received != STALL) _exit(STATUS_INVALID);
  if (received == STALL) end_stalled_job();
  // The lock stays held until the countdown ends the process.
  return NULL;
}

static void on_signal(int number) {
  int none = 0;
  if (!atomic_compare_exchange_strong(&received, &none, number)) return;

  exit_after(LINGER_SECONDS);
  if (save_result) eventfd_write(woken, 1);
}

// A signal that the caller ignores, as nohup does SIGHUP, stays ignored.
static void handle_stops(int flags) {
  for (int i = 0; i < COUNT_OF(stops); i++) {
    struct sigaction before, action = {.sa_flags = flags};
    action.sa_handler = on_signal;
    sigaction(stops[i].number, NULL, &before);
    if (before.sa_handler != SIG_IGN) sigaction(stops[i].number, &action, NULL);
  }
}

// The signal also comes when one of the launcher's threads ends, or from anyone.
static void on_parents_end(int number) {
  if (getppid() != launcher) on_signal(number);
}

// After a second signal, or one that it does not catch, Open MPI's launcher exits without a word to
// its ranks, and they follow it a second later.
static void watch_launcher(void) {
  if (!getenv("OMPI_COMM_WORLD_SIZE")) return;
  launcher = getppid();
  struct sigaction action = {.sa_flags = SA_RESTART};
  action.sa_handler = on_parents_end;
  sigaction(LAUNCHER_GONE, &action, NULL);
  prctl(PR_SET_PDEATHSIG, LAUNCHER_GONE);
}

void interrupt_arm(bool (*save)(void *context), void *context, double stall_seconds) {
  stall_limit = stall_seconds;
  prepare_countdown();
  if (save && (woken = eventfd(0, EFD_CLOEXEC)) >= 0) {
    save_result = save;
    threads_unpin();
    if (pthread_create(&saver, NULL, wait_and_save, context)) save_result = NULL;
    threads_repin();
  }
  handle_stops(SA_RESTART);
  watch_launcher();
}

const char *interrupt_name(void) {
  for (int i = 0; i < COUNT_OF(stops); i++)
    if (stops[i].number == received) return stops[i].name;
  return received == LAUNCHER_GONE ? "the launcher's exit" : "no signal";
}

void interrupt_after_stall(void (*end_others)(void)) { end_other_ranks = end_others; }
void interrupt_allow(double seconds) { allowance = seconds; }
bool interrupt_is_stall(void) { return received == STALL; }
bool interrupt_thawed(void) { return difftime(time(NULL), thawed_at) < 4 * LINGER_SECONDS; }
void interrupt_lock(void) { pthread_mutex_lock(&lock); }
void interrupt_unlock(void) { pthread_mutex_unlock(&lock); }
void interrupt_wait_for_disk(bool busy) { disk_is_busy = busy; }

void interrupt_disarm(void) {
  if (!save_result) return;
  interrupt_lock();
  disarmed = true;
  interrupt_unlock();
  eventfd_write(woken, 1);
  pthread_join(saver, NULL);
  save_result = NULL;
  close(woken);
  handle_stops(0);
}
