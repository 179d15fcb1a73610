// The judge of speed: from every subject's evidence to who is slow. It sees no MPI and no clock, so
// a test can hand it any fleet. docs/sick-nodes.md gives the rule in words.
#pragma once

#include "diagnose/speed_evidence.h"

enum { LEAST_SAMPLES_TO_JUDGE = 3 };

typedef enum {
  SUBJECTS_COPIES,
  SUBJECTS_STENCIL_RANKS, // their shares differ
  SUBJECTS_FILE_RANKS,    // so does what a byte of them costs
} SubjectKind;

typedef enum {
  SPEED_FIT,
  SPEED_SLOW,
  // These were not judged.
  SPEED_FAILED,
  SPEED_FEW_SAMPLES,
  SPEED_NO_LIKE,
  SPEED_UNLIKE_FELLOWS, // it has their processor, but fewer ranks or threads or less memory
  SPEED_SMALL_SHARE,
} SpeedStanding;

typedef struct {
  SpeedStanding standing;
  int kind;   // the lowest subject with hardware like its own
  int fellow; // for SPEED_UNLIKE_FELLOWS, one of them

  // For SPEED_SLOW, how many times as long as its like it took: over the whole run, and at its
  // worst.
  double overall, worst;
  double since_seconds;
} SpeedVerdict;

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
