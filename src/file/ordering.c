// Reverse Cuthill-McKee, within each of METIS's parts.
#include "base/memory.h"
#include "base/order.h"
#include "file/graph.h"
#include "file/metis_parts.h"

#include <stdlib.h>

IMPLEMENTS(PERMUTE_LIST, PERMUTE_NONE, PERMUTE_RCM);

double graph_bytes(const Options *options, double nodes, double edges) {
  return options->partition == PARTITION_METIS ? metis_bytes(nodes, edges)
                                               : 32 * nodes + 12 * edges;
}

// Breadth first, within the root's part, with each node's neighbours of least degree first. A node
// is queued by complementing its part. Returns how many were.
static LocalIndex sweep(const NodeGraph *graph, LocalIndex root, bool sorted, LocalIndex *part,
                        int64_t *queue) {
  const LocalIndex own = part[root], *start = graph->start;
  LocalIndex end = 1;
  queue[0] = root;
  part[root] = ~own;
  for (LocalIndex at = 0; at < end; at++) {
    const LocalIndex node = (LocalIndex)queue[at], first = end;
    if (at + 8 < end) __builtin_prefetch(graph->neighbour + start[(LocalIndex)queue[at + 8]]);
    for (LocalIndex k = start[node]; k < start[node + 1]; k++) {
      const LocalIndex next = graph->neighbour[k];
      if (part[next] != own) continue;
      part[next] = ~own;
      queue[end++] = (int64_t)(start[next + 1] - start[next]) << 32 | next;
    }
    if (sorted && end - first > 1)
      qsort(queue + first, (size_t)(end - first), sizeof *queue, ascending_int64);
  }
  return end;
}

// Each connected piece is swept from the node that a first sweep reaches last.
static void cuthill_mckee(const NodeGraph *graph, LocalIndex *part, int64_t *order) {
  for (LocalIndex node = 0; node < graph->nodes; node++) {
    if (part[node] < 0) continue;
    const LocalIndex count = sweep(graph, node, false, part, order);
    for (LocalIndex i = 0; i < count; i++) part[(LocalIndex)order[i]] = ~part[(LocalIndex)order[i]];
    order += sweep(graph, (LocalIndex)order[count - 1], true, part, order);
  }
  for (LocalIndex node = 0; node < graph->nodes; node++) part[node] = ~part[node];
}

void graph_order(const NodeGraph *graph, const Options *options, int parts, LocalIndex *file_node,
                 GlobalIndex *firsts) {
  const LocalIndex nodes = graph->nodes;
  LocalIndex *part = ALLOCATE(LocalIndex, nodes);
  int64_t *order = ALLOCATE(int64_t, nodes);
  if (options->partition == PARTITION_METIS && parts > 1) metis_divide(graph, parts, part);
  for (LocalIndex i = 0; i < nodes; i++) order[i] = nodes - 1 - i;
  if (options->permute == PERMUTE_RCM) cuthill_mckee(graph, part, order);
  // Each part fills from its end, which reverses the order.
  for (LocalIndex i = 0; i < nodes; i++) firsts[part[i]]++;
  for (int i = 0; i < parts; i++) firsts[i + 1] += firsts[i];
  for (LocalIndex i = 0; i < nodes; i++)
    file_node[--firsts[part[(LocalIndex)order[i]]]] = (LocalIndex)order[i];
  RELEASE(part, order);
}
