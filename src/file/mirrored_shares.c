// What falls to each rank under -mat_symmetric, for a dry run. Which triangle counts depends on the
// values, so this pass reads them, and tallies both.
#include "base/memory.h"
#include "file/file_shares.h"
#include "file/mirror.h"
#include "file/petsc_binary.h"

#include <string.h>

enum { BATCH = 4096 };

typedef struct {
  Share *of_upper, *of_lower;
  OwnerCache row_owner, column_owner;
  bool upper_has_nonzero, lower_has_nonzero;
} Tally;

static void tally_entry(Tally *tally, Entry entry) {
  const int owner = cached_owner(&tally->row_owner, entry.row);
  if (is_in_triangle(entry, true)) share_tally(&tally->of_upper[owner], &entry, 1);
  if (is_in_triangle(entry, false)) share_tally(&tally->of_lower[owner], &entry, 1);
  if (entry.row == entry.column) return;

  const bool upper = entry.column > entry.row;
  const Entry image = {entry.column, entry.row, entry.value};
  Share *shares = upper ? tally->of_upper : tally->of_lower;
  share_tally(&shares[cached_owner(&tally->column_owner, image.row)], &image, 1);

  if (entry.value != 0 && upper) tally->upper_has_nonzero = true;
  if (entry.value != 0 && !upper) tally->lower_has_nonzero = true;
}

static bool tally_market(const InputFile *file, Tally *tally) {
  MarketReader reader = market_open(file, 0, 1, true);
  Entry batch[BATCH];
  for (int count; (count = market_read(&reader, batch, BATCH));)
    for (int i = 0; i < count; i++) tally_entry(tally, batch[i]);
  return market_close(&reader, (MarketPlace){.lines = file->header.size_line});
}

// A PETSc file's row lengths, columns and values lie apart, and a compressed file is slow to step
// back in. So each is read through an opening of its own.
typedef struct {
  InputFile lengths, columns, values;
  int64_t start[BATCH + 1]; // of a batch of rows, counted from its first entry
} PetscWalk;

static bool tally_petsc_rows(const PetscWalk *walk, GlobalIndex first_row, int64_t first_entry,
                             int64_t entries, Tally *tally) {
  GlobalIndex columns[BATCH];
  double values[BATCH];
  int row = 0;
  for (int64_t done = 0; done < entries; done += BATCH) {
    const int64_t count = min64(BATCH, entries - done);
    if (!petsc_read_columns(&walk->columns, first_entry + done, count, columns) ||
        !petsc_read_values(&walk->values, first_entry + done, count, values))
      return false;

    for (int64_t k = 0; k < count; k++) {
      while (walk->start[row + 1] <= done + k) row++;
      tally_entry(tally, (Entry){first_row + row, columns[k], values[k]});
    }
  }
  return true;
}

static bool tally_petsc(const InputFile *file, Tally *tally) {
  PetscWalk walk = {.lengths = *file};
  const bool has_columns = input_open_again(&walk.columns, file);
  bool readable = input_open_again(&walk.values, file) && has_columns;

  int64_t first_entry = 0;
  for (GlobalIndex row = 0; readable && row < file->header.rows; row += BATCH) {
    const GlobalIndex end = min64(row + BATCH, file->header.rows);
    int64_t entries = 0;
    readable = petsc_count_entries(&walk.lengths, row, end, walk.start, &entries) &&
               tally_petsc_rows(&walk, row, first_entry, entries, tally);
    first_entry += entries;
  }

  input_close(&walk.columns);
  input_close(&walk.values);
  return readable;
}

bool shares_survey_mirrored(const InputFile *file, const Partition *partition, Share *shares) {
  Tally tally = {.of_upper = shares,
                 .of_lower = ALLOCATE(Share, partition->ranks),
                 .row_owner = {.partition = partition},
                 .column_owner = {.partition = partition}};
  for (int rank = 0; rank < partition->ranks; rank++)
    tally.of_upper[rank] = tally.of_lower[rank] = share_empty(partition, rank);

  const bool readable = file->header.kind == FILE_MATRIX_MARKET ? tally_market(file, &tally)
                                                                : tally_petsc(file, &tally);
  if (tally.lower_has_nonzero && !tally.upper_has_nonzero)
    memcpy(shares, tally.of_lower, sizeof *shares * (size_t)partition->ranks);
  memory_release(tally.of_lower);
  return readable;
}
