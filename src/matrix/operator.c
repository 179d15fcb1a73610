// Builds the distributed matrix: the halo plan, the choice of layout, and the back end's copies.
#include "matrix/operator.h"

#include "base/events.h"
#include "matrix/assembly.h"

static double sum_over_team(double value) { return comm_sum(comm_team(), value); }

static MatrixCost cost_of(int64_t nonzeros, double stored_bytes, int64_t vector_values) {
  return (MatrixCost){.nonzeros = nonzeros,
                      .stored_bytes = stored_bytes,
                      .moved_bytes = stored_bytes + (double)vector_values * sizeof(double)};
}

static bool stores_blocks(const Layout *layout) {
  const Format format = layout->kind->format;
  return (format == FORMAT_BLOCKS || format == FORMAT_SYMMETRIC_BLOCKS) &&
         layout->facts.block_size > 1;
}

// Takes the entries between ranks from `split`.
static void create_off_diagonal(Operator *op, SplitRows *split, const Layout *diagonal) {
  // On a device, the off-diagonal pass also hashes the halo, to screen it for silent errors. So
  // there even a rank that only sends needs the pass.
  const LocalIndex coupled_rows = split->off_diagonal.stored_rows;
  const bool hashes = op->backend->hashes_halo && halo_plan(op->halo)->sends > 0;
  if (coupled_rows == 0 && !hashes) return;

  OffDiagonal off_diagonal = {.rows = op->rows,
                              .ghost_count = (LocalIndex)split->ghosts.count,
                              .nonzeros = csr_nonzeros(&split->off_diagonal),
                              .entries = split->off_diagonal};
  split->off_diagonal = (Csr){0};
  if (stores_blocks(diagonal)) off_diagonal_take_blocks(&off_diagonal, diagonal->facts.block_size);
  if (diagonal->kind->with_chains) off_diagonal.chains = chains_take(&off_diagonal.entries);

  // The pass reads the ghosts, and reads and writes y in the coupled rows.
  op->off_diagonal_cost = cost_of(off_diagonal.nonzeros, off_diagonal_bytes(&off_diagonal),
                                  off_diagonal.ghost_count + 2L * coupled_rows);
  op->off_diagonal = op->backend->off_diagonal_create(&off_diagonal);
}

// Takes over the layout.
static void create_diagonal(Operator *op, Layout *layout) {
  // Some layouts keep the main diagonal as their first array, so Jacobi needs no copy of it.
  if (reads_own_diagonal(op->backend, layout->kind)) op->main_diagonal = layout->array[0];

  // The pass reads x and writes y.
  op->diagonal_cost = cost_of(layout->facts.nonzeros, layout_bytes(layout), 2L * op->rows);
  op->diagonal_block = op->backend->diagonal_create(layout);
}

static Survey choose_layout(const Operator *op, const Options *options, Plan *plan,
                            const SplitRows *split) {
  const Chooser chooser = {.backend = op->backend, .options = options, .over_ranks = sum_over_team};
  const Survey survey = survey_choose(&chooser, split);
  comm_exit_on_error();

  if (!plan_has_grid(plan)) plan_admit_layout(plan, &survey, split);
  plan->format = survey.format;
  return survey;
}

void operator_create(Operator *op, const Options *options, Plan *plan, RowSource *source) {
  *op = (Operator){.backend = plan->machine->backend,
                   .rows = source->rows,
                   .tier = options->tier,
                   .overlap = plan->overlap,
                   .log_sync = options->log_sync};

  event_begin(EVENT_MAT_ASSEMBLY);
  SplitRows split;
  split_rows_examine(&split, source);
  event_end(EVENT_MAT_ASSEMBLY);
  comm_exit_on_error();

  event_begin(EVENT_SCATTER_SET_UP);
  HaloPlan halo = halo_plan_create(&split.ghosts, &plan->partition);
  op->halo = halo_create(op->backend, options, &halo);
  event_end(EVENT_SCATTER_SET_UP);

  // Each thing is given back as soon as it has served, which keeps the peak of memory low.
  event_begin(EVENT_MAT_CONVERT);
  Survey survey = choose_layout(op, options, plan, &split);
  Layout diagonal = assemble_diagonal(op->backend, &split, &survey);
  source->destroy(source);
  create_off_diagonal(op, &split, &diagonal);
  split_rows_destroy(&split);
  create_diagonal(op, &diagonal);
  event_end(EVENT_MAT_CONVERT);
}

void operator_destroy(Operator *op) {
  op->backend->diagonal_destroy(op->diagonal_block);
  if (op->off_diagonal) op->backend->off_diagonal_destroy(op->off_diagonal);
  halo_destroy(op->halo);
}
