// Every layout's product on the CPU, plain and fused, against a loop over the entries.
#include "unit.h"

#include "backend/cpu/cpu.h"
#include "backend/vector.h"
#include "base/memory.h"
#include "layout/csr.h"
#include "layout/offsets_cpu.h"
#include "matrix/assembly.h"

#include <fenv.h>
#include <omp.h>
#include <string.h>

enum { OFFSETS = 8 };

// A matrix given by a rule: a few diagonals, some with gaps, and strays that fit no pattern.
typedef struct {
  RowSource source;
  LocalIndex offset[OFFSETS], stride;
  bool symmetric;
  LocalIndex line;   // if set, offsets 3 and 7 alternate, with a parity that changes by lines
  LocalIndex nudged; // if set, one more than the column whose entry in row 250 is a bit off
  LocalIndex reach;  // for random_row
} Rule;

static double entry_value(const Rule *rule, int64_t row, int64_t column) {
  const int64_t a = rule->symmetric ? min64(row, column) : row, b = row + column - a;
  const double value = (double)(mix64((uint64_t)(a << 32 | b)) % 17) - 8; // integers add exactly
  return row == 250 && column + 1 == rule->nudged ? nextafter(value, 100) : value;
}

static Row ruled_row(const RowSource *source, LocalIndex row, RowScratch *scratch) {
  const Rule *rule = (const Rule *)source;
  int count = 0;
  for (int d = -OFFSETS; d <= OFFSETS; d++) {
    const int64_t column = d ? row + (d < 0 ? -rule->offset[-d - 1] : rule->offset[d - 1]) : row;
    const int64_t upper = min64(row, column);
    const uint64_t coin = mix64((uint64_t)(row + column)) % 16;
    if (column < 0 || column >= source->rows || coin < (d % 3 ? 1 : (uint64_t)rule->stride))
      continue;
    if (rule->line && d && d % 4 == 0 && (upper + upper / rule->line) % 2) continue;
    scratch->columns[count] = column;
    scratch->values[count++] = entry_value(rule, row, column);
  }
  return (Row){count, 0, scratch->columns, scratch->values};
}

static Layout assemble(const RowSource *source, Format format, Format *chosen) {
  static Options options;
  options = (Options){.tier = TIER_TUNED, .format = format};
  SplitRows blocks;
  assert_true(split_rows_examine(&blocks, source));
  Survey survey = survey_choose(&(Chooser){.backend = &cpu_backend, .options = &options}, &blocks);
  *chosen = survey.format;
  const Layout layout = assemble_diagonal(&cpu_backend, &blocks, &survey);
  split_rows_destroy(&blocks);
  return layout;
}

static int alternating_groups;

static void check_product(const Rule *rule, Format format, bool fused) {
  Layout layout = assemble(&rule->source, format, &format);
  if (format == FORMAT_SYMMETRIC)
    for (int64_t i = 0; i < layout.before[layout.chunks].array[CPU_OFFSETS_RUN]; i++)
      alternating_groups +=
          ((const Run *)layout.array[CPU_OFFSETS_RUN])[i].groups[GROUP_ALTERNATING];
  DiagonalMatrix *matrix = cpu_diagonal_create(&layout);
  enum { P, Y, SOLUTION, Z, D, VECTORS };
  double *v[VECTORS], sums[SUM_COUNT], expected[SUM_COUNT] = {0};
  for (int i = 0; i < VECTORS; i++) v[i] = vector_create(&cpu_backend, rule->source.rows);
  for (LocalIndex i = 0; i < rule->source.rows; i++) {
    v[P][i] = i % 7;
    v[Y][i] = fused ? (double)(i % 3) : NAN;
    v[Z][i] = i % 5;
    v[D][i] = 1 + i % 2;
  }
  const KernelCall direction = {KERNEL_CG_DIRECTION, rule->source.rows,
                                .operands = {.x = v[SOLUTION],
                                             .p = v[P],
                                             .z = v[Z],
                                             .q = v[Y],
                                             .alpha = 3,
                                             .beta = 2,
                                             .back_step = 1}};
  cpu_multiply(matrix, &(ProductCall){.x = v[P],
                                      .output = {v[Y], v[P], fused ? v[Z] : NULL, .diagonal = v[D]},
                                      .sums = sums,
                                      .direction = fused ? &direction : NULL});
  for (LocalIndex i = 0; i < rule->source.rows; i++) {
    double ap = 0;
    RowScratch scratch;
    const Row row = ruled_row(&rule->source, i, &scratch);
    for (int64_t k = 0; k < row.length; k++) ap += row.values[k] * v[P][row.columns[k]];
    const double d = v[D][i], z = i % 5 - 3 * (i % 3), p = fused ? z + 2 * (i % 7) : i % 7;
    assert_true(v[Y][i] == (fused ? ap / d : ap));
    assert_true(v[P][i] == p);
    assert_true(v[SOLUTION][i] == (fused ? 4 * (i % 7) - i % 5 : 0));
    const double all[] = {d * z * z, z * z, d * z * d * z, p * ap, z * ap, ap * ap / d};
    for (int s = 0; s < SUM_COUNT; s++) expected[s] += all[s];
  }
  for (int s = 0; s < SUM_COUNT && fused; s++) assert_true(sums[s] == expected[s]);
  assert_true(fused || sums[0] == expected[SUM_CURVATURE]);
  for (int i = 0; i < VECTORS; i++) vector_destroy(&cpu_backend, v[i]);
  cpu_diagonal_destroy(matrix);
}

UNIT_TEST(products_are_exact_for_any_threads) {
  for (int trial = 0; trial < 40; trial++) {
    static const int64_t sizes[] = {40, 3000, 20000, 150000};
    const int64_t size = sizes[trial < 4 ? 3 : trial % 3];
    Rule rule = {{.rows = (LocalIndex)random_below(size), .row = ruled_row},
                 .stride = (LocalIndex)random_below(17),
                 .symmetric = trial % 2,
                 .line = trial % 4 < 2 ? 0 : 5 + (LocalIndex)random_below(100)};
    for (int d = 0; d < OFFSETS; d++) {
      const int64_t gap = d < 3 ? 3 : rule.line && d > 3 ? 1 : size / (1 + trial % 16);
      rule.offset[d] = (d ? rule.offset[d - 1] : 0) + 1 + (LocalIndex)random_below(gap);
    }
    if (trial % 5 == 0 && !rule.line) // periodic
      rule.offset[OFFSETS - 1] =
          (LocalIndex)max64(rule.offset[OFFSETS - 1], rule.source.rows - 1 - trial * trial);
    omp_set_num_threads(1 + (int)random_below(7));
    for (Format format = FORMAT_CSR; format < FORMAT_COUNT; format++) {
      const LayoutKind *kind = cpu_layout_for(format, TIER_TUNED);
      if (kind && (rule.symmetric || !kind->half_stored))
        for (int fused = 0; fused < 2; fused++) check_product(&rule, format, fused);
    }
  }
  assert_true(alternating_groups > 100);
}

// A line whose first `reach` rows are joined to its last, and whose rows `stride` apart are too.
static Row periodic_row(const RowSource *source, LocalIndex row, RowScratch *scratch) {
  const Rule *rule = (const Rule *)source;
  const int64_t far = source->rows - rule->reach;
  const int64_t offsets[] = {-far, -rule->stride, -1, 0, 1, rule->stride, far};
  int count = 0;
  for (int k = 0; k < COUNT_OF(offsets); k++) {
    scratch->columns[count] = row + offsets[k];
    scratch->values[count] = 1;
    count += row + offsets[k] >= 0 && row + offsets[k] < source->rows;
  }
  return (Row){count, 0, scratch->columns, scratch->values};
}

// A bit for each thread that computes with x[row], which it gives away by a signalling NaN.
static unsigned threads_reading(const Rule *rule, LocalIndex row) {
  Format format = FORMAT_SYMMETRIC;
  Layout layout = assemble(&rule->source, format, &format);
  DiagonalMatrix *matrix = cpu_diagonal_create(&layout);
  double *x = vector_create(&cpu_backend, rule->source.rows);
  double *y = vector_create(&cpu_backend, rule->source.rows);
  memcpy(x + row, &(uint64_t){0x7ff0000000000001}, sizeof *x);
  unsigned readers = 0;
#pragma omp parallel
  feclearexcept(FE_INVALID);
  cpu_multiply(matrix, &(ProductCall){.x = x, .output = {.y = y}});
#pragma omp parallel reduction(| : readers)
  readers = (fetestexcept(FE_INVALID) != 0) << omp_get_thread_num();
  vector_destroy(&cpu_backend, x);
  vector_destroy(&cpu_backend, y);
  cpu_diagonal_destroy(matrix);
  return readers;
}

UNIT_TEST(threads_reread_only_what_reaches_their_rows) {
  omp_set_num_threads(4);
  const Rule ring = {{.rows = 100000, .row = periodic_row}, .stride = 50, .reach = 1};
  assert_int_equal(threads_reading(&ring, 10000), 1);
  assert_int_equal(threads_reading(&ring, 0), 1 | 8);
  const Rule torus = {{.rows = 100000, .row = periodic_row}, .stride = 50, .reach = 5000};
  assert_int_equal(threads_reading(&torus, 10000), 1);
  assert_int_equal(threads_reading(&torus, 1000), 1 | 8);
}

// Ones on the main diagonal and on either side of it.
static Row tridiagonal_row(const RowSource *source, LocalIndex row, RowScratch *scratch) {
  int count = 0;
  for (int64_t column = max64(row - 1, 0); column < min64(row + 2, source->rows); column++) {
    scratch->columns[count] = column;
    scratch->values[count] = 1;
    count++;
  }
  return (Row){count, 0, scratch->columns, scratch->values};
}

// The chunk's last entry has its mirror image in the very next row, which another thread owns.
UNIT_TEST(a_half_stored_chunk_writes_no_row_beyond_its_threads) {
  const RowSource source = {.rows = 2 * MOST_CHUNK_ROWS, .row = tridiagonal_row};
  Format format = FORMAT_SYMMETRIC_BLOCKS;
  Layout layout = assemble(&source, format, &format);
  const RowRange owned = {.first = 0, .end = layout.kind->chunk_rows};

  double *x = vector_create(&cpu_backend, source.rows);
  double *y = vector_create(&cpu_backend, source.rows);
  for (LocalIndex i = 0; i < source.rows; i++) {
    x[i] = 1;
    y[i] = 0;
  }

  const ChunkProduct chunk = {
      .layout = &layout, .start = layout.before, .rows = owned, .owned = owned, .x = x, .y = y};
  cpu_symmetric_blocks_chunk(&chunk);
  assert_true(y[owned.end - 1] == 3);
  assert_true(y[owned.end] == 0);

  vector_destroy(&cpu_backend, x);
  vector_destroy(&cpu_backend, y);
  cpu_diagonal_destroy(cpu_diagonal_create(&layout));
}

static Format choice_for_threads(const Rule *rule, int threads) {
  omp_set_num_threads(threads);
  Format chosen = FORMAT_AUTO;
  Layout layout = assemble(&rule->source, FORMAT_AUTO, &chosen);
  cpu_diagonal_destroy(cpu_diagonal_create(&layout));
  return chosen;
}

UNIT_TEST(auto_counts_what_threads_reread) {
  const Rule ring = {{.rows = 100000, .row = periodic_row}, .stride = 50, .reach = 1};
  const Rule wide = {{.rows = 100000, .row = periodic_row}, .stride = 20000, .reach = 1};
  assert_int_equal(choice_for_threads(&ring, 8), FORMAT_SYMMETRIC);
  assert_int_equal(choice_for_threads(&wide, 1), FORMAT_SYMMETRIC);
  assert_int_equal(choice_for_threads(&wide, 8), FORMAT_OFFSETS);
}

UNIT_TEST(one_bit_makes_a_block_unsymmetric) {
  Rule rule = {{.rows = 500, .row = ruled_row}, {1, 2, 3, 20, 21, 22, 30, 31}, .symmetric = true};
  RowScratch scratch;
  const Row row = ruled_row(&rule.source, 250, &scratch);
  for (int64_t k = -1; k < row.length; k++) {
    rule.nudged = k < 0 ? 0 : (LocalIndex)row.columns[k] + 1;
    SplitRows blocks;
    split_rows_examine(&blocks, &rule.source);
    assert_true(blocks.diagonal.symmetric == (k < 0 || row.columns[k] == 250));
    split_rows_destroy(&blocks);
  }
}

// Eight entries a row, one in each eighth of the `reach` columns from the row's own on.
static Row random_row(const RowSource *source, LocalIndex row, RowScratch *scratch) {
  const LocalIndex reach = ((const Rule *)source)->reach;
  for (int k = 0; k < 8; k++) {
    scratch->columns[k] = min64(row, source->rows - reach) + k * (reach / 8) +
                          (int64_t)(mix64(8 * (uint64_t)row + k) % (uint64_t)(reach / 8));
    scratch->values[k] = 1;
  }
  return (Row){8, 0, scratch->columns, scratch->values};
}

static Format choice_for_random_columns(LocalIndex reach) {
  const Rule rule = {{.rows = 200000, .row = random_row}, .reach = reach};
  return choice_for_threads(&rule, 2);
}

UNIT_TEST(unstructured_rows_get_the_layout_that_suits_their_reach) {
  assert_int_equal(choice_for_random_columns(4000), FORMAT_SELL);
  assert_int_equal(choice_for_random_columns(200000), FORMAT_TILES);
}

// The same entries, numbered as if 2^32 others came before them.
UNIT_TEST(offsets_beyond_32_bits) {
  const Rule rule = {{.rows = 100, .row = ruled_row}, {1, 2, 3, 20, 21, 22, 30, 31}};
  Format format = FORMAT_CSR;
  Layout layout = assemble(&rule.source, format, &format), shifted = layout;
  const Csr csr = csr_of_layout(&layout);
  const int64_t before = 1LL << 32;
  double x[100], y[100], expected[100];
  for (int i = 0; i < 100; i++) x[i] = i;
  cpu_csr_chunk(&(ChunkProduct){&layout, .rows = {0, 100}, .x = x, .y = expected});
  for (int i = 0; i <= 100; i++) csr.start[i] += before;
  shifted.array[CSR_COLUMN] = csr.column - before;
  shifted.array[CSR_VALUE] = csr.value - before;
  cpu_csr_chunk(&(ChunkProduct){&shifted, .rows = {0, 100}, .x = x, .y = y});
  assert_memory_equal(y, expected, sizeof y);
  cpu_diagonal_destroy(cpu_diagonal_create(&layout));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(products_are_exact_for_any_threads),
      cmocka_unit_test(threads_reread_only_what_reaches_their_rows),
      cmocka_unit_test(a_half_stored_chunk_writes_no_row_beyond_its_threads),
      cmocka_unit_test(auto_counts_what_threads_reread),
      cmocka_unit_test(one_bit_makes_a_block_unsymmetric),
      cmocka_unit_test(unstructured_rows_get_the_layout_that_suits_their_reach),
      cmocka_unit_test(offsets_beyond_32_bits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
