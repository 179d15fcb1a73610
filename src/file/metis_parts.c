// The call of METIS, which may have been built with indices of 32 or 64 bits.
#include "file/metis_parts.h"

#include "base/error.h"

#ifdef WITH_METIS
#include "base/memory.h"

#include <metis.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

// The arguments of METIS, in its own type of index, and the thread that waits for it.
typedef struct {
  idx_t vertices;
  idx_t parts;
  idx_t *start;
  idx_t *neighbour;
  idx_t *weight;
  idx_t *part;

  int status;
  atomic_bool done;
  pthread_t waiter;
} Call;

static void *call_and_wake(void *context) {
  Call *call = context;
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);

  idx_t constraints = 1;
  idx_t cut = 0;
  call->status =
      METIS_PartGraphKway(&call->vertices, &constraints, call->start, call->neighbour, call->weight,
                          NULL, NULL, &call->parts, NULL, NULL, NULL, &cut, call->part);

  call->done = true;
  // NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread): the waiter takes it with sigwait
  pthread_kill(call->waiter, SIGTERM);
  return NULL;
}

// METIS reports its own errors by raising SIGTERM, so while it runs it traps that signal and jumps
// out of whatever it was doing (gk_sigtrap, in GKlib's error.c). It would take a scheduler's
// SIGTERM for such an error. So it gets a thread of its own, which its own signals go to. Linux
// offers one from outside to the main thread first, and that waits for it here.
static void call_beside_main_thread(Call *call) {
  struct sigaction usual;
  sigaction(SIGTERM, NULL, &usual);

  sigset_t sigterm;
  sigset_t usual_mask;
  sigemptyset(&sigterm);
  sigaddset(&sigterm, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &sigterm, &usual_mask);

  pthread_t thread;
  call->waiter = pthread_self();
  const int cause = pthread_create(&thread, NULL, call_and_wake, call);
  if (cause) error_abort(STATUS_REFUSED, "cannot start a thread for METIS: %s", strerror(cause));

  // Wait for METIS to finish, or for a SIGTERM from outside that the program does not ignore.
  int number = 0;
  do {
    sigwait(&sigterm, &number);
  } while (!call->done && usual.sa_handler == SIG_IGN);

  // Let such a signal take its usual course.
  if (!call->done) {
    sigaction(SIGTERM, &usual, NULL);
    pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
    raise(SIGTERM);
  }

  pthread_join(thread, NULL);
  sigaction(SIGTERM, &usual, NULL);
  pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
}

static idx_t *copy_for_metis(const LocalIndex *numbers, int64_t count) {
  idx_t *copy = ALLOCATE(idx_t, count);
  for (int64_t i = 0; i < count; i++) copy[i] = numbers[i];
  return copy;
}

// METIS leaves parts empty if the graph is small, or one vertex outweighs a part. Each takes a
// vertex from a part that has more than the mean.
static void fill_empty_parts(LocalIndex vertices, int parts, LocalIndex *part) {
  LocalIndex *size = ALLOCATE(LocalIndex, parts);
  for (LocalIndex i = 0; i < vertices; i++) size[part[i]]++;

  LocalIndex spare = 0;
  for (int empty = 0; empty < parts; empty++) {
    if (size[empty] > 0) continue;
    while (size[part[spare]] <= vertices / parts) spare++;
    size[part[spare]]--;
    part[spare] = empty;
    size[empty] = 1;
  }
  memory_release(size);
}

void metis_divide(const MeshGraph *graph, int parts, LocalIndex *part) {
  const LocalIndex vertices = graph->vertices;
  Call call = {.vertices = vertices,
               .parts = parts,
               .start = copy_for_metis(graph->start, vertices + 1),
               .neighbour = copy_for_metis(graph->neighbour, graph->start[vertices]),
               .weight = copy_for_metis(graph->weight, vertices),
               .part = ALLOCATE(idx_t, vertices)};
  call_beside_main_thread(&call);
  if (call.status != METIS_OK)
    error_abort(STATUS_REFUSED, "METIS %s; try -permute rcm alone",
                call.status == METIS_ERROR_MEMORY ? "ran out of memory" : "failed");

  for (LocalIndex i = 0; i < vertices; i++) part[i] = (LocalIndex)call.part[i];
  RELEASE(call.start, call.neighbour, call.weight, call.part);
  fill_empty_parts(vertices, parts, part);
}

// METIS holds its copy of the graph and ever coarser ones, with weights.
enum { INDICES_PER_VERTEX = 28, INDICES_PER_EDGE = 9 };

double metis_bytes(double vertices, double edges) {
  return sizeof(idx_t) * (INDICES_PER_VERTEX * vertices + INDICES_PER_EDGE * edges);
}
#else
// Without METIS, -partition metis has been refused before these could be called.
void metis_divide(const MeshGraph *graph, int parts, LocalIndex *part) {
  (void)graph;
  (void)parts;
  (void)part;
}

double metis_bytes(double vertices, double edges) {
  (void)vertices;
  (void)edges;
  return 0;
}
#endif
