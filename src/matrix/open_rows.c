// Opens a rank's rows, which takes several steps if they come from a file.
#include "matrix/open_rows.h"

#include "base/events.h"
#include "base/memory.h"
#include "base/notes.h"
#include "comm/comm.h"
#include "file/matrix_file.h"
#include "file/mirror.h"
#include "file/solvable.h"
#include "file/traits.h"
#include "matrix/arrange.h"
#include "problem/stencil.h"

// An ordering is advised if over this share of the entries lie far from the diagonal, unless there
// are so few rows that a vector stays in cache anyway.
static const double MANY_FAR_ENTRIES = 0.25;
enum { ROWS_IN_CACHE = 50000 };

// For -mat_symmetric. Takes over the rows.
static StoredRows *mirror(const Plan *plan, const CountedFile *counted, StoredRows *rows) {
  const Triangle kept = triangle_to_mirror(rows);
  if (kept == TRIANGLE_UPPER) solvable_warn_of_dropping(&counted->file, rows, &plan->partition);

  StoredRows *whole = mirror_count(rows, &plan->partition, kept);
  RankCounts share = counted->share;
  share.nonzeros = stored_rows_counted(whole);
  plan_admit(plan, &share);

  mirror_fill(rows, &plan->partition, kept, whole);
  stored_rows_finish(whole, &counted->file);
  return whole;
}

static void check(const Plan *plan, const InputFile *file, const StoredRows *rows,
                  const Traits *traits) {
  solvable_require_nonzeros(file, rows);
  if (plan->options->matmult)
    solvable_warn_of_triangle(file, rows);
  else
    solvable_require(file, rows, &plan->partition, traits);
}

static StoredRows *load(Plan *plan, Traits *traits) {
  CountedFile counted = matrix_file_count(plan->options->f, &plan->partition);
  plan_admit(plan, &counted.share);

  StoredRows *rows = matrix_file_load(&counted);
  if (plan->options->mat_symmetric) rows = mirror(plan, &counted, rows);
  *traits = traits_of(&rows->source, plan->partition.rows);

  InputFile *file = &counted.file;
  check(plan, file, rows, traits);

  plan->first_number = as_in_file(file, 0);
  input_close(file);
  return rows;
}

static void advise(const Plan *plan, Traits traits) {
  const Options *options = plan->options;
  if (options->tier == TIER_TUNED && traits.nearly_symmetric && !traits.symmetric)
    note_add("the matrix is symmetric only to rounding, so all of it is stored; -mat_symmetric "
             "mirrors its upper triangle, and may then store half");

  const bool is_scattered =
      traits.far_share > MANY_FAR_ENTRIES && plan->partition.rows > ROWS_IN_CACHE;
  if (is_scattered && options->permute == PERMUTE_NONE)
    note_add("in the file's order, %.0f%% of the entries lie far from the diagonal, which costs "
             "cache misses and halo; try -permute rcm",
             100 * traits.far_share);
}

static StoredRows *arrange(Plan *plan, StoredRows *loaded, uint64_t file_digest) {
  const Arrangement arranged = arrange_rows(plan, loaded);
  RowSource *source = &arranged.rows->source;

  // Validation sees only the arranged rows, so they are held to the file's digest here.
  if (traits_digest(source, arranged.file_row) != file_digest)
    error_raise(STATUS_INVALID, "validation failed: the renumbered matrix is not the file's");

  if (arranged.file_row) {
    source->file_rows = ALLOCATE(LocalIndex, source->rows);
    for (LocalIndex i = 0; i < source->rows; i++)
      source->file_rows[i] = arranged.file_row[source->first_row + i];
    memory_release(arranged.file_row);
  }
  return arranged.rows;
}

static RowSource *open_stencil(const Plan *plan) {
  RowSource *source =
      stencil_rows(plan->options->stencil, plan_seed(plan), &plan->partition, comm_team()->rank);

  const int64_t empty_ranks = comm_sum_counts(comm_team(), source->rows == 0);
  balance_warn_of_empty(empty_ranks, plan->ranks);
  return source;
}

static RowSource *open_file(Plan *plan) {
  event_begin(EVENT_MAT_LOAD);
  Traits traits;
  StoredRows *rows = load(plan, &traits);
  advise(plan, traits);
  event_end(EVENT_MAT_LOAD);

  event_begin(EVENT_MAT_PERMUTE);
  rows = arrange(plan, rows, traits.digest);
  rows->source.known_symmetric = traits.symmetric;
  event_end(EVENT_MAT_PERMUTE);
  comm_exit_on_error();

  plan->balance = balance_of_team(rows->source.rows, stored_rows_nonzeros(rows));
  balance_warn(&plan->balance, plan->options);
  return &rows->source;
}

RowSource *open_rows(Plan *plan) {
  if (plan_has_grid(plan)) return open_stencil(plan);
  return open_file(plan);
}
