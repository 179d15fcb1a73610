// The rank that collects the verdicts may be the one that hangs, and a killed rank takes the job
// with it. So while a run lasts, its -json file says that it is incomplete, and names a folder of
// partial results beside it, FILE.parts-ID. That holds these files:
//
//   copy-RANK   a copy's figures so far, under -per_node
//   ends-RANK   a line from each rank of a node that was told to stop, or gave up waiting, and the
//               line "slow disk" if others may not have had the time to write theirs
//
// RANK is the first of the copy or the node. validate/check puts the files together, and names the
// ranks that fell silent. Failures to write here are ignored, since the run itself can go on.
#pragma once

#include "bench/result.h"

// Collective over the job. Names the folder, if there is a -json file that could be replaced. Gives
// it up, with a warning, unless all nodes would see it.
void partial_results_prepare(const Options *options, const Machine *machine);
// Collective over the job.
void partial_results_make_folder(void);
// The folder's name, or NULL.
const char *partial_results_folder(void);

// These two write in the background, so that waiting for a disk is never taken for a stall. They
// write nothing while their last write is still under way.
void partial_results_write_result(const Result *unfinished);
void partial_results_write_copy(const Result *result);
void partial_results_finish_writing(void);

typedef enum { STAGE_SET_UP, STAGE_SAMPLING, STAGE_FINISHED } Stage;
// This rank's last line, written at once.
void partial_results_write_end(Stage stage, bool stalled);

// Collective over the job, once the whole result is written.
void partial_results_remove(void);
