// Checks the cheap signs of a positive definite system, and words the advice for each failure.
#include "file/solvable.h"

#include "base/notes.h"
#include "comm/comm.h"
#include "file/asymmetry.h"
#include "file/triangle.h"

#include <inttypes.h>
#include <math.h>

// Row sums may be off by the last of 13 digits.
static const double ROW_SUM_NOISE = 1e-12;

static const char ADVICE[] = "or time its product with -matmult";

// Collective over the team.
static bool holds_on_any_rank(bool holds) { return comm_sum_counts(comm_team(), holds) > 0; }

static void check_symmetry(const InputFile *file, const StoredRows *rows,
                           const Partition *partition) {
  const Asymmetry found = asymmetry_find(file, rows, partition, COMPARE_ALL_ENTRIES);
  const EmptyTriangle empty = triangle_find_empty(file, rows);
  if (!found.text[0]) return;

  if (found.tolerated)
    note_add("the matrix is slightly unsymmetric, and is solved as it stands: %s", found.text);
  else if (empty.text[0])
    input_refuse(file, NO_LINE, "the matrix is unsymmetric: %s, and %s", found.text, empty.text);
  else
    input_refuse(file, NO_LINE,
                 "the matrix is unsymmetric: %s; to solve, save its symmetric part, %s", found.text,
                 ADVICE);
}

void solvable_warn_of_dropping(const InputFile *file, const StoredRows *rows,
                               const Partition *partition) {
  if (file->header.storage == STORED_SYMMETRIC) return;

  // A file that was saved by half lacks the images, but for any in blocks on its diagonal.
  const bool saved_by_half = triangle_find_empty(file, rows).text[0] != '\0';
  const Compared compared = saved_by_half ? COMPARE_LOWER_NONZEROS : COMPARE_ALL_ENTRIES;
  const Asymmetry found = asymmetry_find(file, rows, partition, compared);
  if (found.text[0])
    note_add("-mat_symmetric drops the file's lower triangle, which differs from the upper%s: %s",
             found.tolerated ? " slightly" : ", so this is another matrix", found.text);
}

static bool has_nonzero(const StoredRows *rows, int64_t first_entry, int64_t end_entry) {
  for (int64_t k = first_entry; k < end_entry; k++)
    if (rows->value[k] != 0) return true;
  return false;
}

static const char *remedy_for_diagonal(const StoredRows *rows, LocalIndex i, bool any_positive) {
  if (!has_nonzero(rows, rows->start[i], rows->start[i + 1]))
    return "the row is empty, so put a 1 there";
  if (stored_rows_diagonal(rows, i) < 0 && !any_positive) return "negate every entry";
  return "use another matrix";
}

static void check_diagonal(const InputFile *file, const StoredRows *rows) {
  enum { NONE = -1 };
  LocalIndex first_bad = NONE;
  bool has_positive = false;
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    if (stored_rows_diagonal(rows, i) > 0)
      has_positive = true;
    else if (first_bad == NONE)
      first_bad = i;
  }

  const bool any_positive = holds_on_any_rank(has_positive);
  if (first_bad == NONE) return;

  const double value = stored_rows_diagonal(rows, first_bad);
  const int64_t row = as_in_file(file, rows->source.first_row + first_bad);
  const char *remedy = remedy_for_diagonal(rows, first_bad, any_positive);
  input_refuse(file, NO_LINE,
               "the matrix has a %s diagonal: entry (%" PRId64 ", %" PRId64
               ") is %.15g, and halocg solves only positive definite systems; %s, %s",
               value < 0 ? "negative" : "zero", row, row, value, remedy, ADVICE);
}

static bool has_nonzero_row_sum(const StoredRows *rows) {
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    double sum = 0;
    double noise = 0;
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
      sum += rows->value[k];
      noise += ROW_SUM_NOISE * fabs(rows->value[k]);
    }
    if (fabs(sum) > noise) return true;
  }
  return false;
}

void solvable_require(const InputFile *file, const StoredRows *rows, const Partition *partition,
                      const Traits *traits) {
  if (!traits->symmetric) check_symmetry(file, rows, partition);
  comm_exit_on_error();

  if (!traits->positive_diagonal) check_diagonal(file, rows);
  comm_exit_on_error();

  if (!holds_on_any_rank(has_nonzero_row_sum(rows)))
    input_refuse(file, NO_LINE,
                 "every row sums to zero, within rounding, so the matrix is singular and the "
                 "right-hand side is b = 0; to solve, add to a diagonal entry, %s",
                 ADVICE);
  comm_exit_on_error();
}

void solvable_warn_of_triangle(const InputFile *file, const StoredRows *rows) {
  const EmptyTriangle empty = triangle_find_empty(file, rows);
  if (empty.text[0]) note_add("the matrix is timed as it stands, but %s", empty.text);
}

void solvable_require_nonzeros(const InputFile *file, const StoredRows *rows) {
  if (!holds_on_any_rank(has_nonzero(rows, 0, stored_rows_nonzeros(rows))))
    input_refuse(file, NO_LINE,
                 "the matrix has no nonzeros, so there is nothing to time or to check");
  comm_exit_on_error();
}
