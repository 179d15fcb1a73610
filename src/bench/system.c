#include "bench/system.h"

#include "base/memory.h"
#include "matrix/open_rows.h"
#include "problem/stencil.h"
#include "solver/solver.h"

#include <float.h>
#include <string.h>

static void take_reference(System *system, const RowSource *source) {
  RowScratch scratch = {.next_row = 0};
  int64_t longest = 0, nonzeros = 0;
#pragma omp parallel for schedule(static) firstprivate(scratch) reduction(max : longest) reduction(+ : nonzeros)
  for (LocalIndex i = 0; i < source->rows; i++) {
    const Row row = source->row(source, i, &scratch);
    double sum = 0, diagonal = 0, expected = 0, scale = 0;
    for (int64_t k = 0; k < row.length; k++) {
      const double term = row.values[k] * test_vector_at(row.origin + row.columns[k]);
      expected += term;
      scale += fabs(term);
      sum += row.values[k];
      if (row.origin + row.columns[k] == source->first_row + i) diagonal = row.values[k];
    }
    system->expected[i] = expected;
    system->scale[i] = scale * fmax(1, (double)row.length * DBL_EPSILON / PRODUCT_TOLERANCE);
    longest = max64(longest, row.length);
    nonzeros += row.length;
    if (!system->host_b) continue;
    system->host_b[i] = sum;
    system->host_diagonal[i] = diagonal;
  }
  system->longest_row = (int64_t)comm_max(comm_team(), (double)longest);
  system->nonzeros = comm_sum_counts(comm_team(), nonzeros);
}

// D times the plain problem's b, which the sums of the scaled rows are not.
static void take_scaled_b(System *system, const Plan *plan) {
  RowSource *plain =
      stencil_rows(plan->options->stencil, NO_SEED, &plan->partition, comm_team()->rank);
  RowScratch scratch = {.next_row = 0};
#pragma omp parallel for schedule(static) firstprivate(scratch)
  for (LocalIndex i = 0; i < plain->rows; i++) {
    const Row row = plain->row(plain, i, &scratch);
    double sum = 0;
    for (int64_t k = 0; k < row.length; k++) sum += row.values[k];
    system->host_b[i] = scaling_of_row(&system->scaling, plain->first_row + i) * sum;
  }
  plain->destroy(plain);
}

Demand system_demand(const Options *options, const Backend *backend) {
  if (options->matmult) return (Demand){.host_vectors = 2, .later_vectors = 2, .moved_vectors = 2};
  Demand demand = solver_demand(options, backend);
  demand.host_vectors = 4;
  demand.later_vectors += backend->on_device ? 4 : 2;
  return demand;
}

// Without a device, the host's own array.
static double *in_backend(const Backend *backend, double *host, LocalIndex rows) {
  if (!host || !backend->on_device) return host;
  double *vector = vector_create(backend, rows);
  backend_copy_now(backend, COPY_TO_DEVICE, vector, host, sizeof *host * (size_t)rows);
  return vector;
}

void system_create(System *system, Plan *plan) {
  const Backend *backend = plan->machine->backend;
  RowSource *source = open_rows(plan);
  const LocalIndex rows = source->rows;
  const bool solves = !plan->options->matmult;
  *system =
      (System){.options = plan->options,
               .backend = backend,
               .rows = rows,
               .first_row = source->first_row,
               .first_number = plan->first_number,
               .file_rows = source->file_rows,
               .from_file = !plan_has_grid(plan),
               .scaling = scaling_create(plan_seed(plan), &plan->partition, comm_team()->rank),
               .host_b = solves ? ALLOCATE(double, rows) : NULL,
               .host_diagonal = solves ? ALLOCATE(double, rows) : NULL,
               .expected = ALLOCATE(double, rows),
               .scale = ALLOCATE(double, rows)};
  event_begin(EVENT_REFERENCE);
  take_reference(system, source);
  if (solves && system->scaling.on) take_scaled_b(system, plan);
  system->b = in_backend(backend, system->host_b, rows);
  system->diagonal = in_backend(backend, system->host_diagonal, rows);
  event_end(EVENT_REFERENCE);

  operator_create(&system->op, plan->options, plan, source);
  system->x = vector_create(backend, rows);
  system->y = vector_create(backend, rows);
}

double *system_jacobi(const System *system) {
  double *kept = system->op.main_diagonal;
  const size_t bytes = sizeof *kept * (size_t)system->rows;
  return kept && memcmp(kept, system->diagonal, bytes) == 0 ? kept : system->diagonal;
}

void system_destroy(System *system) {
  const Backend *backend = system->backend;
  double *vectors[] = {system->x, system->y, system->b, system->diagonal};
  for (int i = 0; i < (backend->on_device ? 4 : 2); i++) vector_destroy(backend, vectors[i]);
  RELEASE(system->host_b, system->host_diagonal, system->expected, system->scale,
          system->file_rows);
  operator_destroy(&system->op);
}
