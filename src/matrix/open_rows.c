// Opens a rank's rows, which takes several steps if they come from a file.
#include "matrix/open_rows.h"

#include "base/events.h"
#include "base/memory.h"
#include "base/notes.h"
#include "comm/comm.h"
#include "file/matrix_file.h"
#include "file/mirror.h"
#include "file/pattern.h"
#include "file/solvable.h"
#include "matrix/arrange.h"
#include "problem/stencil.h"

static StoredRows *load(Plan *plan, Pattern *pattern) {
  const Options *options = plan->options;
  CountedFile counted = matrix_file_count(options->f, &plan->partition);
  plan_admit(plan, &counted.share);
  StoredRows *rows = matrix_file_load(&counted);
  InputFile *file = &counted.file;
  if (options->mat_symmetric) {
    const bool upper = triangle_upper_is_stored(rows);
    if (upper) solvable_warn_of_dropping(file, rows, &plan->partition);

    StoredRows *whole = rows_count_mirrored(rows, &plan->partition, upper);
    counted.share.nonzeros = stored_rows_counted(whole);
    plan_admit(plan, &counted.share);
    rows_mirror(rows, &plan->partition, upper, whole);
    stored_rows_finish(rows = whole, file);
  }
  *pattern = pattern_of(&rows->source, plan->partition.rows, NULL, 1);
  // That spares looking up every mirror image.
  if (pattern->symmetric) file->header.storage = STORED_SYMMETRIC;
  solvable_require_nonzeros(file, rows);
  if (options->matmult)
    solvable_warn_of_triangle(file, rows);
  else
    solvable_require(file, rows, &plan->partition);
  plan->first_number = as_in_file(file, 0);
  input_close(file);
  return rows;
}

static void advise(const Plan *plan, Pattern pattern) {
  enum { ROWS_IN_CACHE = 50000 };
  const Options *options = plan->options;
  if (options->tier == TIER_TUNED && pattern.nearly_symmetric && !pattern.symmetric)
    note_add("the matrix is symmetric only to rounding, so all of it is stored; -mat_symmetric "
             "mirrors its upper triangle, and may then store half");
  if (!options->permute && pattern.far_share > 0.25 && plan->partition.rows > ROWS_IN_CACHE)
    note_add("in the file's order, %.0f%% of the entries lie far from the diagonal, which costs "
             "cache misses and halo; try -permute rcm",
             100 * pattern.far_share);
}

// Validation sees only the arranged rows, so they are held to the file's digest here.
static StoredRows *arrange(Plan *plan, StoredRows *loaded, uint64_t digest) {
  const Arrangement arranged = arrange_rows(plan, loaded);
  RowSource *source = &arranged.rows->source;
  const int size = arranged.partition.block_size;
  if (pattern_of(source, plan->partition.rows, arranged.file_node, size).digest != digest)
    error_raise(STATUS_INVALID, "validation failed: the renumbered matrix is not the file's");

  if (arranged.file_node) {
    source->file_rows = ALLOCATE(LocalIndex, source->rows);
    for (LocalIndex i = 0; i < source->rows; i++)
      source->file_rows[i] = arranged.file_node[(source->first_row + i) / size] * size + i % size;
    memory_release(arranged.file_node);
  }

  source->block_size = size;
  plan->partition = arranged.partition;
  return arranged.rows;
}

static RowSource *open_stencil(const Plan *plan) {
  RowSource *source =
      stencil_rows(plan->options->stencil, plan_seed(plan), &plan->partition, comm_team()->rank);
  balance_warn_of_empty(comm_sum_counts(comm_team(), source->rows == 0), plan->ranks);
  return source;
}

RowSource *open_rows(Plan *plan) {
  if (plan_has_grid(plan)) return open_stencil(plan);

  event_begin(EVENT_MAT_LOAD);
  Pattern pattern;
  StoredRows *rows = load(plan, &pattern);
  advise(plan, pattern);
  event_end(EVENT_MAT_LOAD);

  event_begin(EVENT_MAT_PERMUTE);
  rows = arrange(plan, rows, pattern.digest);
  event_end(EVENT_MAT_PERMUTE);
  comm_exit_on_error();

  plan->balance = balance_of_team(rows->source.rows, rows->start[rows->source.rows]);
  balance_warn(&plan->balance, plan->options);
  return &rows->source;
}
