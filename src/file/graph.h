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
} MeshGraph;

// Is told the graph's size before it is gathered, and may end the job.
typedef void GraphAdmission(const void *context, double vertices, double edges);

// Collective over the team. Other ranks than 0 get a graph without vertices.
MeshGraph graph_gather(StoredRows *rows, GlobalIndex all_rows, int block_size,
                       GraphAdmission *admit, const void *context);
void graph_destroy(MeshGraph *graph);

// The rest is in ordering.c.

// Fills `order` with the vertices in their new order. With METIS, that is part after part, and
// `part_start`, which comes zeroed, gets where each of `parts` starts, and then the end.
void graph_order(const MeshGraph *graph, const Options *options, int parts, LocalIndex *order,
                 GlobalIndex *part_start);

// The memory that a rank needs for a renumbering.
double graph_order_bytes(const Options *options, int rank, double vertices, double edges);
