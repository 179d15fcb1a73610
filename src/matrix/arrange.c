// Orders and partitions a file's rows, and moves them there. The caller checks the outcome.
#include "matrix/arrange.h"

#include "base/memory.h"
#include "comm/comm.h"
#include "file/graph.h"
#include "file/mesh_nodes.h"
#include "file/move_rows.h"

// Up to this share of the blocks are out of step even in a regular mesh, as rows differ by chance.
static const double REGULAR = 0.01;

// While no more than this share are, ranks are cut at multiples of the block size. Otherwise a rank
// may end within a mesh node, which costs next to nothing.
static const double MOSTLY_IN_STEP = 0.3;

static void admit_graph(const void *context, double vertices, double edges) {
  const Plan *plan = context;

  // The graph has 32-bit indices, and each edge may need its reverse added.
  if (plan->partition.rows > LOCAL_INDEX_LIMIT || 2 * edges > LOCAL_INDEX_LIMIT)
    error_raise(STATUS_REFUSED,
                "-permute and -partition metis take at most %d rows, and half as many blocks or "
                "entries; order the matrix before you save it",
                LOCAL_INDEX_LIMIT);

  const double bytes = graph_order_bytes(plan->options, comm_team()->rank,
                                         (double)plan->partition.rows, vertices, edges);
  memory_admit(memory_room(plan->machine, plan->options), (Footprint){.host = bytes},
               "the graph for -permute or -partition metis",
               "order the matrix before you save it, or run fewer ranks on the first node");
  comm_exit_on_error();
}

// Collective over the team. Takes over rank 0's list of a number for each row, and ignores the
// others'.
static LocalIndex *share_list(LocalIndex *list, LocalIndex rows) {
  if (comm_team()->rank != 0) list = ALLOCATE(LocalIndex, rows);
  WAITING_FOR_RANKS(MPI_Bcast(list, rows, MPI_INT32_T, 0, comm_team()->comm));
  return list;
}

// Returns each row's new number, and puts METIS's parts and what else was found in the plan.
static LocalIndex *order_rows(Plan *plan, StoredRows *rows) {
  const Group *team = comm_team();
  const GlobalIndex all_rows = plan->partition.rows;
  MeshGraph graph = graph_gather(rows, all_rows, admit_graph, plan);

  Ordering ordering = {.new_row = NULL};
  if (team->rank == 0)
    ordering = graph_order(&graph, plan->options, plan->ranks);
  else
    ordering.first_rows = ALLOCATE(GlobalIndex, plan->ranks + 1);
  graph_destroy(&graph);

  WAITING_FOR_RANKS(MPI_Bcast(ordering.first_rows, plan->ranks + 1, MPI_INT64_T, 0, team->comm));
  if (plan->options->partition == PARTITION_METIS)
    plan->partition.first_rows = ordering.first_rows;
  else
    memory_release(ordering.first_rows);

  plan->renumbering.dense_rows = comm_sum_counts(team, ordering.dense_rows);
  if (comm_any(team, ordering.has_merged)) plan->regular_block_size = 0;
  return share_list(ordering.new_row, (LocalIndex)all_rows);
}

// Takes over the list. Only rank 0 ever holds both.
static LocalIndex *invert(LocalIndex *new_row, LocalIndex rows) {
  LocalIndex *file_row = NULL;
  if (comm_team()->rank == 0) {
    file_row = ALLOCATE(LocalIndex, rows);
    for (LocalIndex i = 0; i < rows; i++) file_row[new_row[i]] = i;
  }
  memory_release(new_row);
  return share_list(file_row, rows);
}

static Arrangement in_new_order(Plan *plan, StoredRows *rows) {
  const GlobalIndex all_rows = plan->partition.rows;
  Renumbering *renumbering = &plan->renumbering;
  admit_graph(plan, 0, 0); // for what each row takes, before the graph's size is known
  renumbering->before = locality_of(&rows->source, all_rows);

  LocalIndex *new_row = order_rows(plan, rows);
  StoredRows *moved = move_rows(rows, &plan->partition, new_row);

  renumbering->after = locality_of(&moved->source, all_rows);
  renumbering_warn(renumbering, plan->options);
  return (Arrangement){
      .rows = moved, .moved = true, .file_row = invert(new_row, (LocalIndex)all_rows)};
}

// The ranges of rows may still have to shift, so that no mesh node is split between two ranks.
static Arrangement in_file_order(const Partition *partition, StoredRows *rows) {
  const bool shifts = partition_first_row(partition, comm_team()->rank) != rows->source.first_row;
  if (comm_any(comm_team(), shifts))
    return (Arrangement){.rows = move_rows(rows, partition, NULL), .moved = true};

  // The rows stay where they are. Short ones get 32-bit columns, as move_rows would give them.
  const bool columns_fit_32_bits = partition->rows <= LOCAL_INDEX_LIMIT;
  if (columns_fit_32_bits && stored_rows_are_short(rows)) stored_rows_narrow(rows);
  return (Arrangement){.rows = rows};
}

Arrangement arrange_rows(Plan *plan, StoredRows *rows) {
  const GlobalIndex all_rows = plan->partition.rows;
  const int stated_size = (int)plan->options->matload_block_size;

  mesh_nodes_find(&rows->source, all_rows, stated_size);
  const double out_of_step = mesh_nodes_out_of_step(&rows->source, all_rows);
  if (out_of_step <= MOSTLY_IN_STEP) plan->partition.block_size = rows->source.block_size;
  if (out_of_step <= REGULAR) plan->regular_block_size = rows->source.block_size;

  // To state the size would now do harm, however few blocks are out of step: each that straddles
  // two mesh nodes would be a short cut through the graph.
  if (out_of_step > 0 && plan_reorders(plan)) {
    plan->regular_block_size = 0;
    mesh_nodes_single_out_short_rows(&rows->source);
  }

  const Arrangement arranged =
      plan_reorders(plan) ? in_new_order(plan, rows) : in_file_order(&plan->partition, rows);
  if (arranged.moved) mesh_nodes_find(&arranged.rows->source, all_rows, stated_size);
  plan->block_size = arranged.rows->source.block_size;

  // In their new places the rows may suit another size, which stating one would not allow.
  if (plan->block_size != plan->regular_block_size) plan->regular_block_size = 0;
  return arranged;
}
