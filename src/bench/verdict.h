// Whether a run is valid so far, and if not, why.
#pragma once

#include "base/types.h"

// Why a run has no verdict yet, or will never have one.
typedef enum { STOP_NONE, STOP_RUNNING, STOP_SIGNAL, STOP_STALL } StopCause;

typedef struct {
  char failure[512];    // the first reason to fail; empty while all is well
  double product_error; // the worst row's, relative to its scale
  StopCause stop;
  char stop_detail[128]; // the signal's name, or where rank 0 stalled

  // Rounding is alike in every solve, and a fault is not. So the solves' drifts are compared.
  int solves;
  double least_drift, most_drift;
  char drift[256]; // the worst in words, if it is beyond the allowance
} Verdict;

// Keeps the first reason only.
void verdict_fail(Verdict *verdict, const char *format, ...) PRINTF_LIKE(2);

static inline bool verdict_has_failed(const Verdict *verdict) {
  return verdict->failure[0] != '\0';
}
