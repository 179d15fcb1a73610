// What the event log records.
#pragma once

#include "base/event_list.h"

typedef enum {
  WORK_FLOPS,
  WORK_BYTES, // to and from memory, each array once in each direction
  WORK_MESSAGES,
  WORK_MESSAGE_BYTES,
  WORK_REDUCTIONS,
  WORK_UPLOADS, // copies from host to device
  WORK_UPLOAD_BYTES,
  WORK_DOWNLOADS,
  WORK_DOWNLOAD_BYTES,
  WORK_KINDS
} WorkKind;

typedef struct {
  double amount[WORK_KINDS];
} Work;

// All doubles, so that a log can be reduced over ranks as one array.
typedef struct {
  double count;
  double seconds;
  double device_seconds; // spent in kernels on a device
  Work work;
} EventRecord;

typedef struct {
  EventRecord event[EVENT_COUNT];
  EventRecord whole; // from events_start to events_stop
} EventLog;
