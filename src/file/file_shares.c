#include "file/file_shares.h"

#include "file/petsc_binary.h"

enum { BATCH = 4096 };

Share share_empty(const Partition *partition, int rank) {
  return (Share){partition_first_row(partition, rank),
                 .end = partition_first_row(partition, rank + 1)};
}

RankCounts share_counts(const Share *share) {
  return (RankCounts){.rows = share->end - share->first,
                      .nonzeros = share->entries,
                      .off_diagonal_nonzeros = share->foreign,
                      .ghosts = min64(share->foreign, share->reach_below + share->reach_above)};
}

static inline void tally_column(Share *share, GlobalIndex column) {
  if (column >= share->first && column < share->end) return;
  share->foreign++;
  share->reach_below = max64(share->reach_below, share->first - column);
  share->reach_above = max64(share->reach_above, column + 1 - share->end);
}

void share_tally(Share *share, const Entry *entries, int count) {
  share->entries += count;
  for (int i = 0; i < count; i++) tally_column(share, entries[i].column);
}

bool share_tally_petsc(const InputFile *file, int64_t first_entry, Share *share) {
  GlobalIndex columns[BATCH];
  for (int64_t done = 0; done < share->entries; done += BATCH) {
    const int64_t count = min64(BATCH, share->entries - done);
    if (!petsc_read_columns(file, first_entry + done, count, columns)) return false;
    for (int64_t k = 0; k < count; k++) tally_column(share, columns[k]);
  }
  return true;
}

static bool survey_market(const InputFile *file, const Partition *partition, Share *shares) {
  const MarketPlace start = {.lines = file->header.size_line};
  MarketReader reader = market_open(file, 0, 1, false);
  OwnerCache owner = {.partition = partition};
  Entry batch[BATCH];
  for (int count; (count = market_read(&reader, batch, BATCH));)
    for (int i = 0; i < count; i++)
      share_tally(&shares[cached_owner(&owner, batch[i].row)], &batch[i], 1);

  if (!market_close(&reader, start)) return false;
  if (reader.may_be_cut) market_warn_of_cut(file, start.lines + reader.last_entry_line);
  return market_check_count(&reader, 0, 1, start) &&
         market_check_triangles(file, (double)start.lines + reader.upper_line,
                                (double)start.lines + reader.lower_line);
}

static bool survey_petsc(const InputFile *file, Share *shares, int ranks) {
  int64_t total = 0;
  for (Share *share = shares; share < shares + ranks; share++) {
    if (!petsc_count_entries(file, share->first, share->end, NULL, &share->entries)) return false;
    total += share->entries;
  }
  if (!petsc_check_total(file, total)) return false;
  int64_t first_entry = 0;
  for (int rank = 0; rank < ranks; first_entry += shares[rank++].entries)
    if (!share_tally_petsc(file, first_entry, &shares[rank])) return false;
  return true;
}

bool shares_survey(const InputFile *file, const Partition *partition, Share *shares) {
  for (int rank = 0; rank < partition->ranks; rank++) shares[rank] = share_empty(partition, rank);
  return file->header.kind == FILE_MATRIX_MARKET ? survey_market(file, partition, shares)
                                                 : survey_petsc(file, shares, partition->ranks);
}
