// What a solve is asked to do. The solver aims at these criteria, and validation holds it to them.
#pragma once

#include "options/options.h"

typedef struct {
  bool jacobi; // or no preconditioner
  NormType norm_type;
  bool fixed; // exactly `max_iterations` are run, whatever the norm
  int max_iterations;
  double rtol;   // converged at this share of the first norm
  double atol;   // or at this norm
  double divtol; // diverged at this multiple of the first norm
} Criteria;

Criteria criteria_of(const Options *options);

// The norm at or below which a solve has converged.
double criteria_target(const Criteria *criteria, double first_norm);
