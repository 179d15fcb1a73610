// The limit of a product: reads as many bytes as a layout has, and x, and writes y. Each thread has
// arrays of its own. Prints the median seconds of three samples, and a sum that shows the work.
// Usage: read BYTES ROWS PASSES
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  STREAMS = 4,       // read side by side, since one does not keep the memory busy
  LANES = 8,         // the doubles of a cache line
  SAMPLES = 3,       // after one that warms up
  FRACTION_BITS = 16 // of a fixed-point number, which keeps division out of the timed loop
};

// Half a cache line, as one vector.
typedef double Half __attribute__((vector_size(LANES / 2 * sizeof(double)), aligned(8)));

static double *ones(long count) {
  double *array = malloc(sizeof *array * (size_t)count);
  if (!array) abort();
  for (long i = 0; i < count; i++) array[i] = 1;
  return array;
}

// Adds every value into y. The streams, of `length` values each, advance evenly with the rows.
static void pass(const double *values, long length, const double *x, double *y, long rows) {
  const long values_per_row = (length << FRACTION_BITS) / rows;
  long at = 0;

  for (long row = 0; row + LANES <= rows; row += LANES) {
    Half low = *(const Half *)(x + row);
    Half high = *(const Half *)(x + row + LANES / 2);

    const long end = ((row + LANES) * values_per_row) >> FRACTION_BITS;
    for (; at + LANES <= end; at += LANES) {
      for (long stream = 0; stream < STREAMS; stream++) {
        const double *line = values + stream * length + at;
        low += *(const Half *)line;
        high += *(const Half *)(line + LANES / 2);
      }
    }

    *(Half *)(y + row) = low;
    *(Half *)(y + row + LANES / 2) = high;
  }
}

static double median_of_three(double a, double b, double c) {
  return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  const long threads = omp_get_max_threads();
  const long all_values = (long)strtod(argv[1], NULL) / (long)sizeof(double);
  const long rows = strtol(argv[2], NULL, 10) / threads;
  const long passes = strtol(argv[3], NULL, 10);
  const long length = all_values / STREAMS / threads / LANES * LANES; // in whole lines

  double seconds[1 + SAMPLES];
  double bytes_read = 0;
#pragma omp parallel reduction(+ : bytes_read)
  {
    double *values = ones(STREAMS * length);
    double *x = ones(rows);
    double *y = ones(rows);

    for (int sample = 0; sample <= SAMPLES; sample++) {
#pragma omp barrier
      const double started = omp_get_wtime();
      for (long i = 0; i < passes; i++) {
        pass(values, length, x, y, rows);
#pragma omp barrier
      }
#pragma omp master
      seconds[sample] = (omp_get_wtime() - started) / (double)passes;
    }

    // Everything is 1, so y counts its x and the values that were added to it.
    for (long row = 0; row < rows; row++) bytes_read += sizeof(double) * (y[row] - 1);
    free(values);
    free(x);
    free(y);
  }

  printf("%.6e %.6e\n", median_of_three(seconds[1], seconds[2], seconds[3]), bytes_read);
  return 0;
}
