// Opens a rank's rows, which takes several steps if they come from a file.
#include "base/events.h"
#include "base/memory.h"
#include "base/notes.h"
#include "comm/comm.h"
#include "file/graph.h"
#include "file/matrix_file.h"
#include "file/move_rows.h"
#include "file/pattern.h"
#include "file/solvable.h"
#include "matrix/operator.h"
#include "problem/stencil.h"

static StoredRows *load(Plan *plan, Pattern *pattern) {
  const Options *options = plan->model.options;
  CountedFile counted = matrix_file_count(options->f, &plan->partition);
  plan_admit(plan, &counted.share);
  StoredRows *rows = matrix_file_load(&counted);
  InputFile *file = &counted.file;
  if (options->mat_symmetric) {
    bool upper = true;
    StoredRows *whole = rows_count_mirrored(rows, &plan->partition, &upper);
    counted.share.nonzeros = stored_rows_counted(whole);
    plan_admit(plan, &counted.share);
    rows_mirror(rows, &plan->partition, upper, whole);
    stored_rows_finish(rows = whole, file);
  }
  *pattern = pattern_of(&rows->source, plan->partition.rows, NULL, 1);
  // That spares looking up every mirror image.
  if (pattern->symmetric) file->header.storage = STORED_SYMMETRIC;
  solvable_require_nonzeros(file, rows);
  if (options->matmult)
    solvable_warn_of_triangle(file, rows);
  else
    solvable_require(file, rows, &plan->partition);
  plan->first_number = as_in_file(file, 0);
  input_close(file);
  return rows;
}

static void advise(const Plan *plan, Pattern pattern) {
  enum { ROWS_IN_CACHE = 50000 };
  const Options *options = plan->model.options;
  if (options->tier == TIER_TUNED && pattern.nearly_symmetric && !pattern.symmetric)
    note_add("the matrix is symmetric only to rounding, so all of it is stored; -mat_symmetric "
             "mirrors its upper triangle, and may then store half");
  if (!options->permute && pattern.far_share > 0.25 && plan->partition.rows > ROWS_IN_CACHE)
    note_add("in the file's order, %.0f%% of the entries lie far from the diagonal, which costs "
             "cache misses and halo; try -permute rcm",
             100 * pattern.far_share);
}

static void admit_graph(const void *context, double nodes, double edges) {
  const Plan *plan = context;
  if (plan->partition.rows > LOCAL_INDEX_LIMIT || 2 * edges > LOCAL_INDEX_LIMIT)
    error_raise(STATUS_REFUSED,
                "-permute and -partition metis take at most %d rows, and half as many blocks or "
                "entries; order the matrix before you save it",
                LOCAL_INDEX_LIMIT);
  if (plan->model.options->partition == PARTITION_METIS && nodes < plan->ranks)
    error_raise(STATUS_BAD_INPUT,
                "METIS cannot deal the matrix's %.0f nodes to %d ranks; use fewer ranks", nodes,
                plan->ranks);
  const double bytes =
      8 * nodes + (comm_team()->rank ? 0 : graph_bytes(plan->model.options, nodes, edges));
  memory_admit(memory_room(plan->model.machine, plan->model.options), (Footprint){.host = bytes},
               "the graph for -permute or -partition metis",
               "order the matrix before you save it, or run fewer ranks on the first node");
  comm_exit_on_error();
}

// Returns the file's node for each new one, and completes the partition.
static LocalIndex *order_nodes(const Plan *plan, StoredRows *rows, Partition *partition) {
  const Options *options = plan->model.options;
  NodeGraph graph = graph_gather(rows, partition->rows, partition->node_rows, admit_graph, plan);
  const int nodes = (int)(partition->rows / partition->node_rows);
  LocalIndex *file_node = ALLOCATE(LocalIndex, nodes);
  GlobalIndex *firsts = ALLOCATE(GlobalIndex, plan->ranks + 1);
  if (comm_team()->rank == 0) graph_order(&graph, options, plan->ranks, file_node, firsts);
  graph_destroy(&graph);
  MPI_Bcast(file_node, nodes, MPI_INT32_T, 0, comm_team()->comm);
  MPI_Bcast(firsts, plan->ranks + 1, MPI_INT64_T, 0, comm_team()->comm);
  if (options->partition == PARTITION_METIS) partition->first_nodes = firsts;
  if (!partition->first_nodes) memory_release(firsts);
  return file_node;
}

// Validation sees only the renumbered rows, so they are held to the file's digest here.
static StoredRows *renumber(const Plan *plan, StoredRows *rows, Partition *partition,
                            uint64_t digest) {
  const int size = partition->node_rows;
  LocalIndex *file_node = order_nodes(plan, rows, partition);
  LocalIndex *new_node = ALLOCATE(LocalIndex, partition->rows / size);
  for (LocalIndex i = 0; i < partition->rows / size; i++) new_node[file_node[i]] = i;
  rows = rows_renumbered(rows, partition, new_node);
  memory_release(new_node);
  if (pattern_of(&rows->source, partition->rows, file_node, size).digest != digest)
    error_raise(STATUS_INVALID, "validation failed: the renumbered matrix is not the file's");
  rows->source.file_rows = ALLOCATE(LocalIndex, rows->source.rows);
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    rows->source.file_rows[i] = file_node[(rows->source.first_row + i) / size] * size + i % size;
  memory_release(file_node);
  return rows;
}

RowSource *operator_open_rows(Plan *plan) {
  const Options *options = plan->model.options;
  if (plan_has_grid(plan))
    return stencil_rows(options->stencil, plan_seed(plan), &plan->partition, comm_team()->rank);
  event_begin(EVENT_MAT_LOAD);
  Pattern pattern;
  StoredRows *rows = load(plan, &pattern);
  Partition partition = plan->partition;
  if (!options->matload_block_size) partition.node_rows = pattern_node_rows(rows, partition.rows);
  advise(plan, pattern);
  event_end(EVENT_MAT_LOAD);
  event_begin(EVENT_MAT_PERMUTE);
  const bool shifts = partition_first_row(&partition, comm_team()->rank) != rows->source.first_row;
  if (options->permute || options->partition == PARTITION_METIS)
    rows = renumber(plan, rows, &partition, pattern.digest);
  else if (comm_sum_counts(comm_team(), shifts))
    rows = rows_renumbered(rows, &partition, NULL);
  else if (partition.rows <= LOCAL_INDEX_LIMIT && stored_rows_are_short(rows))
    stored_rows_narrow(rows);
  event_end(EVENT_MAT_PERMUTE);
  comm_exit_on_error();
  plan->partition = partition;
  rows->source.node_rows = partition.node_rows;
  return &rows->source;
}
