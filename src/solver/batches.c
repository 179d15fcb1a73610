// Decides how many iterations to queue at once, and launches them singly or as a graph.
#include "solver/batches.h"

#include "solver/operations.h"

// Up to a batch is wasted at the end of a solve. With -fixed_its the end is known, so more are
// queued.
enum { BATCH = 8, FIXED_BATCH = 4 * BATCH };
_Static_assert((int)FIXED_BATCH < (int)RECENT_NORMS, "the host would miss norms");

Batches batches_create(const Operator *op, const Reduction *reduction, const Options *options) {
  const LayoutKind *asked = op->backend->layout_for(options->format, options->tier);
  Batches batches = {.product_ignores_pause = asked && asked->for_library, .last_pause = -1};

  // All ranks or none: a library that communicates from a graph needs its peers to do the same.
  if (reduction->live && op->backend->graph_create)
    batches.uses_graph = comm_max(comm_team(), op->rows) <= (double)options->graph_rows;
  return batches;
}

void batches_destroy(Batches *batches, const Backend *backend) {
  if (batches->graph) backend->graph_destroy(batches->graph);
}

// How many iterations to queue once `done` have run.
static int next_batch(const Solver *solver, int done, bool may_pause) {
  const Batches *batches = &solver->batches;
  if (!solver->reduction.live) return 1;
  if (may_pause && batches->product_ignores_pause) return 1;
  // What is queued behind a pause is wasted, and this solve will pause where the last one did.
  if (done <= batches->last_pause) return 1;

  // A log must hold only work that was done, so it runs ahead no further than the last solve went.
  int64_t limit = solver->initial.max_iterations;
  if (events_logging()) limit = min64(limit, batches->steps_of_last_solve);

  const int wanted = solver->initial.fixed ? FIXED_BATCH : BATCH;
  const int count = (int)min64(wanted, limit - done);
  if (count < BATCH) return (int)max64(count, 1);
  return count - count % BATCH;
}

typedef struct {
  Solver *solver;
  SolverStep *iterate;
} Capture;

static void queue_one_batch(void *context) {
  const Capture *capture = context;
  for (int i = 0; i < BATCH; i++) capture->iterate(capture->solver);
}

static void launch_graph(Solver *solver, SolverStep *iterate) {
  const Backend *backend = solver->op->backend;
  Batches *batches = &solver->batches;

  // Work is counted as it is queued, which for a graph happens only in the capture.
  if (batches->graph) {
    work_add_times(batches->graph_work, 1);
  } else {
    const Work before = work_so_far();
    batches->graph = backend->graph_create(queue_one_batch, &(Capture){solver, iterate});
    batches->graph_work = work_since(before);
  }

  backend->graph_launch(batches->graph);
}

static void queue_iterations(Solver *solver, SolverStep *iterate, int count) {
  if (solver->batches.uses_graph && count >= BATCH && !events_logging()) {
    for (int i = 0; i < count; i += BATCH) launch_graph(solver, iterate);
  } else {
    for (int i = 0; i < count; i++) iterate(solver);
  }
}

void iterate_until_stopped(Solver *solver, SolverStep *iterate, SolverStep *resume) {
  const Scalars *scalars = scalars_of(solver);
  Batches *batches = &solver->batches;
  int done = 0;

  bool stopped = has_stopped(solver);
  while (!stopped) {
    const int norms_before = scalars->norms;
    const int iterations_before = scalars->iterations;
    const Work work_before = work_so_far();

    const int queued = next_batch(solver, done, resume != NULL);
    queue_iterations(solver, iterate, queued);
    const Work queued_work = work_since(work_before);
    stopped = has_stopped(solver);

    // An iteration that ran moved one of these counts. The work of the others is taken back.
    const int ran =
        (int)max64(scalars->norms - norms_before, scalars->iterations - iterations_before);
    if (ran < queued) work_add_times(queued_work, (double)(ran - queued) / queued);
    done += ran;

    if (resume && scalars->reason == REASON_PAUSED) {
      resume(solver);
      batches->last_pause = (int)max64(batches->last_pause, done);
    }
  }

  batches->steps_of_last_solve = done;
}
