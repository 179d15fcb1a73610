// Tallies a file's entries by the rank that will own them.
#include "file/file_shares.h"

#include "file/petsc_binary.h"

// Entries that are read at a time, into an array on the stack.
enum { BATCH = 4096 };

Share share_empty(const Partition *partition, int rank) {
  return (Share){.first_row = partition_first_row(partition, rank),
                 .end_row = partition_first_row(partition, rank + 1)};
}

RankCounts share_counts(const Share *share) {
  const int64_t columns_in_reach = share->reach_below + share->reach_above;
  return (RankCounts){.rows = share->end_row - share->first_row,
                      .nonzeros = share->entries,
                      .off_diagonal_nonzeros = share->off_diagonal_entries,
                      .ghosts = min64(share->off_diagonal_entries, columns_in_reach)};
}

static inline void tally_columns(Share *share, const GlobalIndex *columns, int64_t count) {
  const GlobalIndex first = share->first_row;
  const GlobalIndex end = share->end_row;
  int64_t foreign = 0;
  GlobalIndex lowest = first;
  GlobalIndex highest = end - 1;
  for (int64_t k = 0; k < count; k++) {
    if ((uint64_t)(columns[k] - first) >= (uint64_t)(end - first)) foreign++;
    lowest = min64(lowest, columns[k]);
    highest = max64(highest, columns[k]);
  }

  share->off_diagonal_entries += foreign;
  share->reach_below = max64(share->reach_below, first - lowest);
  share->reach_above = max64(share->reach_above, highest + 1 - end);
}

void share_tally(Share *share, const Entry *entries, int count) {
  share->entries += count;
  for (int i = 0; i < count; i++) tally_columns(share, &entries[i].column, 1);
}

bool share_tally_petsc(const InputFile *file, int64_t first_entry, Share *share) {
  GlobalIndex columns[BATCH];
  for (int64_t done = 0; done < share->entries; done += BATCH) {
    const int64_t count = min64(BATCH, share->entries - done);
    if (!petsc_read_columns(file, first_entry + done, count, columns)) return false;
    tally_columns(share, columns, count);
  }
  return true;
}

static bool survey_market(const InputFile *file, const Partition *partition, Share *shares) {
  MarketReader reader = market_open(file, /*part=*/0, /*parts=*/1, MARKET_INDICES_ONLY);
  OwnerCache owners = {.partition = partition};
  Entry batch[BATCH];
  while (true) {
    const int count = market_read(&reader, batch, BATCH);
    if (count == 0) break;
    for (int i = 0; i < count; i++) {
      const int owner = cached_owner(&owners, batch[i].row);
      share_tally(&shares[owner], &batch[i], 1);
    }
  }

  const MarketPlace before = {.lines = file->header.size_line};
  if (!market_close(&reader, before)) return false;
  if (reader.may_be_cut) market_warn_of_cut(file, before.lines + reader.last_entry_line);
  if (!market_check_count(&reader, /*part=*/0, /*parts=*/1, before)) return false;
  return market_check_triangles(file, (double)before.lines + reader.first_upper_line,
                                (double)before.lines + reader.first_lower_line);
}

static bool survey_petsc(const InputFile *file, Share *shares, int ranks) {
  int64_t total = 0;
  for (int rank = 0; rank < ranks; rank++) {
    Share *share = &shares[rank];
    if (!petsc_count_entries(file, share->first_row, share->end_row, NULL, &share->entries))
      return false;
    total += share->entries;
  }
  if (!petsc_check_total(file, total)) return false;

  int64_t first_entry = 0;
  for (int rank = 0; rank < ranks; rank++) {
    if (!share_tally_petsc(file, first_entry, &shares[rank])) return false;
    first_entry += shares[rank].entries;
  }
  return true;
}

bool shares_survey(const InputFile *file, const Partition *partition, Share *shares) {
  for (int rank = 0; rank < partition->ranks; rank++) shares[rank] = share_empty(partition, rank);

  if (file->header.kind == FILE_MATRIX_MARKET) return survey_market(file, partition, shares);
  return survey_petsc(file, shares, partition->ranks);
}
