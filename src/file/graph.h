// The graph of a matrix's nodes, gathered on one rank to be ordered or partitioned there.
#pragma once

#include "file/stored_rows.h"
#include "options/options.h"

// Each edge is there in both directions, and no node is its own neighbour.
typedef struct {
  LocalIndex nodes, *start, *neighbour;
  LocalIndex *weight; // in proportion to a node's nonzeros
} NodeGraph;

// What the gathering rank needs.
double graph_bytes(const Options *options, double nodes, double edges);
// Collective over the team. A rank gives the nodes that start among its rows. `admit` is told the
// size first.
NodeGraph graph_gather(StoredRows *rows, GlobalIndex all_rows, int block_size,
                       void (*admit)(const void *context, double nodes, double edges),
                       const void *context);
void graph_destroy(NodeGraph *graph);

// Fills `file_node` with the nodes in their new order. With METIS, that is part after part, and
// `firsts` gets where each of `parts` starts, and then the end.
void graph_order(const NodeGraph *graph, const Options *options, int parts, LocalIndex *file_node,
                 GlobalIndex *firsts);
