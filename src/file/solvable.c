#include "file/solvable.h"

#include "base/memory.h"
#include "base/notes.h"
#include "comm/router.h"
#include "file/file_shares.h"
#include "file/pattern.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// How far mirror entries may differ: as a share of themselves, by the last digit printed, and as a
// share of their diagonal entries, by what cancellation in assembly leaves.
typedef struct {
  double of_entries, of_mean_diagonal, of_smaller_diagonal;
} Slack;

// FP64 printed to 11 digits passes in silence; FP32, or 6 digits, with a warning.
static const Slack UNNOTICED = {1e-10, 1e-13, 0}, TOLERATED = {2e-5, 1e-13, 1e-6};
// Row sums may be off by the last of 13 digits.
static const double ROW_SUM_NOISE = 1e-12;
static const char ADVICE[] = "or time its product with -matmult";

// An entry on its way to the owner of its mirror image.
typedef struct {
  Entry entry;
  double diagonal_root;
} Claim;

// Entry (row, column) above the diagonal, and the one below it.
typedef struct {
  GlobalIndex row, column;
  double upper, lower;
  bool tolerated;
} Mismatch;

static const Mismatch NO_MISMATCH = {.row = INT64_MAX, .column = INT64_MAX, .tolerated = true};

// One that is not tolerated comes before any that is.
static void keep_first(Mismatch *first, Mismatch other) {
  if (other.tolerated != first->tolerated ? first->tolerated
      : other.row != first->row           ? other.row < first->row
                                          : other.column < first->column)
    *first = other;
}

static bool is_within(Slack slack, double a, double b, double root_a, double root_b) {
  return fabs(a - b) <= slack.of_entries * fmax(fabs(a), fabs(b)) +
                            slack.of_mean_diagonal * root_a * root_b +
                            slack.of_smaller_diagonal * pow(fmin(root_a, root_b), 2);
}

// A search for entries that differ from their mirror images.
typedef struct {
  const StoredRows *rows;
  const double *roots; // of the diagonal entries' magnitudes
  bool lower_only;     // only nonzeros below the diagonal need an image
  Mismatch first;
} Search;

static inline void compare(Search *search, Claim claim) {
  const Entry entry = claim.entry;
  const double mirror = stored_rows_at(search->rows, entry.column, entry.row);
  if (mirror == entry.value) return;

  const double root = search->roots[entry.column - search->rows->source.first_row];
  if (is_within(UNNOTICED, mirror, entry.value, root, claim.diagonal_root)) return;

  const bool tolerated = is_within(TOLERATED, mirror, entry.value, root, claim.diagonal_root);
  keep_first(&search->first,
             entry.row < entry.column
                 ? (Mismatch){entry.row, entry.column, entry.value, mirror, tolerated}
                 : (Mismatch){entry.column, entry.row, mirror, entry.value, tolerated});
}

static Claim claim_of(const Search *search, LocalIndex i, int64_t k) {
  const StoredRows *rows = search->rows;
  return (Claim){{rows->source.first_row + i, rows->column[k], rows->value[k]}, search->roots[i]};
}

static bool needs_image(const Search *search, Entry entry) {
  return !search->lower_only || (entry.column < entry.row && entry.value != 0);
}

static void compare_own(Search *search) {
  const StoredRows *rows = search->rows;
  const Search fresh = *search;
#pragma omp parallel
  {
    Search own = fresh;
#pragma omp for schedule(dynamic, 1024) nowait
    for (LocalIndex i = 0; i < rows->source.rows; i++)
      for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
        const Claim claim = claim_of(&own, i, k);
        if (source_owns(&rows->source, claim.entry.column) && needs_image(&own, claim.entry))
          compare(&own, claim);
      }
#pragma omp critical
    keep_first(&search->first, own.first);
  }
}

static void compare_claims(void *search, const void *claims, int count) {
  for (const Claim *claim = claims; count--; claim++) compare(search, *claim);
}

static void compare_foreign(Search *search, const Partition *partition) {
  const StoredRows *rows = search->rows;
  Router router = router_create(sizeof(Claim), compare_claims, search);
  OwnerCache owner = {.partition = partition};
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
      const Claim claim = claim_of(search, i, k);
      if (!source_owns(&rows->source, claim.entry.column) && needs_image(search, claim.entry))
        *(Claim *)router_next(&router, cached_owner(&owner, claim.entry.column)) = claim;
    }
  router_finish(&router);
}

static double diagonal_of(const StoredRows *rows, LocalIndex i) {
  return stored_rows_at(rows, rows->source.first_row + i, rows->source.first_row + i);
}

typedef struct {
  char text[192]; // empty if there is no mismatch, and on all ranks but the first
  bool tolerated;
} Asymmetry;

// Names the same entry on any number of ranks.
static Asymmetry find_asymmetry(const InputFile *file, const StoredRows *rows,
                                const Partition *partition, bool lower_only) {
  double *roots = ALLOCATE(double, rows->source.rows);
#pragma omp parallel for schedule(static)
  for (LocalIndex i = 0; i < rows->source.rows; i++) roots[i] = sqrt(fabs(diagonal_of(rows, i)));

  Search search = {rows, roots, lower_only, NO_MISMATCH};
  compare_own(&search);
  compare_foreign(&search, partition);
  memory_release(roots);

  Mismatch first = NO_MISMATCH;
  Mismatch *all = comm_gather(comm_team(), &search.first, sizeof first);
  for (int rank = 0; all && rank < comm_team()->size; rank++) keep_first(&first, all[rank]);
  memory_release(all);

  Asymmetry found = {.tolerated = first.tolerated};
  if (first.row == NO_MISMATCH.row) return found;

  const int64_t i = as_in_file(file, first.row), j = as_in_file(file, first.column);
  snprintf(found.text, sizeof found.text,
           "entry (%" PRId64 ", %" PRId64 ") is %.15g but entry (%" PRId64 ", %" PRId64
           ") is %.15g",
           i, j, first.upper, j, i, first.lower);
  return found;
}

static void check_symmetry(const InputFile *file, const StoredRows *rows,
                           const Partition *partition) {
  const Asymmetry found = find_asymmetry(file, rows, partition, false);
  const EmptyTriangle empty = triangle_find_empty(file, rows);
  if (!found.text[0]) return;

  if (found.tolerated)
    note_add("the matrix is slightly unsymmetric, and is solved as it stands: %s", found.text);
  else if (empty.text[0])
    input_refuse(file, 0, "the matrix is unsymmetric: %s, and %s", found.text, empty.text);
  else
    input_refuse(file, 0, "the matrix is unsymmetric: %s; to solve, save its symmetric part, %s",
                 found.text, ADVICE);
}

void solvable_warn_of_dropping(const InputFile *file, const StoredRows *rows,
                               const Partition *partition) {
  if (file->header.storage == STORED_SYMMETRIC) return;

  // A file that was saved by half lacks the images, but for any in its diagonal blocks.
  const bool saved_by_half = triangle_find_empty(file, rows).text[0] != '\0';
  const Asymmetry found = find_asymmetry(file, rows, partition, saved_by_half);
  if (found.text[0])
    note_add("-mat_symmetric drops the file's lower triangle, which differs from the upper%s: %s",
             found.tolerated ? " slightly" : ", so this is another matrix", found.text);
}

static bool are_zeros(const StoredRows *rows, int64_t first, int64_t end) {
  while (first < end && rows->value[first] == 0) first++;
  return first == end;
}

static void check_diagonal(const InputFile *file, const StoredRows *rows) {
  LocalIndex first = -1, positive = 0;
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    if (diagonal_of(rows, i) > 0)
      positive++;
    else if (first < 0)
      first = i;
  const bool none_positive = comm_sum_counts(comm_team(), positive) == 0;
  if (first < 0) return;
  const double value = diagonal_of(rows, first);
  const int64_t row = as_in_file(file, rows->source.first_row + first);
  const char *remedy = are_zeros(rows, rows->start[first], rows->start[first + 1])
                           ? "the row is empty, so put a 1 there"
                       : value < 0 && none_positive ? "negate every entry"
                                                    : "use another matrix";
  input_refuse(file, 0,
               "the matrix has a %s diagonal: entry (%" PRId64 ", %" PRId64
               ") is %.15g, and halocg solves only positive definite systems; %s, %s",
               value < 0 ? "negative" : "zero", row, row, value, remedy, ADVICE);
}

static bool has_row_sum(const StoredRows *rows) {
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    double sum = 0, noise = 0;
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
      sum += rows->value[k];
      noise += ROW_SUM_NOISE * fabs(rows->value[k]);
    }
    if (fabs(sum) > noise) return true;
  }
  return false;
}

void solvable_require(const InputFile *file, const StoredRows *rows, const Partition *partition) {
  if (file->header.storage != STORED_SYMMETRIC) check_symmetry(file, rows, partition);
  comm_exit_on_error();
  check_diagonal(file, rows);
  comm_exit_on_error();
  if (comm_sum_counts(comm_team(), has_row_sum(rows)) == 0)
    input_refuse(file, 0,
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
  if (comm_sum_counts(comm_team(), !are_zeros(rows, 0, rows->start[rows->source.rows])) == 0)
    input_refuse(file, 0, "the matrix has no nonzeros, so there is nothing to time or to check");
  comm_exit_on_error();
}
