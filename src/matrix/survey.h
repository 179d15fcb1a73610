// What each layout would take for a diagonal block, and the choice among them.
#pragma once

#include "backend/backend.h"

// How many rows are surveyed for an estimate.
enum { SAMPLE_ROWS = 32768 };

typedef struct {
  Format format;
  const LayoutKind *kind;
  double array_bytes, rest_bytes;
  double cost;          // the bytes, and the layout's penalty
  bool typical;         // the rows surveyed are about as long as the others
  LayoutCounts *before; // as in Layout; NULL after a survey of a sample
} Survey;

typedef struct {
  const Backend *backend;
  const Options *options;
  int64_t sample_rows; // survey about this many and scale up; 0 for all
  // Sums over the ranks that choose together, so that a result names one layout; NULL to choose
  // alone.
  double (*over_ranks)(double value);
} Chooser;

// The layout that -tier and -format ask for, or the cheapest. Raises STATUS_BAD_INPUT if the one
// asked for cannot hold the diagonal block.
Survey survey_choose(const Chooser *chooser, const SplitRows *split);
