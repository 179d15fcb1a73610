// Divides a graph among the ranks with METIS.
#pragma once

#include "file/graph.h"

// Gives each node its part, and each part a node. There must be no more parts than nodes.
void metis_divide(const NodeGraph *graph, int parts, LocalIndex *part);
// What that takes, with the graph itself.
double metis_bytes(double nodes, double edges);
