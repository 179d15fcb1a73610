// Compares each entry with its mirror image, on the rank that owns the image.
#include "file/asymmetry.h"

#include "base/memory.h"
#include "comm/router.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// How far mirror entries may differ: as a share of themselves, by the last digit printed, and as a
// share of their diagonal entries, by what cancellation in assembly leaves.
typedef struct {
  double of_entries;
  double of_mean_diagonal; // the geometric mean
  double of_smaller_diagonal;
} Slack;

// FP64 printed to 11 digits passes in silence.
static const Slack UNNOTICED = {.of_entries = 1e-10, .of_mean_diagonal = 1e-13};
// FP32, or 6 digits, passes with a warning.
static const Slack TOLERATED = {
    .of_entries = 2e-5, .of_mean_diagonal = 1e-13, .of_smaller_diagonal = 1e-6};

// An entry with its row's scale, which is the root of the diagonal entry's magnitude.
typedef struct {
  Entry entry;
  double scale;
} ScaledEntry;

// An entry above the diagonal, and the different value below it.
typedef struct {
  Entry upper;
  double lower_value;
  bool tolerated;
} Mismatch;

// Comes after every real one.
static const Mismatch NO_MISMATCH = {.upper = {.row = INT64_MAX, .column = INT64_MAX},
                                     .tolerated = true};

typedef struct {
  const StoredRows *rows;
  const double *scales; // of those rows
  Compared compared;
  Mismatch first;
} Search;

// One that is not tolerated comes before any that is.
static bool comes_before(Mismatch a, Mismatch b) {
  if (a.tolerated != b.tolerated) return b.tolerated;
  if (a.upper.row != b.upper.row) return a.upper.row < b.upper.row;
  return a.upper.column < b.upper.column;
}

static void keep_first(Mismatch *first, Mismatch other) {
  if (comes_before(other, *first)) *first = other;
}

static bool is_within(Slack slack, ScaledEntry a, ScaledEntry b) {
  const double larger_entry = fmax(fabs(a.entry.value), fabs(b.entry.value));
  const double smaller_diagonal = pow(fmin(a.scale, b.scale), 2);
  const double allowed = slack.of_entries * larger_entry +
                         slack.of_mean_diagonal * a.scale * b.scale +
                         slack.of_smaller_diagonal * smaller_diagonal;
  return fabs(a.entry.value - b.entry.value) <= allowed;
}

// This rank must own the entry's mirror image.
static inline void compare(Search *search, ScaledEntry given) {
  Entry stored = mirror_image(given.entry);
  stored.value = stored_rows_at(search->rows, stored.row, stored.column);
  if (stored.value == given.entry.value) return;

  const ScaledEntry image = {.entry = stored,
                             .scale = search->scales[stored.row - search->rows->source.first_row]};
  if (is_within(UNNOTICED, image, given)) return;

  const bool given_is_upper = given.entry.row < given.entry.column;
  const Mismatch mismatch = {.upper = given_is_upper ? given.entry : stored,
                             .lower_value = given_is_upper ? stored.value : given.entry.value,
                             .tolerated = is_within(TOLERATED, image, given)};
  keep_first(&search->first, mismatch);
}

static bool is_compared(const Search *search, Entry entry) {
  if (search->compared == COMPARE_ALL_ENTRIES) return true;
  return entry.column < entry.row && entry.value != 0;
}

static void compare_within_rank(Search *search) {
  const StoredRows *rows = search->rows;
  const Search fresh = *search;

#pragma omp parallel
  {
    Search of_thread = fresh;
#pragma omp for schedule(dynamic, 1024) nowait
    for (LocalIndex i = 0; i < rows->source.rows; i++) {
      for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
        const Entry entry = stored_rows_entry(rows, i, k);
        if (source_owns(&rows->source, entry.column) && is_compared(&of_thread, entry))
          compare(&of_thread, (ScaledEntry){.entry = entry, .scale = of_thread.scales[i]});
      }
    }

#pragma omp critical
    keep_first(&search->first, of_thread.first);
  }
}

static void compare_arrivals(void *search, const void *records, int count) {
  const ScaledEntry *arrivals = records;
  for (int i = 0; i < count; i++) compare(search, arrivals[i]);
}

static void compare_across_ranks(Search *search, const Partition *partition) {
  const StoredRows *rows = search->rows;
  Router router = router_create(sizeof(ScaledEntry), compare_arrivals, search);
  OwnerCache owners = {.partition = partition};

  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
      const Entry entry = stored_rows_entry(rows, i, k);
      if (source_owns(&rows->source, entry.column) || !is_compared(search, entry)) continue;

      ScaledEntry *outgoing = router_next(&router, cached_owner(&owners, entry.column));
      *outgoing = (ScaledEntry){.entry = entry, .scale = search->scales[i]};
    }
  }
  router_finish(&router);
}

// On rank 0. The others get NO_MISMATCH.
static Mismatch first_of_team(Mismatch own) {
  Mismatch first = NO_MISMATCH;
  Mismatch *all = comm_gather(comm_team(), &own, sizeof own);
  if (!all) return first;

  for (int rank = 0; rank < comm_team()->size; rank++) keep_first(&first, all[rank]);
  memory_release(all);
  return first;
}

Asymmetry asymmetry_find(const InputFile *file, const StoredRows *rows, const Partition *partition,
                         Compared compared) {
  double *scales = ALLOCATE(double, rows->source.rows);
#pragma omp parallel for schedule(static)
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    scales[i] = sqrt(fabs(stored_rows_diagonal(rows, i)));

  Search search = {.rows = rows, .scales = scales, .compared = compared, .first = NO_MISMATCH};
  compare_within_rank(&search);
  compare_across_ranks(&search, partition);
  memory_release(scales);

  const Mismatch first = first_of_team(search.first);
  Asymmetry found = {.tolerated = first.tolerated};
  if (first.upper.row == NO_MISMATCH.upper.row) return found;

  const int64_t i = as_in_file(file, first.upper.row);
  const int64_t j = as_in_file(file, first.upper.column);
  snprintf(found.text, sizeof found.text,
           "entry (%" PRId64 ", %" PRId64 ") is %.15g but entry (%" PRId64 ", %" PRId64
           ") is %.15g",
           i, j, first.upper.value, j, i, first.lower_value);
  return found;
}
