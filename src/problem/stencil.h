// The built-in Laplacians. docs/problems.md defines them.
#pragma once

#include "problem/partition.h"
#include "problem/scaling.h"
#include "problem/split_rows.h"

// No stencil couples points that are further apart along an axis.
enum { MOST_REACH = 2 };

// How far a point at this coordinate is coupled along one axis. Q2's even coordinates are the
// middles of elements and its odd ones their shared ends.
static inline int stencil_reach(StencilKind kind, int64_t coordinate) {
  const bool ends_element = kind == STENCIL_Q2 && coordinate % 2 != 0;
  return ends_element ? 2 : 1;
}

// Ends at LOCAL_INDEX_LIMIT rows, which only a plan that is then refused can exceed.
RowSource *stencil_rows(StencilKind kind, int64_t seed, const Partition *partition, int rank);

// For a forecast: upper bounds on what an examination of those rows would find, without `nonzeros`.
DiagonalFacts stencil_facts(const RowSource *source);
