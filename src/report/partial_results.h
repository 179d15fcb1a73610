// The rank that collects the verdicts may be the one that hangs, and a killed rank takes the job
// with it. So while a run lasts, its -json file says that it is incomplete, and names a folder of
// partial results beside it, FILE.parts-ID. That holds these files:
//
//   copy-RANK   a copy's figures so far, under -per_node
//   ends-RANK   a line from each rank of a node that was told to stop, or gave up waiting
//
// RANK is the first of the copy or the node. validate/check puts the files together, and names the
// ranks that fell silent. Failures to write here are ignored, since the run itself can go on.
#pragma once

#include "bench/result.h"

// Collective over the job. Returns false if there is no -json file that could be replaced.
bool partial_results_prepare(const Options *options);
// The folder's name, or NULL. Without -per_node, the folder is made only if the run stalls.
const char *partial_results_folder(void);

void partial_results_write_copy(const Result *result);
void partial_results_write_end(const Result *result, bool stalled);

// Collective over the job, once the whole result is written.
void partial_results_remove(void);
