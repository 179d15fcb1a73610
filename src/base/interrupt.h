// A scheduler or a terminal ends a job with a signal, and may follow with SIGKILL, under mpirun
// within a second. That is too soon to finish a sample, so a thread of its own saves those already
// finished. It does the same when the rank stalls.
#pragma once

#include "base/types.h"

// Every rank calls these in turn; `save` may be NULL. After the first, a stall saves the result and
// ends the process with STATUS_INVALID. After the second so does a signal: at once if `save`
// returns true, else once other ranks have had time to save.
void interrupt_watch(bool (*save)(void *context), void *context, double stall_seconds);
void interrupt_catch_signals(void);

// From here on a signal leaves the run a few seconds to finish, and breaks a wait for a pipe.
void interrupt_disarm(void);

// Sets what the saving thread does last, after a stall. It may not call MPI.
void interrupt_after_stall(void (*end_others)(void));
// For `save` to call, if other ranks may notice a stall this much later than this one.
void interrupt_linger_after_stall(double seconds);

// Hold this lock while changing anything that `save` reads.
void interrupt_lock(void);
void interrupt_unlock(void);

// The signal that came, as in "SIGTERM".
const char *interrupt_name(void);

// Whether the run was interrupted by a stall, and not by a signal.
bool interrupt_is_stall(void);

// Whether the process has just been woken from a long stop, as launchers do before they end it.
bool interrupt_thawed(void);
