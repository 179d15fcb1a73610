// Orders and partitions a file's rows, and moves them there. The caller checks the outcome.
#include "matrix/arrange.h"

#include "base/memory.h"
#include "comm/comm.h"
#include "file/graph.h"
#include "file/mesh_nodes.h"
#include "file/move_rows.h"

static void admit_graph(const void *context, double vertices, double edges) {
  const Plan *plan = context;

  // The graph has 32-bit indices, and each edge may need its reverse added.
  if (plan->partition.rows > LOCAL_INDEX_LIMIT || 2 * edges > LOCAL_INDEX_LIMIT)
    error_raise(STATUS_REFUSED,
                "-permute and -partition metis take at most %d rows, and half as many blocks or "
                "entries; order the matrix before you save it",
                LOCAL_INDEX_LIMIT);

  const double bytes = graph_order_bytes(plan->options, comm_team()->rank, vertices, edges);
  memory_admit(memory_room(plan->machine, plan->options), (Footprint){.host = bytes},
               "the graph for -permute or -partition metis",
               "order the matrix before you save it, or run fewer ranks on the first node");
  comm_exit_on_error();
}

static LocalIndex mesh_nodes_of(const Partition *partition) {
  return (LocalIndex)(partition->rows / partition->block_size);
}

// Returns the file's mesh nodes in their new order, and puts METIS's parts in the partition.
static LocalIndex *order_mesh_nodes(const Plan *plan, StoredRows *rows, Partition *partition) {
  const Group *team = comm_team();
  MeshGraph graph = graph_gather(rows, partition->rows, partition->block_size, admit_graph, plan);

  LocalIndex *order = ALLOCATE(LocalIndex, mesh_nodes_of(partition));
  GlobalIndex *part_start = ALLOCATE(GlobalIndex, plan->ranks + 1);
  if (team->rank == 0) graph_order(&graph, plan->options, plan->ranks, order, part_start);
  graph_destroy(&graph);

  WAITING_FOR_RANKS(MPI_Bcast(order, mesh_nodes_of(partition), MPI_INT32_T, 0, team->comm));
  WAITING_FOR_RANKS(MPI_Bcast(part_start, plan->ranks + 1, MPI_INT64_T, 0, team->comm));
  if (plan->options->partition == PARTITION_METIS)
    partition->first_mesh_nodes = part_start;
  else
    memory_release(part_start);
  return order;
}

static Arrangement in_new_order(const Plan *plan, StoredRows *rows, Partition partition) {
  LocalIndex *file_mesh_node = order_mesh_nodes(plan, rows, &partition);

  const LocalIndex mesh_nodes = mesh_nodes_of(&partition);
  LocalIndex *new_mesh_node = ALLOCATE(LocalIndex, mesh_nodes);
  for (LocalIndex i = 0; i < mesh_nodes; i++) new_mesh_node[file_mesh_node[i]] = i;

  StoredRows *moved = move_rows(rows, &partition, new_mesh_node);
  memory_release(new_mesh_node);
  return (Arrangement){.rows = moved, .partition = partition, .file_mesh_node = file_mesh_node};
}

// The ranges of rows may still have to shift, so that no mesh node is split between two ranks.
static Arrangement in_file_order(StoredRows *rows, Partition partition) {
  const bool shifts = partition_first_row(&partition, comm_team()->rank) != rows->source.first_row;
  if (comm_sum_counts(comm_team(), shifts) > 0)
    return (Arrangement){.rows = move_rows(rows, &partition, NULL), .partition = partition};

  // The rows stay where they are. Short ones get 32-bit columns, as move_rows would give them.
  const bool columns_fit_32_bits = partition.rows <= LOCAL_INDEX_LIMIT;
  if (columns_fit_32_bits && stored_rows_are_short(rows)) stored_rows_narrow(rows);
  return (Arrangement){.rows = rows, .partition = partition};
}

Arrangement arrange_rows(const Plan *plan, StoredRows *rows) {
  Partition partition = plan->partition;
  if (plan->options->matload_block_size == 0)
    partition.block_size = mesh_nodes_find_block_size(rows, partition.rows);

  if (plan_reorders(plan)) return in_new_order(plan, rows, partition);
  return in_file_order(rows, partition);
}
