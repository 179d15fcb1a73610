// Builds the distributed matrix: the halo plan, the choice of layout, and the back end's copies.
#include "matrix/operator.h"

#include "base/events.h"
#include "layout/node_blocks.h"
#include "matrix/assembly.h"

static double sum_over_team(double value) { return comm_sum(comm_team(), value); }

static OperatorBlock create_block(const Backend *backend, Layout *layout, int64_t vector_doubles) {
  OperatorBlock block = {.nonzeros = layout->block.nonzeros, .stored_bytes = layout_bytes(layout)};
  block.moved_bytes = block.stored_bytes + (double)vector_doubles * sizeof(double);
  block.matrix = backend->matrix_create(layout);
  return block;
}

// Takes over the blocks and their rows.
static void lay_out(Operator *op, Plan *plan, Blocks *blocks, RowSource *source) {
  const Backend *backend = op->backend;
  Survey survey = survey_choose(
      &(Chooser){.backend = backend, .options = plan->model.options, .over_ranks = sum_over_team},
      blocks);
  comm_exit_on_error();
  if (!plan_has_grid(plan)) plan_admit_layout(plan, &survey, blocks);
  plan->format = survey.format;
  Layout diagonal = assemble_diagonal(backend, blocks, &survey);
  source->destroy(source);
  const LocalIndex coupled_rows = blocks->off_diagonal.stored_rows;
  // A rank that only sends still needs the off-diagonal pass if that hashes the halo.
  if (coupled_rows || (backend->hashes_halo && halo_plan(op->halo)->sends)) {
    Layout layout = {.block = {op->rows, .nonzeros = csr_nonzeros(&blocks->off_diagonal)},
                     .columns = blocks->ghosts.count,
                     .rest = blocks->off_diagonal};
    blocks->off_diagonal = (Csr){0};
    if (diagonal.kind->lay_out == blocks_layout.lay_out && diagonal.block.node_rows > 1) {
      layout.block.node_rows = diagonal.block.node_rows;
      take_whole_nodes(&layout);
    }
    op->off_diagonal = create_block(backend, &layout, layout.columns + 2L * coupled_rows);
  }
  blocks_destroy(blocks);
  if (reads_own_diagonal(backend, diagonal.kind)) op->main_diagonal = diagonal.array[0];
  op->diagonal = create_block(backend, &diagonal, 2L * op->rows);
}

void operator_create(Operator *op, Plan *plan, RowSource *source) {
  const Options *options = plan->model.options;
  *op = (Operator){plan->model.machine->backend, source->rows, plan->overlap,
                   .log_sync = options->log_sync};
  event_begin(EVENT_MAT_ASSEMBLY);
  Blocks blocks;
  blocks_examine(&blocks, source);
  event_end(EVENT_MAT_ASSEMBLY);
  comm_exit_on_error();

  event_begin(EVENT_SCATTER_SET_UP);
  HaloPlan halo = halo_plan_create(&blocks.ghosts, &plan->partition);
  op->halo = halo_create(op->backend, options, &halo);
  event_end(EVENT_SCATTER_SET_UP);

  event_begin(EVENT_MAT_CONVERT);
  lay_out(op, plan, &blocks, source);
  event_end(EVENT_MAT_CONVERT);
}

void operator_destroy(Operator *op) {
  op->backend->matrix_destroy(op->diagonal.matrix);
  if (op->off_diagonal.matrix) op->backend->matrix_destroy(op->off_diagonal.matrix);
  halo_destroy(op->halo);
}
