// Shares out the reading of a matrix file among the ranks, and brings each entry to its owner.
#include "file/matrix_file.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include "comm/router.h"
#include "file/petsc_binary.h"
#include "machine/launcher.h"

#include <sys/stat.h>

// Entries that are parsed at a time: few enough to be in the nearest cache when they are routed.
enum { BATCH = 256 };

// One rank reads the header, however many there are.
static InputFile open_together(const char *path) {
  InputFile file;
  const bool opened = input_open(&file, path);
  const int64_t own_bytes = file.bytes;
  if (opened && comm_job()->rank == 0) matrix_header_read(&file);
  comm_exit_on_error();

  WAITING_FOR_RANKS(MPI_Bcast(&file.header, sizeof file.header, MPI_BYTE, 0, comm_job()->comm));
  WAITING_FOR_RANKS(MPI_Bcast(&file.bytes, 1, MPI_INT64_T, 0, comm_job()->comm));
  if (own_bytes != file.header.file_bytes) input_refuse_change(&file);
  comm_exit_on_error();
  return file;
}

// Of the bytes as they lie on the disk, without unpacking them.
static uint64_t fingerprint_of_content(const InputFile *file) {
  const InputFile on_disk = {
      .path = file->path, .descriptor = file->descriptor, .bytes = file->header.file_bytes};
  char part[1 << 16];
  uint64_t fingerprint = 0;
  int64_t offset = 0;
  while (true) {
    const int64_t got = input_read_up_to(&on_disk, offset, sizeof part, part);
    if (got <= 0) return fingerprint;
    fingerprint = fingerprint_add(fingerprint, part, (size_t)got);
    offset += got;
  }
}

// The same on ranks that have the very same file open, and different for a copy of it.
static uint64_t fingerprint_of_inode(const InputFile *file) {
  struct stat about = {0};
  fstat(file->descriptor, &about);
  const int64_t facts[] = {(int64_t)about.st_ino, about.st_ctim.tv_sec, about.st_ctim.tv_nsec};
  return fingerprint_add(0, facts, sizeof facts);
}

// Each rank reads only its part, so unlike copies would blend into a matrix that is neither. A file
// that all ranks share is not read for this, and a node's own copy only once.
static void compare_copies(const InputFile *file) {
  const uint64_t inode = fingerprint_of_inode(file);
  const bool has_copy = inode != launcher_value_of_first(comm_job(), inode);
  if (comm_sum_counts(comm_job(), has_copy) == 0) return;

  const bool has_copy_of_node = inode == launcher_value_of_first(comm_node(), inode);
  const bool another_reads_it = has_copy_of_node && comm_node()->rank != 0;
  const bool reads = comm_job()->rank == 0 || (has_copy && !another_reads_it);

  const uint64_t content = reads ? fingerprint_of_content(file) : 0;
  const uint64_t first_content = launcher_value_of_first(comm_job(), content);
  if (reads && content != first_content) input_refuse_change(file);
  comm_exit_on_error();
}

MatrixFileSize matrix_file_size(const char *path) {
  InputFile file = open_together(path);
  compare_copies(&file);
  input_close(&file);

  // A triangle counts twice, but for a symmetric matrix's diagonal, which is taken to be full.
  const MatrixHeader *header = &file.header;
  MatrixFileSize size = {.rows = header->rows, .nonzeros = header->entries};
  if (header->storage != STORED_WHOLE) size.nonzeros *= 2;
  if (header->storage == STORED_SYMMETRIC) size.nonzeros -= min64(header->rows, header->entries);
  return size;
}

static bool survey_open_file(InputFile *file, const Partition *partition, bool mirrored,
                             Share *shares) {
  if (!matrix_header_read(file)) return false;
  if (file->header.rows != partition->rows) return input_refuse_change(file);

  if (!shares_survey(file, partition, shares)) return false;
  if (mirrored) return shares_survey_mirrored(file, partition, shares);
  return true;
}

RankCounts *matrix_file_survey(const char *path, const Partition *partition, bool mirrored) {
  Share *shares = ALLOCATE(Share, partition->ranks);
  InputFile file;
  const bool accepted =
      input_open(&file, path) && survey_open_file(&file, partition, mirrored, shares);
  input_close(&file);

  RankCounts *counts = NULL;
  if (accepted) {
    counts = ALLOCATE(RankCounts, partition->ranks);
    for (int rank = 0; rank < partition->ranks; rank++) counts[rank] = share_counts(&shares[rank]);
  }
  memory_release(shares);
  return counts;
}

static int64_t sum_of_earlier_ranks(int64_t count) {
  int64_t with_own = 0;
  WAITING_FOR_RANKS(MPI_Scan(&count, &with_own, 1, MPI_INT64_T, MPI_SUM, comm_team()->comm));
  return with_own - count;
}

static void count_entries(void *context, const void *entries, int count) {
  CountedFile *counted = context;
  share_tally(&counted->tally, entries, count);
  stored_rows_count(counted->rows, entries, count);
}

static void store_entries(void *context, const void *entries, int count) {
  CountedFile *counted = context;
  if (!stored_rows_add(counted->rows, entries, count)) input_refuse_change(&counted->file);
}

// Reads this rank's part of the text, and hands each entry to `take` on the owner of its row.
static void route_entries(MarketReader *reader, Delivery *take, CountedFile *counted) {
  Router router = router_create(sizeof(Entry), take, counted);
  OwnerCache owners = {.partition = counted->partition};
  Entry batch[BATCH];
  while (true) {
    const int count = market_read(reader, batch, BATCH);
    if (count == 0) break;
    for (int i = 0; i < count; i++) {
      Entry *outgoing = router_next(&router, cached_owner(&owners, batch[i].row));
      *outgoing = batch[i];
    }
  }
  router_finish(&router);
}

static void count_market(CountedFile *counted) {
  const Group *team = comm_team();
  const InputFile *file = &counted->file;
  MarketReader reader = market_open(file, team->rank, team->size, MARKET_INDICES_ONLY);
  route_entries(&reader, count_entries, counted);

  // A rank that meets a fault stops counting lines, so later ranks have wrong line numbers. But
  // only the lowest rank with an error is heard.
  counted->lines_before = file->header.size_line + sum_of_earlier_ranks(reader.lines.count);
  const MarketPlace before = {.lines = counted->lines_before,
                              .entries = sum_of_earlier_ranks(reader.entries)};
  market_close(&reader, before);
  comm_exit_on_error();

  market_check_count(&reader, team->rank, team->size, before);
  comm_exit_on_error();

  const double upper_line = comm_min(team, (double)before.lines + reader.first_upper_line);
  const double lower_line = comm_min(team, (double)before.lines + reader.first_lower_line);
  market_check_triangles(file, upper_line, lower_line);

  // At most one rank has the file's last line.
  const int64_t own_cut_line = reader.may_be_cut ? before.lines + reader.last_entry_line : 0;
  const int64_t cut_line = comm_sum_counts(team, own_cut_line);
  if (cut_line > 0) market_warn_of_cut(file, cut_line);
}

static void load_market(CountedFile *counted) {
  const Group *team = comm_team();
  MarketReader reader = market_open(&counted->file, team->rank, team->size, MARKET_WITH_VALUES);
  route_entries(&reader, store_entries, counted);
  market_close(&reader, (MarketPlace){.lines = counted->lines_before});
  comm_exit_on_error();

  if (counted->rows->entries != counted->rows->room) input_refuse_change(&counted->file);
}

// A PETSc file is in the order of its rows, so each rank reads its own and nothing is sent.
static void count_petsc(CountedFile *counted) {
  const InputFile *file = &counted->file;
  Share *tally = &counted->tally;
  petsc_count_entries(file, tally->first_row, tally->end_row, NULL, &tally->entries);
  comm_exit_on_error();

  counted->entries_before = sum_of_earlier_ranks(tally->entries);
  const int64_t total = comm_sum_counts(comm_team(), tally->entries);
  if (petsc_check_total(file, total)) share_tally_petsc(file, counted->entries_before, tally);
}

CountedFile matrix_file_count(const char *path, const Partition *partition) {
  const Share own = share_empty(partition, comm_team()->rank);
  CountedFile counted = {.file = open_together(path), .partition = partition, .tally = own};
  if (counted.file.header.rows != partition->rows) input_refuse_change(&counted.file);
  comm_exit_on_error();

  counted.rows = stored_rows_create(own.first_row, (LocalIndex)(own.end_row - own.first_row));
  if (counted.file.header.kind == FILE_MATRIX_MARKET)
    count_market(&counted);
  else
    count_petsc(&counted);
  comm_exit_on_error();

  counted.share = share_counts(&counted.tally);
  return counted;
}

StoredRows *matrix_file_load(CountedFile *counted) {
  InputFile *file = &counted->file;
  StoredRows *rows = counted->rows;
  stored_rows_make_room(rows, counted->share.nonzeros);

  if (file->header.kind == FILE_MATRIX_MARKET)
    load_market(counted);
  else
    petsc_read_rows(file, counted->entries_before, rows);
  comm_exit_on_error();

  stored_rows_finish(rows, file);
  comm_exit_on_error();
  return rows;
}
