// The judge of speed: from every subject's evidence to who is slow. It sees no MPI and no clock, so
// a test can hand it any fleet. docs/sick-nodes.md gives the rule in words.
#pragma once

#include "diagnose/speed_evidence.h"
#include "diagnose/speed_verdict.h"

enum { LEAST_SAMPLES_TO_JUDGE = 3 };
// Healthy nodes are taken to scatter by at most this, so that a wide scatter excuses nobody.
#define MOST_SCATTER 0.035

typedef enum {
  SUBJECTS_COPIES,
  SUBJECTS_STENCIL_RANKS, // their shares differ
  SUBJECTS_FILE_RANKS,    // so does what a byte of them costs
} SubjectKind;

// What befell all subjects at once.
typedef struct {
  double slowdown;      // their pace in that time, over their best; 0 if they were steady
  double share;         // of the run
  double since_seconds; // when it first began
  bool at_start, at_end;
} Unsteadiness;

typedef struct {
  // Of the kind for which each is greatest, as shares of the usual time. NaN if nobody was
  // compared.
  double scatter, limit;
  Unsteadiness machine; // of the most numerous kind
} FleetVerdict;

// Writes a verdict for each subject.
FleetVerdict judge_speed(SubjectKind kind, const SpeedEvidence *subjects, int count,
                         SpeedVerdict *verdicts);
