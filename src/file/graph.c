#include "file/graph.h"

#include "base/memory.h"
#include "comm/comm.h"
#include "file/mesh_nodes.h"

void graph_destroy(NodeGraph *graph) { RELEASE(graph->start, graph->neighbour, graph->weight); }

// On rank 0, returns all ranks' numbers after `lead` zeros.
static LocalIndex *gather_all(const LocalIndex *own, int64_t count, int lead) {
  const Group *team = comm_team();
  int *counts = comm_gather(team, &(int){(int)count}, sizeof(int)), total = 0;
  int *places = ALLOCATE(int, counts ? team->size : 0);
  for (int rank = 0; counts && rank < team->size; total += counts[rank++]) places[rank] = total;
  LocalIndex *all = ALLOCATE(LocalIndex, total + lead);
  MPI_Gatherv(own, (int)count, MPI_INT32_T, all + lead, counts, places, MPI_INT32_T, 0, team->comm);
  RELEASE(counts, places);
  return all;
}

#define FOR_EDGES(graph, i, k)                                                                     \
  for (LocalIndex i = 0; (i) < (graph)->nodes; (i)++)                                              \
    for (LocalIndex k = (graph)->start[i]; (k) < (graph)->start[(i) + 1]; (k)++)

static void add_reverse_edges(NodeGraph *graph) {
  uint64_t balance = 0;
  FOR_EDGES(graph, i, k) {
    const uint64_t j = (uint64_t)graph->neighbour[k];
    balance += mix64((uint64_t)i << 32 | j) - mix64(j << 32 | (uint64_t)i);
  }
  if (balance == 0) return;
  LocalIndex *start = ALLOCATE(LocalIndex, graph->nodes + 2), *next = start + 1;
  LocalIndex *both = ALLOCATE(LocalIndex, 2L * graph->start[graph->nodes]);
  FOR_EDGES(graph, i, k) next[i + 1]++, next[graph->neighbour[k] + 1]++;
  for (LocalIndex i = 0; i < graph->nodes; i++) next[i + 1] += next[i];
  FOR_EDGES(graph, i, k)
  both[next[i]++] = graph->neighbour[k], both[next[graph->neighbour[k]]++] = i;
  RELEASE(graph->start, graph->neighbour);
  graph->start = start;
  graph->neighbour = both;
}

static void drop_loops_and_repeats(NodeGraph *graph) {
  LocalIndex *met_by = ALLOCATE(LocalIndex, graph->nodes);
  for (LocalIndex i = 0, from = 0, to = 0; i < graph->nodes; graph->start[++i] = to)
    for (met_by[i] = i + 1; from < graph->start[i + 1]; from++) {
      const LocalIndex j = graph->neighbour[to] = graph->neighbour[from];
      to += met_by[j] != i + 1;
      met_by[j] = i + 1;
    }
  memory_release(met_by);
}

NodeGraph graph_gather(StoredRows *rows, GlobalIndex all_rows, int block_size,
                       void (*admit)(const void *context, double nodes, double edges),
                       const void *context) {
  const RowSource *source = &rows->source;
  const int64_t lead = ceil_div(source->first_row, block_size) * block_size - source->first_row;
  const int64_t nodes = max64(ceil_div(source->rows - lead, block_size), 0);
  // METIS adds the weights up in 32 bits.
  const int64_t unit = comm_sum_counts(comm_team(), rows->start[source->rows]) / (1 << 29) + 1;
  LocalIndex *degree = ALLOCATE(LocalIndex, nodes), *weight = ALLOCATE(LocalIndex, nodes);
  LocalIndex *neighbour = NULL;
  int64_t edges = 0;
  for (int listing = 0; listing < (block_size > 1 ? 2 : 1); listing++) {
    if (listing) neighbour = ALLOCATE(LocalIndex, edges);
    edges = 0;
    for (int64_t node = 0, first = lead; node < nodes; node++, first += block_size) {
      const int count = (int)min64(block_size, source->rows - first);
      const int64_t entries = rows->start[first + count] - rows->start[first];
      degree[node] = (LocalIndex)entries;
      if (block_size > 1)
        degree[node] = (LocalIndex)pattern_neighbours(rows, (LocalIndex)first, count, block_size,
                                                      listing ? neighbour + edges : NULL);
      edges += degree[node];
      weight[node] = (LocalIndex)(entries / unit + 1);
    }
    if (!listing)
      admit(context, (double)all_rows / block_size, comm_sum(comm_team(), (double)edges));
  }
  // Single rows are their own graph, once their columns have made room for the gathered one.
  NodeGraph graph = {comm_team()->rank ? 0 : (LocalIndex)(all_rows / block_size),
                     gather_all(degree, nodes, 1),
                     gather_all(neighbour ? neighbour : stored_rows_narrow(rows), edges, 0),
                     gather_all(weight, nodes, 0)};
  RELEASE(degree, weight, neighbour);
  for (LocalIndex i = 0; i < graph.nodes; i++) graph.start[i + 1] += graph.start[i];
  add_reverse_edges(&graph);
  drop_loops_and_repeats(&graph);
  return graph;
}
