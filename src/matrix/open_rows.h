// Where a run's rows come from.
#pragma once

#include "matrix/plan.h"

// Collective over the job. This rank's rows: a stencil's, or a file's once its share is admitted.
// Those are mirrored, ordered and dealt out as the options ask, and their partition goes into the
// plan. Exits if the matrix is refused.
RowSource *open_rows(Plan *plan);
