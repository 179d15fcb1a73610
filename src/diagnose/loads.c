// A load is
//
//   interior bytes + boundary_cost * boundary bytes + stretch_cost * packed stretches + overhead
//
// The unknowns are fitted to the ranks' own times, by trying a grid of values. Faults only make
// ranks slower, so the fit follows the fast quartile, and a slow rank moves it no further for being
// slower.
#include "diagnose/loads.h"

#include "base/memory.h"
#include "diagnose/quantiles.h"

#include <math.h>

// A byte of the boundary is scattered, packed and sent, and costs up to this many of the interior.
static const double GREATEST_BOUNDARY_COST = 16;
// The overhead of calls and messages lies between these shares of a typical rank's bytes, or is
// nothing.
static const double LEAST_OVERHEAD = 1.0 / 16, GREATEST_OVERHEAD = 16;
enum { COST_STEPS = 48, OVERHEAD_STEPS = 8 };
// A stretch of rows starts a cache line in each vector, so a strided face costs more than another
// of as many bytes. In bytes of the interior, that is nothing or from one line to eight.
static const double STRETCH_COSTS[] = {0, 64, 90, 128, 181, 256, 362, 512};

// A rank with less than this share of the typical bytes is not compared.
static const double LEAST_SHARE = 0.5;
// So few unknowns need no more ranks than this.
enum { MOST_FITTED = 1000 };

typedef struct {
  double boundary_cost, stretch_cost, overhead;
} Costs;

static double bytes_of(const SpeedEvidence *subject) {
  return subject->interior_bytes + subject->boundary_bytes;
}

static double load_of(const SpeedEvidence *subject, Costs costs) {
  return subject->interior_bytes + costs.boundary_cost * subject->boundary_bytes +
         costs.stretch_cost * subject->packed_stretches + costs.overhead;
}

static double misfit_of(const SpeedEvidence *const *fitted, int count, Costs costs) {
  double levels[MOST_FITTED];
  for (int i = 0; i < count; i++) levels[i] = log(fitted[i]->mean / load_of(fitted[i], costs));
  const double quartile = quantile_of(levels, count, FAST_QUARTILE);

  // With these weights, the misfit is least when a quarter of the ranks lie below the fit.
  double misfit = 0;
  for (int i = 0; i < count; i++) {
    const double excess = levels[i] - quartile;
    misfit += excess > 0 ? FAST_QUARTILE * excess : (1 - FAST_QUARTILE) * -excess;
  }
  return misfit;
}

// Step 0 is no overhead, and the others rise geometrically.
static double overhead_at(int step, double typical_bytes) {
  if (step == 0) return 0;

  const double way = (step - 1.0) / (OVERHEAD_STEPS - 1);
  return typical_bytes * LEAST_OVERHEAD * pow(GREATEST_OVERHEAD / LEAST_OVERHEAD, way);
}

static bool have_equal_shares(const SpeedEvidence *const *fitted, int count) {
  for (int i = 1; i < count; i++) {
    if (fitted[i]->interior_bytes != fitted[0]->interior_bytes) return false;
    if (fitted[i]->boundary_bytes != fitted[0]->boundary_bytes) return false;
    if (fitted[i]->packed_stretches != fitted[0]->packed_stretches) return false;
  }
  return true;
}

// Of fits that are equally good, the first is kept, which is the plainest.
static Costs best_costs(const SpeedEvidence *const *fitted, int count, double typical_bytes) {
  static const double ROUNDING = 1e-6;
  Costs best = {.boundary_cost = 1, .overhead = 0};
  if (have_equal_shares(fitted, count)) return best;

  double least = misfit_of(fitted, count, best);

  for (int s = 0; s < COUNT_OF(STRETCH_COSTS); s++) {
    for (int o = 0; o <= OVERHEAD_STEPS; o++) {
      for (int c = 0; c <= COST_STEPS; c++) {
        const Costs costs = {.boundary_cost = pow(GREATEST_BOUNDARY_COST, (double)c / COST_STEPS),
                             .stretch_cost = STRETCH_COSTS[s],
                             .overhead = overhead_at(o, typical_bytes)};
        const double misfit = misfit_of(fitted, count, costs);
        if (misfit < least - ROUNDING * count) {
          least = misfit;
          best = costs;
        }
      }
    }
  }
  return best;
}

// A random choice, since any stride could fall in with the grid of ranks.
static bool is_drawn(int subject, int count) {
  return count <= MOST_FITTED || mix64((uint64_t)subject) % (uint64_t)count < MOST_FITTED;
}

void loads_fit(const SpeedEvidence *subjects, const int *members, int count, double *loads) {
  for (int i = 0; i < count; i++) loads[i] = bytes_of(&subjects[members[i]]);
  const double typical_bytes = quantile_of(loads, count, 0.5);

  const SpeedEvidence *fitted[MOST_FITTED];
  int fitted_count = 0;
  for (int i = 0; i < count && fitted_count < MOST_FITTED; i++) {
    const SpeedEvidence *subject = &subjects[members[i]];
    if (bytes_of(subject) >= LEAST_SHARE * typical_bytes && is_drawn(members[i], count))
      fitted[fitted_count++] = subject;
  }
  const Costs costs = best_costs(fitted, fitted_count, typical_bytes);

  for (int i = 0; i < count; i++) {
    const SpeedEvidence *subject = &subjects[members[i]];
    const bool comparable = bytes_of(subject) >= LEAST_SHARE * typical_bytes;
    loads[i] = comparable ? load_of(subject, costs) : NO_LOAD;
  }
}
