// Orders and partitions a file's rows, and moves them there. The caller checks the outcome.
#include "matrix/arrange.h"

#include "base/memory.h"
#include "comm/comm.h"
#include "file/graph.h"
#include "file/mesh_nodes.h"
#include "file/move_rows.h"

static void admit_graph(const void *context, double nodes, double edges) {
  const Plan *plan = context;
  if (plan->partition.rows > LOCAL_INDEX_LIMIT || 2 * edges > LOCAL_INDEX_LIMIT)
    error_raise(STATUS_REFUSED,
                "-permute and -partition metis take at most %d rows, and half as many blocks or "
                "entries; order the matrix before you save it",
                LOCAL_INDEX_LIMIT);
  const double bytes =
      8 * nodes + (comm_team()->rank ? 0 : graph_bytes(plan->options, nodes, edges));
  memory_admit(memory_room(plan->machine, plan->options), (Footprint){.host = bytes},
               "the graph for -permute or -partition metis",
               "order the matrix before you save it, or run fewer ranks on the first node");
  comm_exit_on_error();
}

// Returns the file's node for each new one, and completes the partition.
static LocalIndex *order_nodes(const Plan *plan, StoredRows *rows, Partition *partition) {
  const Options *options = plan->options;
  NodeGraph graph = graph_gather(rows, partition->rows, partition->block_size, admit_graph, plan);
  const int nodes = (int)(partition->rows / partition->block_size);
  LocalIndex *file_node = ALLOCATE(LocalIndex, nodes);
  GlobalIndex *firsts = ALLOCATE(GlobalIndex, plan->ranks + 1);
  if (comm_team()->rank == 0) graph_order(&graph, options, plan->ranks, file_node, firsts);
  graph_destroy(&graph);
  MPI_Bcast(file_node, nodes, MPI_INT32_T, 0, comm_team()->comm);
  MPI_Bcast(firsts, plan->ranks + 1, MPI_INT64_T, 0, comm_team()->comm);
  if (options->partition == PARTITION_METIS) partition->first_mesh_nodes = firsts;
  if (!partition->first_mesh_nodes) memory_release(firsts);
  return file_node;
}

Arrangement arrange_rows(const Plan *plan, StoredRows *rows) {
  const Options *options = plan->options;
  Partition partition = plan->partition;
  if (!options->matload_block_size) partition.block_size = pattern_node_rows(rows, partition.rows);

  if (reorders(options)) {
    const LocalIndex nodes = (LocalIndex)(partition.rows / partition.block_size);
    LocalIndex *file_node = order_nodes(plan, rows, &partition);
    LocalIndex *new_node = ALLOCATE(LocalIndex, nodes);
    for (LocalIndex i = 0; i < nodes; i++) new_node[file_node[i]] = i;
    rows = rows_renumbered(rows, &partition, new_node);
    memory_release(new_node);
    return (Arrangement){rows, partition, file_node};
  }

  // No node may be split between two ranks.
  const bool shifts = partition_first_row(&partition, comm_team()->rank) != rows->source.first_row;
  if (comm_sum_counts(comm_team(), shifts))
    rows = rows_renumbered(rows, &partition, NULL);
  else if (partition.rows <= LOCAL_INDEX_LIMIT && stored_rows_are_short(rows))
    stored_rows_narrow(rows);
  return (Arrangement){rows, partition, NULL};
}
