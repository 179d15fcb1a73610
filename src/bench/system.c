// Builds the linear system, and takes from its rows the values that it will be checked against.
#include "bench/system.h"

#include "base/memory.h"
#include "matrix/open_rows.h"
#include "problem/stencil.h"
#include "solver/solver.h"

#include <float.h>
#include <string.h>

static void take_reference_of_row(System *system, LocalIndex i, Row row) {
  double sum = 0;
  double diagonal = 0;
  double expected = 0;
  double scale = 0;
  for (int64_t k = 0; k < row.length; k++) {
    const GlobalIndex column = row.origin + row.columns[k];
    const double term = row.values[k] * test_vector_at(column);
    expected += term;
    scale += fabs(term);
    sum += row.values[k];
    if (column == system->first_row + i) diagonal = row.values[k];
  }

  system->expected[i] = expected;
  system->scale[i] = scale * fmax(1, (double)row.length * DBL_EPSILON / PRODUCT_TOLERANCE);
  if (system->host_b) {
    system->host_b[i] = sum; // the exact solution is all ones
    system->host_diagonal[i] = diagonal;
  }
}

static void take_reference(System *system, const RowSource *source) {
  RowScratch scratch = {.next_row = 0};
  int64_t longest = 0;
  int64_t nonzeros = 0;

#pragma omp parallel for schedule(static) firstprivate(scratch) reduction(max : longest) reduction(+ : nonzeros)
  for (LocalIndex i = 0; i < source->rows; i++) {
    const Row row = source->row(source, i, &scratch);
    take_reference_of_row(system, i, row);
    longest = max64(longest, row.length);
    nonzeros += row.length;
  }

  system->longest_row = (int64_t)comm_max(comm_team(), (double)longest);
  system->nonzeros = comm_sum_counts(comm_team(), nonzeros);
}

// With a seed the matrix is D A D. Then b is D times the plain problem's, not the rows' sums.
static void take_scaled_b(System *system, const Plan *plan) {
  RowSource *plain =
      stencil_rows(system->options->stencil, NO_SEED, &plan->partition, comm_team()->rank);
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
  // The host has `expected` and `scale`, and the back end x and y.
  if (options->matmult) return (Demand){.host_vectors = 2, .later_vectors = 2, .moved_vectors = 2};

  // A solve adds b and the diagonal, on the host and on a device.
  Demand demand = solver_demand(options, backend);
  demand.host_vectors = 4;
  demand.later_vectors += backend->on_device ? 4 : 2;
  return demand;
}

// Without a device, the host's own array.
static double *in_backend(const System *system, double *host) {
  if (!system->backend->on_device) return host;

  double *vector = vector_create(system->backend, system->rows);
  backend_copy_now(system->backend, COPY_TO_DEVICE, vector, host,
                   sizeof *host * (size_t)system->rows);
  return vector;
}

void system_create(System *system, const Options *options, const Backend *backend, Plan *plan) {
  RowSource *source = open_rows(plan);
  const LocalIndex rows = source->rows;
  const bool solves = !options->matmult;
  *system =
      (System){.options = options,
               .backend = backend,
               .rows = rows,
               .first_row = source->first_row,
               .first_number = plan->first_number,
               .file_rows = source->file_rows,
               .from_file = !plan_has_grid(plan),
               .scaling = scaling_create(plan_seed(plan), &plan->partition, comm_team()->rank)};

  if (solves) {
    system->host_b = ALLOCATE(double, rows);
    system->host_diagonal = ALLOCATE(double, rows);
  }
  system->expected = ALLOCATE(double, rows);
  system->scale = ALLOCATE(double, rows);

  event_begin(EVENT_REFERENCE);
  take_reference(system, source);
  if (solves) {
    if (system->scaling.on) take_scaled_b(system, plan);
    system->b = in_backend(system, system->host_b);
    system->diagonal = in_backend(system, system->host_diagonal);
  }
  event_end(EVENT_REFERENCE);

  operator_create(&system->op, options, plan, source);
  system->x = vector_create(backend, rows);
  system->y = vector_create(backend, rows);
}

double *system_jacobi(const System *system) {
  double *in_layout = system->op.main_diagonal;
  const size_t bytes = sizeof *in_layout * (size_t)system->rows;
  if (in_layout && memcmp(in_layout, system->diagonal, bytes) == 0) return in_layout;
  return system->diagonal;
}

void system_destroy(System *system) {
  const Backend *backend = system->backend;
  vector_destroy(backend, system->x);
  vector_destroy(backend, system->y);
  if (backend->on_device) {
    vector_destroy(backend, system->b);
    vector_destroy(backend, system->diagonal);
  }

  RELEASE(system->host_b, system->host_diagonal, system->expected, system->scale,
          system->file_rows);
  operator_destroy(&system->op);
}
