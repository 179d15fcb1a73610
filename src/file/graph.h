// The graph of a matrix, with a vertex for each mesh node, gathered on rank 0 to be ordered or
// partitioned there.
#pragma once

#include "file/stored_rows.h"
#include "options/options.h"

// Each edge is there in both directions, and no vertex is its own neighbour.
typedef struct {
  LocalIndex vertices;
  LocalIndex *start; // of each vertex's neighbours, and then the end
  LocalIndex *neighbour;
  LocalIndex *weight; // in proportion to a vertex's nonzeros

  LocalIndex rows; // of the matrix
  LocalIndex *vertex_of_row;
} MeshGraph;

// Is told the graph's size before it is gathered, and may end the job.
typedef void GraphAdmission(const void *context, double vertices, double edges);

// Collective over the team. A vertex is one of the source's blocks. Other ranks than 0 get a graph
// without vertices.
MeshGraph graph_gather(StoredRows *rows, GlobalIndex all_rows, GraphAdmission *admit,
                       const void *context);
void graph_destroy(MeshGraph *graph);

static inline LocalIndex graph_degree(const MeshGraph *graph, LocalIndex vertex) {
  return graph->start[vertex + 1] - graph->start[vertex];
}

// For a graph whose edges have been changed.
void graph_drop_loops_and_repeats(MeshGraph *graph);

// These two are in simplify_graph.c.

// Makes one vertex of those that are alike, wherever they lie, if most are like some other and at
// least `fewest_vertices` remain.
void graph_merge_alike(MeshGraph *graph, LocalIndex fewest_vertices);

// Removes the edges of the dense vertices. Returns whether each vertex is one, to be released.
bool *graph_cut_off_dense(MeshGraph *graph);

// The rest is in ordering.c.

typedef struct {
  LocalIndex *new_row;     // of each row
  GlobalIndex *first_rows; // of each of METIS's parts, and then the end
  int64_t dense_rows;
  bool has_merged; // some of the graph's vertices, for being alike
} Ordering;

// Spoils the graph. With METIS, the new order is part after part.
Ordering graph_order(MeshGraph *graph, const Options *options, int parts);

// The memory that a rank needs for a renumbering.
double graph_order_bytes(const Options *options, int rank, double rows, double vertices,
                         double edges);
