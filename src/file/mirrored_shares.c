// What falls to each rank under -mat_symmetric, for a dry run. Which triangle counts depends on the
// values, so this pass reads them, and tallies both.
#include "base/memory.h"
#include "file/file_shares.h"
#include "file/petsc_binary.h"
#include "file/triangle.h"

#include <string.h>

// Entries or rows that are read at a time, into an array on the stack.
enum { BATCH = 4096 };

// What would come of mirroring one triangle.
typedef struct {
  Share *shares;
  bool has_nonzero; // off the diagonal
} TriangleTally;

typedef struct {
  TriangleTally lower;
  TriangleTally upper;
  OwnerCache row_owners;
  OwnerCache column_owners;
} Tally;

static void tally_entry(Tally *tally, Entry entry) {
  const int owner = cached_owner(&tally->row_owners, entry.row);
  if (is_in_triangle(entry, TRIANGLE_UPPER)) share_tally(&tally->upper.shares[owner], &entry, 1);
  if (is_in_triangle(entry, TRIANGLE_LOWER)) share_tally(&tally->lower.shares[owner], &entry, 1);
  if (entry.row == entry.column) return;

  TriangleTally *triangle = entry.column > entry.row ? &tally->upper : &tally->lower;
  const Entry image = mirror_image(entry);
  const int image_owner = cached_owner(&tally->column_owners, image.row);
  share_tally(&triangle->shares[image_owner], &image, 1);
  if (entry.value != 0) triangle->has_nonzero = true;
}

static bool tally_market(const InputFile *file, Tally *tally) {
  MarketReader reader = market_open(file, /*part=*/0, /*parts=*/1, MARKET_WITH_VALUES);
  Entry batch[BATCH];
  while (true) {
    const int count = market_read(&reader, batch, BATCH);
    if (count == 0) break;
    for (int i = 0; i < count; i++) tally_entry(tally, batch[i]);
  }
  return market_close(&reader, (MarketPlace){.lines = file->header.size_line});
}

// A PETSc file's row lengths, columns and values lie apart, and a compressed file is slow to step
// back in. So each is read through an opening of its own.
typedef struct {
  InputFile lengths;
  InputFile columns;
  InputFile values;
  int64_t start[BATCH + 1]; // of a batch of rows, counted from its first entry
} PetscWalk;

static bool tally_petsc_rows(const PetscWalk *walk, GlobalIndex first_row, int64_t first_entry,
                             int64_t entries, Tally *tally) {
  GlobalIndex columns[BATCH];
  double values[BATCH];
  int row = 0;
  for (int64_t done = 0; done < entries; done += BATCH) {
    const int64_t count = min64(BATCH, entries - done);
    if (!petsc_read_columns(&walk->columns, first_entry + done, count, columns)) return false;
    if (!petsc_read_values(&walk->values, first_entry + done, count, values)) return false;

    for (int64_t k = 0; k < count; k++) {
      while (walk->start[row + 1] <= done + k) row++;
      tally_entry(tally, (Entry){.row = first_row + row, .column = columns[k], .value = values[k]});
    }
  }
  return true;
}

static bool walk_petsc(PetscWalk *walk, Tally *tally) {
  const GlobalIndex rows = walk->lengths.header.rows;
  int64_t first_entry = 0;
  for (GlobalIndex row = 0; row < rows; row += BATCH) {
    const GlobalIndex end = min64(row + BATCH, rows);
    int64_t entries = 0;
    if (!petsc_count_entries(&walk->lengths, row, end, walk->start, &entries)) return false;
    if (!tally_petsc_rows(walk, row, first_entry, entries, tally)) return false;
    first_entry += entries;
  }
  return true;
}

static bool tally_petsc(const InputFile *file, Tally *tally) {
  PetscWalk walk = {.lengths = *file};
  const bool has_columns = input_open_again(&walk.columns, file);
  const bool has_values = input_open_again(&walk.values, file);
  const bool readable = has_columns && has_values && walk_petsc(&walk, tally);

  input_close(&walk.columns);
  input_close(&walk.values);
  return readable;
}

bool shares_survey_mirrored(const InputFile *file, const Partition *partition, Share *shares) {
  Tally tally = {.upper = {.shares = shares},
                 .lower = {.shares = ALLOCATE(Share, partition->ranks)},
                 .row_owners = {.partition = partition},
                 .column_owners = {.partition = partition}};
  for (int rank = 0; rank < partition->ranks; rank++) {
    tally.upper.shares[rank] = share_empty(partition, rank);
    tally.lower.shares[rank] = share_empty(partition, rank);
  }

  bool readable = false;
  if (file->header.kind == FILE_MATRIX_MARKET)
    readable = tally_market(file, &tally);
  else
    readable = tally_petsc(file, &tally);

  // `shares` has the upper triangle's tally. As in triangle_to_mirror, the lower triangle counts
  // instead if it alone has a nonzero.
  if (tally.lower.has_nonzero && !tally.upper.has_nonzero)
    memcpy(shares, tally.lower.shares, sizeof *shares * (size_t)partition->ranks);
  memory_release(tally.lower.shares);
  return readable;
}
