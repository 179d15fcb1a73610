// The CPU's product on one rank of many, with its off-diagonal block in chains and batches,
// whenever the ghosts arrive.
#include "unit.h"

#include "backend/cpu/cpu.h"
#include "backend/vector.h"
#include "base/memory.h"
#include "matrix/assembly.h"
#include "problem/stencil.h"

#include <omp.h>
#include <string.h>

enum { SEED = 7, NEVER = -1 };

// One rank's share of a stencil, with coefficients that all differ.
typedef struct {
  RowSource *source;
  SplitRows split;
  DiagonalMatrix *diagonal;
  OffDiagonalMatrix *off_diagonal;
  LocalIndex coupled_rows;
  ChainCounts chains;
} Rank;

static Rank rank_create(StencilKind kind, const Partition *partition, int number) {
  static const Options options = {.tier = TIER_TUNED};
  Rank rank = {.source = stencil_rows(kind, SEED, partition, number)};
  assert_true(split_rows_examine(&rank.split, rank.source));

  const Chooser chooser = {.backend = &cpu_backend, .options = &options};
  Survey survey = survey_choose(&chooser, &rank.split);
  Layout layout = assemble_diagonal(&cpu_backend, &rank.split, &survey);
  rank.diagonal = cpu_diagonal_create(&layout);

  OffDiagonal off_diagonal = {.rows = rank.source->rows,
                              .ghost_count = rank.split.ghosts.count,
                              .nonzeros = csr_nonzeros(&rank.split.off_diagonal),
                              .entries = rank.split.off_diagonal};
  rank.split.off_diagonal = (Csr){0};
  rank.coupled_rows = off_diagonal.entries.stored_rows;

  off_diagonal.chains = chains_take(&off_diagonal.entries);
  rank.chains = off_diagonal.chains.total;
  rank.off_diagonal = cpu_off_diagonal_create(&off_diagonal);
  return rank;
}

static void rank_destroy(Rank *rank) {
  cpu_off_diagonal_destroy(rank->off_diagonal);
  cpu_diagonal_destroy(rank->diagonal);
  split_rows_destroy(&rank->split);
  rank->source->destroy(rank->source);
}

// The vectors, by global row.
static double p_at(GlobalIndex row) { return 1 + (double)(mix64((uint64_t)row) % 1000) / 999; }
static double z_at(GlobalIndex row) { return 1 + (double)(row % 5) / 3; }
static double d_at(GlobalIndex row) { return 1 + (double)(row % 7) / 3; }

// The ghosts are NaN until they arrive.
typedef struct {
  const Ghosts *wanted;
  double *ghosts;
  int polls_left;
} Messages;

static void deliver(const Messages *messages) {
  for (LocalIndex k = 0; k < messages->wanted->count; k++)
    messages->ghosts[k] = p_at(messages->wanted->column[k]);
}

static bool poll_messages(void *context) {
  Messages *messages = context;
  if (messages->polls_left == NEVER) return true;

  if (messages->polls_left > 0) {
    messages->polls_left--;
    return true;
  }
  deliver(messages);
  return false;
}

// Which of RowOutput's vectors a product has.
typedef enum { PLAIN, WITH_P, WITH_Z, WITH_DIAGONAL, FORMS } Form;

typedef struct {
  double *y;
  double sums[SUM_COUNT];
  int64_t rows_left_to_the_pass;
} Outcome;

static double *filled(const RowSource *source, double (*value_at)(GlobalIndex)) {
  double *vector = vector_create(&cpu_backend, source->rows);
  for (LocalIndex i = 0; i < source->rows; i++) vector[i] = value_at(source->first_row + i);
  return vector;
}

// The ghosts arrive after `polls` polls.
static Outcome multiply(const Rank *rank, Form form, int polls) {
  const LocalIndex rows = rank->source->rows;
  double *p = filled(rank->source, p_at);
  double *z = filled(rank->source, z_at);
  double *d = filled(rank->source, d_at);
  Outcome outcome = {.y = vector_create(&cpu_backend, rows)};

  Messages messages = {.wanted = &rank->split.ghosts,
                       .ghosts = ALLOCATE(double, rank->split.ghosts.count),
                       .polls_left = polls};
  for (LocalIndex k = 0; k < messages.wanted->count; k++) messages.ghosts[k] = NAN;

  ProductCall call = {.x = p,
                      .output = {.y = outcome.y,
                                 .p = form >= WITH_P ? p : NULL,
                                 .z = form >= WITH_Z ? z : NULL,
                                 .diagonal = form >= WITH_DIAGONAL ? d : NULL},
                      .sums = form >= WITH_P ? outcome.sums : NULL,
                      .poll = poll_messages,
                      .poll_context = &messages,
                      .early = {.matrix = rank->off_diagonal, .ghosts = messages.ghosts}};
  cpu_multiply(rank->diagonal, &call);

  double *after_sweep = ALLOCATE(double, rows);
  memcpy(after_sweep, outcome.y, sizeof(double) * (size_t)rows);

  deliver(&messages);
  call.x = messages.ghosts;
  call.output.add = true;
  cpu_multiply_add(rank->off_diagonal, &call);

  for (LocalIndex i = 0; i < rows; i++)
    if (outcome.y[i] != after_sweep[i]) outcome.rows_left_to_the_pass++;

  RELEASE(messages.ghosts, after_sweep);
  vector_destroy(&cpu_backend, p);
  vector_destroy(&cpu_backend, z);
  vector_destroy(&cpu_backend, d);
  return outcome;
}

static void assert_is_the_product(const RowSource *source, Form form, const Outcome *outcome) {
  static const double ROUNDING = 1e-11;
  double sums[SUM_COUNT] = {0};
  double sizes[SUM_COUNT] = {0};

  for (LocalIndex i = 0; i < source->rows; i++) {
    RowScratch scratch;
    const Row row = source->row(source, i, &scratch);
    double ap = 0;
    double size = 0;
    for (int64_t k = 0; k < row.length; k++) {
      const double term = row.values[k] * p_at(row.origin + row.columns[k]);
      ap += term;
      size += fabs(term);
    }

    const GlobalIndex global = source->first_row + i;
    const double p = p_at(global);
    const double z = z_at(global);
    const double d = form == WITH_DIAGONAL ? d_at(global) : 1;
    assert_true(fabs(outcome->y[i] - ap / d) <= ROUNDING * size);

    const double terms[] = {d * z * z, z * z, d * z * d * z, p * ap, z * ap, ap * ap / d};
    for (int s = 0; s < SUM_COUNT; s++) {
      sums[s] += terms[s];
      sizes[s] += fabs(terms[s]);
    }
  }

  if (form == WITH_P)
    assert_true(fabs(outcome->sums[0] - sums[SUM_CURVATURE]) <= ROUNDING * sizes[SUM_CURVATURE]);
  if (form >= WITH_Z)
    for (int s = 0; s < SUM_COUNT; s++)
      assert_true(fabs(outcome->sums[s] - sums[s]) <= ROUNDING * sizes[s]);
}

// The middle rank of 27 boxes, or of three slabs.
static Rank random_rank(int trial) {
  const StencilKind kind = trial % 3;
  const int64_t shortest = trial % 4 == 0 ? 3 : 16;
  const int64_t range = kind == STENCIL_Q2 ? 10 : 24;
  int64_t sides[3];
  for (int axis = 0; axis < 3; axis++)
    sides[axis] = 3 * (shortest + random_below(range)) + trial % 2;
  if (kind == STENCIL_Q2)
    for (int axis = 0; axis < 3; axis++) sides[axis] |= 1;

  if (trial % 5 == 0) {
    sides[AXIS_Z] = 7;
    const Partition slabs = partition_grid(PARTITION_ROWS, sides, 3);
    return rank_create(kind, &slabs, 1);
  }
  const Partition boxes = partition_grid(PARTITION_BOX, sides, 27);
  return rank_create(kind, &boxes, partition_middle_rank(&boxes));
}

UNIT_TEST(the_product_is_right_and_the_same_whenever_the_ghosts_arrive) {
  enum { TRIALS = 36 };
  int added_early = 0;

  for (int trial = 0; trial < TRIALS; trial++) {
    omp_set_num_threads(1 + (int)random_below(3));
    Rank rank = random_rank(trial);
    const Form form = trial / 3 % FORMS;

    const Outcome late = multiply(&rank, form, NEVER);
    assert_is_the_product(rank.source, form, &late);
    assert_int_equal(late.rows_left_to_the_pass, rank.coupled_rows);

    for (int polls = 0; polls < 2; polls++) {
      const Outcome early = multiply(&rank, form, polls);
      assert_memory_equal(early.y, late.y, sizeof(double) * (size_t)rank.source->rows);
      assert_memory_equal(early.sums, late.sums, sizeof late.sums);
      if (early.rows_left_to_the_pass < rank.coupled_rows) added_early++;
      vector_destroy(&cpu_backend, early.y);
    }

    vector_destroy(&cpu_backend, late.y);
    rank_destroy(&rank);
  }
  assert_true(added_early >= TRIALS / 4);
}

static Rank inner_rank(StencilKind kind, int64_t side) {
  const int64_t sides[3] = {3 * side, 3 * side, 3 * side};
  const Partition boxes = partition_grid(PARTITION_BOX, sides, 27);
  return rank_create(kind, &boxes, 13);
}

// Lines of 38 rows cross the faces, and those along x the edges too. The other edges have none.
UNIT_TEST(the_faces_of_a_box_are_chains_and_the_strided_ones_are_added_early) {
  enum { SIDE = 40, INSIDE = SIDE - 2 };
  omp_set_num_threads(1);
  Rank rank = inner_rank(STENCIL_27, SIDE);

  assert_int_equal(rank.chains.chains, 6 * INSIDE + 4);
  assert_int_equal(rank.chains.rows, INSIDE * rank.chains.chains);

  const Outcome early = multiply(&rank, WITH_DIAGONAL, 0);
  assert_in_range(early.rows_left_to_the_pass, SIDE * SIDE, 5 * SIDE * SIDE / 2);

  vector_destroy(&cpu_backend, early.y);
  rank_destroy(&rank);
}

UNIT_TEST(quadratic_elements_form_chains_too) {
  Rank rank = inner_rank(STENCIL_Q2, 25);
  assert_true(rank.chains.rows > 0.85 * rank.coupled_rows);
  rank_destroy(&rank);
}

// One entry a row, as across a face of the 7-point stencil.
static Chains chains_of_one_line(int rows, LocalIndex row_step, Csr *left_over) {
  *left_over = csr_create_listed(rows, rows);
  for (int i = 0; i < rows; i++) {
    left_over->row[i] = i * row_step;
    left_over->start[i + 1] = i + 1;
    left_over->column[i] = i;
  }
  return chains_take(left_over);
}

UNIT_TEST(a_long_line_is_cut_with_nothing_left_over) {
  static const LocalIndex row_steps[] = {1, 96, 300, 100000};

  for (int k = 0; k < COUNT_OF(row_steps); k++) {
    for (int rows = 1; rows < 600; rows++) {
      Csr left_over;
      Chains chains = chains_of_one_line(rows, row_steps[k], &left_over);
      assert_int_equal(left_over.stored_rows, rows < CHAIN_STEP ? rows : 0);

      for (int64_t i = 0; i < chains.total.chains; i++) {
        const int64_t without_two_steps = chains.chain[i].rows - 2 * CHAIN_STEP;
        assert_true(without_two_steps * row_steps[k] <= CHAIN_SPAN_ROWS);
      }
      chains_destroy(&chains);
      csr_destroy(&left_over);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_product_is_right_and_the_same_whenever_the_ghosts_arrive),
      cmocka_unit_test(the_faces_of_a_box_are_chains_and_the_strided_ones_are_added_early),
      cmocka_unit_test(quadratic_elements_form_chains_too),
      cmocka_unit_test(a_long_line_is_cut_with_nothing_left_over)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
