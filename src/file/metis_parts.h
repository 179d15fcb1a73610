// Divides a graph among the ranks with METIS.
#pragma once

#include "file/graph.h"

// Gives each vertex its part, and each part a vertex. There must be no more parts than vertices.
void metis_divide(const MeshGraph *graph, int parts, LocalIndex *part);

// The memory that this takes, with the graph itself.
double metis_bytes(double vertices, double edges);
