// Times MKL's inspector-executor product on a PETSc binary matrix with 32-bit indices. Prints the
// median seconds of three samples, and the norm of A times ones.
// Usage: mkl_driver FILE PRODUCTS general|symmetric BLOCK_SIZE
#include <mkl.h>

#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  SAMPLES = 3,             // after one that warms up
  CACHE_LINE = 64,         // in bytes
  EXPECTED_CALLS = 1000000 // so many that MKL thinks any preparation worth its time
};

// MKL asks this before it picks its fastest kernels. Saying yes gives them to any x86 processor.
#ifdef CLAIM_INTEL
int mkl_serv_intel_cpu_true(void) { return 1; }
#endif

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "mkl_driver: cannot %s\n", what);
  exit(1);
}

static void *allocate(size_t count, size_t size) {
  const size_t lines = count * size / CACHE_LINE + 1;
  void *allocation = aligned_alloc(CACHE_LINE, lines * CACHE_LINE);
  require(allocation != NULL, "allocate");
  return allocation;
}

// Reads big-endian integers into a new array, after `lead` places that are left free.
static int32_t *read_integers(FILE *file, size_t count, size_t lead) {
  int32_t *items = allocate(lead + count, sizeof *items);
  require(fread(items + lead, sizeof *items, count, file) == count, "read the matrix");
  for (size_t i = lead; i < lead + count; i++) items[i] = (int32_t)be32toh((uint32_t)items[i]);
  return items;
}

static sparse_matrix_t load(const char *path, int *rows) {
  FILE *file = fopen(path, "rb");
  require(file != NULL, "open the matrix");

  int32_t *header = read_integers(file, 4, 0); // PETSc's mark, rows, columns and entries
  const size_t entries = (size_t)header[3];
  *rows = header[1];
  free(header);

  // The file has the rows' lengths, whose running sum gives their starts.
  int32_t *start = read_integers(file, (size_t)*rows, 1);
  start[0] = 0;
  for (int i = 0; i < *rows; i++) start[i + 1] += start[i];

  int32_t *column = read_integers(file, entries, 0);
  uint64_t *value = allocate(entries, sizeof *value);
  require(fread(value, sizeof *value, entries, file) == entries, "read the matrix");
  for (size_t k = 0; k < entries; k++) value[k] = be64toh(value[k]);
  fclose(file);

  sparse_matrix_t matrix = NULL;
  require(!mkl_sparse_d_create_csr(&matrix, SPARSE_INDEX_BASE_ZERO, *rows, *rows, start, start + 1,
                                   column, (double *)value),
          "create the matrix");
  return matrix;
}

static sparse_matrix_t in_blocks(sparse_matrix_t by_rows, int block_size) {
  sparse_matrix_t matrix = NULL; // MKL refuses a handle that is in use
  require(!mkl_sparse_convert_bsr(by_rows, block_size, SPARSE_LAYOUT_ROW_MAJOR,
                                  SPARSE_OPERATION_NON_TRANSPOSE, &matrix),
          "convert to blocks");
  return matrix;
}

static void optimise(sparse_matrix_t matrix, struct matrix_descr kind) {
  require(!mkl_sparse_set_mv_hint(matrix, SPARSE_OPERATION_NON_TRANSPOSE, kind, EXPECTED_CALLS),
          "optimise");
  require(!mkl_sparse_set_memory_hint(matrix, SPARSE_MEMORY_AGGRESSIVE), "optimise");
  require(!mkl_sparse_optimize(matrix), "optimise");
}

int main(int argc, char **argv) {
  require(argc == 5, "run without FILE PRODUCTS general|symmetric BLOCK_SIZE");
  const long products = strtol(argv[2], NULL, 10);
  const int symmetric = strcmp(argv[3], "symmetric") == 0;
  const int block_size = (int)strtol(argv[4], NULL, 10);

  int rows = 0;
  sparse_matrix_t matrix = load(argv[1], &rows);
  if (block_size != 1) matrix = in_blocks(matrix, block_size);
  const struct matrix_descr kind = {
      .type = symmetric ? SPARSE_MATRIX_TYPE_SYMMETRIC : SPARSE_MATRIX_TYPE_GENERAL,
      .mode = SPARSE_FILL_MODE_UPPER,
      .diag = SPARSE_DIAG_NON_UNIT,
  };
  optimise(matrix, kind);

  double *x = allocate((size_t)rows, sizeof *x);
  double *y = allocate((size_t)rows, sizeof *y);
  for (int i = 0; i < rows; i++) {
    x[i] = 1;
    y[i] = 1;
  }

  double seconds[1 + SAMPLES]; // the first is the warm-up
  for (int sample = 0; sample <= SAMPLES; sample++) {
    const double started = dsecnd();
    for (long i = 0; i < products; i++)
      require(!mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, matrix, kind, x, 0, y),
              "multiply");
    seconds[sample] = (dsecnd() - started) / (double)products;
  }

  double *timed = seconds + 1;
  const MKL_INT samples = SAMPLES;
  MKL_INT status = 0;
  dlasrt("I", &samples, timed, &status); // LAPACK's sort, in increasing order
  printf("%.6e %.12e\n", timed[SAMPLES / 2], cblas_dnrm2(rows, y, 1));

  free(x);
  free(y);
  return 0;
}
