// What the judge of speed says of one subject.
#pragma once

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
  bool may_be_worse; // than `overall` says
  double since_seconds;
} SpeedVerdict;
