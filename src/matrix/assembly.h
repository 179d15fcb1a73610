// Fills a surveyed layout straight from the rows. A device gets each batch of chunks as it is made.
#pragma once

#include "matrix/survey.h"

// The rows that a thread fills between uploads.
enum { BATCH_ROWS = MOST_CHUNK_ROWS };

// Takes over the survey. Fills the off-diagonal block too, and lets the source forget its rows.
Layout assemble_diagonal(const Backend *backend, SplitRows *split, Survey *survey);
