// Reverse Cuthill-McKee, within each of METIS's parts.
#include "base/memory.h"
#include "base/order.h"
#include "file/graph.h"
#include "file/metis_parts.h"

#include <stdlib.h>

ASSERT_ALL_HANDLED(PERMUTE_LIST, PERMUTE_NONE, PERMUTE_RCM);

// Without METIS: the graph, a second list of edges in both directions, and this file's arrays.
enum { RCM_BYTES_PER_VERTEX = 32, RCM_BYTES_PER_EDGE = 12 };

// The neighbours of a queued vertex lie anywhere, so they are fetched so many vertices ahead.
enum { PREFETCH_DISTANCE = 8 };

double graph_order_bytes(const Options *options, int rank, double rows, double vertices,
                         double edges) {
  // Every rank holds a number for each row: its vertex, then its new number, then its old one.
  const double order_bytes = (sizeof(LocalIndex) + sizeof(bool)) * rows;
  if (rank != 0) return order_bytes;

  if (options->partition == PARTITION_METIS) return order_bytes + metis_bytes(vertices, edges);
  return order_bytes + RCM_BYTES_PER_VERTEX * vertices + RCM_BYTES_PER_EDGE * edges;
}

// A vertex in a queue. Its degree is in the upper half, so that these sort by degree, then number.
typedef int64_t Queued;

static inline Queued queued(const MeshGraph *graph, LocalIndex vertex) {
  const int64_t degree = graph_degree(graph, vertex);
  return (degree << 32) | vertex;
}

static inline LocalIndex vertex_of(Queued item) { return (LocalIndex)item; }

// A vertex that a sweep has reached has its part's bits inverted. One comparison then tells whether
// a neighbour is both in the same part and new.
static inline void flip_reached(LocalIndex *part, LocalIndex vertex) {
  part[vertex] = ~part[vertex];
}

static inline bool is_reached(const LocalIndex *part, LocalIndex vertex) {
  return part[vertex] < 0;
}

typedef enum { AS_LISTED, LEAST_DEGREE_FIRST } NeighbourOrder;

// Breadth first, within the root's part. Returns how many vertices it has put in the queue.
static LocalIndex sweep(const MeshGraph *graph, LocalIndex root, NeighbourOrder neighbour_order,
                        LocalIndex *part, Queued *queue) {
  const LocalIndex *start = graph->start;
  const LocalIndex own_part = part[root];
  LocalIndex end = 0;
  queue[end++] = queued(graph, root);
  flip_reached(part, root);

  for (LocalIndex at = 0; at < end; at++) {
    if (at + PREFETCH_DISTANCE < end)
      __builtin_prefetch(graph->neighbour + start[vertex_of(queue[at + PREFETCH_DISTANCE])]);

    const LocalIndex vertex = vertex_of(queue[at]);
    const LocalIndex first_new = end;
    for (LocalIndex k = start[vertex]; k < start[vertex + 1]; k++) {
      const LocalIndex neighbour = graph->neighbour[k];
      if (part[neighbour] != own_part) continue;
      flip_reached(part, neighbour);
      queue[end++] = queued(graph, neighbour);
    }

    if (neighbour_order == LEAST_DEGREE_FIRST && end - first_new > 1)
      qsort(queue + first_new, (size_t)(end - first_new), sizeof *queue, ascending_int64);
  }
  return end;
}

static void cuthill_mckee(const MeshGraph *graph, LocalIndex *part, Queued *sequence) {
  Queued *unfilled = sequence;
  for (LocalIndex v = 0; v < graph->vertices; v++) {
    if (is_reached(part, v)) continue;

    // A trial sweep ends at a far end of this connected piece, which makes a good root.
    const LocalIndex count = sweep(graph, v, AS_LISTED, part, unfilled);
    const LocalIndex root = vertex_of(unfilled[count - 1]);
    for (LocalIndex i = 0; i < count; i++) flip_reached(part, vertex_of(unfilled[i]));

    unfilled += sweep(graph, root, LEAST_DEGREE_FIRST, part, unfilled);
  }

  for (LocalIndex v = 0; v < graph->vertices; v++) flip_reached(part, v);
}

// The vertices in their new order, last first, but not yet by part.
static Queued *list_backwards(const MeshGraph *graph, const Options *options, LocalIndex *part) {
  const LocalIndex vertices = graph->vertices;
  Queued *backwards = ALLOCATE(Queued, vertices);
  if (options->permute == PERMUTE_RCM)
    cuthill_mckee(graph, part, backwards);
  else
    for (LocalIndex i = 0; i < vertices; i++) backwards[i] = queued(graph, vertices - 1 - i);
  return backwards;
}

// Gives a vertex the last rows that are free in its part. Its count of rows becomes its first row.
static void place_vertex(LocalIndex *rows_then_first, GlobalIndex *end_of_free) {
  *end_of_free -= *rows_then_first;
  *rows_then_first = (LocalIndex)*end_of_free;
}

Ordering graph_order(MeshGraph *graph, const Options *options, int parts) {
  const LocalIndex given_vertices = graph->vertices;
  if (options->matload_block_size == 0) graph_merge_alike(graph, parts);
  bool *dense = graph_cut_off_dense(graph);

  const LocalIndex vertices = graph->vertices;
  LocalIndex *part = ALLOCATE(LocalIndex, vertices);
  if (options->partition == PARTITION_METIS && parts > 1) metis_divide(graph, parts, part);
  Queued *backwards = list_backwards(graph, options, part);

  // Count each vertex's rows, and find where each part ends.
  Ordering ordering = {.new_row = graph->vertex_of_row,
                       .first_rows = ALLOCATE(GlobalIndex, parts + 1),
                       .has_merged = vertices < given_vertices};
  LocalIndex *next_row = ALLOCATE(LocalIndex, vertices);
  for (LocalIndex i = 0; i < graph->rows; i++) next_row[graph->vertex_of_row[i]]++;
  for (LocalIndex v = 0; v < vertices; v++) ordering.first_rows[part[v]] += next_row[v];
  for (int p = 0; p < parts; p++) ordering.first_rows[p + 1] += ordering.first_rows[p];

  // Fill each part from there back to its start, with the dense vertices last in it.
  for (LocalIndex v = vertices - 1; v >= 0; v--) {
    if (!dense[v]) continue;
    ordering.dense_rows += next_row[v];
    place_vertex(&next_row[v], &ordering.first_rows[part[v]]);
  }
  for (LocalIndex i = 0; i < vertices; i++) {
    const LocalIndex v = vertex_of(backwards[i]);
    if (!dense[v]) place_vertex(&next_row[v], &ordering.first_rows[part[v]]);
  }

  // A vertex's rows keep their order.
  for (LocalIndex i = 0; i < graph->rows; i++)
    ordering.new_row[i] = next_row[graph->vertex_of_row[i]]++;

  graph->vertex_of_row = NULL;
  RELEASE(dense, part, backwards, next_row);
  return ordering;
}
