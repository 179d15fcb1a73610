// A matrix from the file named by -f. The ranks read it side by side, and twice: first its indices,
// to learn each rank's share, then everything, into arrays of just that size.
#pragma once

#include "file/file_shares.h"

typedef struct {
  GlobalIndex rows;
  int64_t nonzeros; // as far as the header tells: before duplicates are summed
} MatrixFileSize;

// A file between the two passes, when a share that cannot fit may still be refused.
typedef struct {
  InputFile file;
  const Partition *partition;
  Share tally;
  RankCounts share; // what the tally comes to
  StoredRows *rows; // with their lengths, and no entries yet

  // Where this rank's part of the file starts.
  int64_t lines_before;   // Matrix Market
  int64_t entries_before; // PETSc
} CountedFile;

// These three are collective over the job, and exit if the file is refused.

// Reads only the header, and checks that all ranks see the same file.
MatrixFileSize matrix_file_size(const char *path);
// The first pass.
CountedFile matrix_file_count(const char *path, const Partition *partition);
// The second pass. Leaves the file open.
StoredRows *matrix_file_load(CountedFile *counted);

// For a dry run, on one rank: every rank's counts, to be released, from a pass over the indices.
// `mirrored` is -mat_symmetric. Raises STATUS_BAD_INPUT and returns NULL if the file is refused.
RankCounts *matrix_file_survey(const char *path, const Partition *partition, bool mirrored);
