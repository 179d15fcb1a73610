// Checks a distributed product, row by row, against sums taken straight from the matrix's rows.
#include "bench/verify.h"

#include <float.h>

void verify_prepare_product(System *system, double factor) {
  vector_set(system->backend, system->y, system->rows, NAN);

  Window x = window_open(system->backend, system->x, system->rows);
  while (window_next(&x)) {
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < x.count; i++)
      x.host[i] = factor * test_vector_at(system->first_row + x.first + i);
    window_write(&x);
  }
}

// As a share of the row's scale.
static double error_of_row(const System *system, int64_t row, double found) {
  const double difference = fabs(found - system->expected[row]);
  if (isnan(difference)) return INFINITY;
  return difference / (system->scale[row] + DBL_MIN); // an empty row has no scale
}

// As the user knows it: before any renumbering, and from 1 if the file counts so.
static GlobalIndex number_of_row(const System *system, int64_t row) {
  const GlobalIndex original = system->file_rows ? system->file_rows[row] : system->first_row + row;
  return original + system->first_number;
}

void verify_product_result(System *system, double factor, Verdict *verdict) {
  double worst = 0;
  double last_wrong_row = -1;

  Window y = window_open(system->backend, system->y, system->rows);
  while (window_next(&y)) {
    window_read(&y);
#pragma omp parallel for schedule(static) reduction(max : worst, last_wrong_row)
    for (int64_t i = 0; i < y.count; i++) {
      const int64_t row = y.first + i;
      const double error = error_of_row(system, row, y.host[i] / factor);
      if (error > worst) worst = error;
      if (error > PRODUCT_TOLERANCE)
        last_wrong_row = fmax(last_wrong_row, (double)number_of_row(system, row));
    }
  }

  enum { WORST, LAST_WRONG_ROW };
  double found[] = {[WORST] = worst, [LAST_WRONG_ROW] = last_wrong_row};
  comm_combine(comm_team(), MPI_MAX, found, COUNT_OF(found));

  verdict->product_error = fmax(verdict->product_error, found[WORST]);
  if (found[LAST_WRONG_ROW] >= 0)
    verdict_fail(verdict,
                 "the product is wrong, in row %.0f for one, by up to %.1e of a row's scale",
                 found[LAST_WRONG_ROW], found[WORST]);
}

void verify_product(System *system, double factor, Verdict *verdict) {
  verify_prepare_product(system, factor);
  operator_multiply(&system->op, &(Product){.x = system->x, .y = system->y});
  verify_product_result(system, factor, verdict);
}
