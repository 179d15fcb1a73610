// What a launcher may get wrong. Each check raises STATUS_BAD_INPUT.
#pragma once

#include "comm/comm.h"
#include "options/options.h"

// If it started several ranks, but MPI sees only this one.
void launcher_check(void);

// Collective over the job. If this rank has other sources or other arguments than rank 0.
void launcher_check_command(const char *source_hash, int count, char *const words[]);

// Collective over the job. If the arguments name options files that read differently here.
void launcher_check_options_files(const Options *options, int count, char *const words[]);

// Collective over the job. Other launchers end all ranks when one fails, but srun waits for a rank
// that has stopped. So under srun a stalled job cancels its own step.
void launcher_prepare_for_stall(void);

// Collective. The value that the group's first rank has.
uint64_t launcher_value_of_first(const Group *group, uint64_t own);
