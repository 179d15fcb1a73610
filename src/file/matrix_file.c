#include "file/matrix_file.h"

#include "base/fingerprint.h"
#include "base/memory.h"
#include "comm/router.h"
#include "file/petsc_binary.h"
#include "machine/launcher.h"

#include <sys/stat.h>

// One rank reads the header, however many there are.
static InputFile open_together(const char *path) {
  InputFile file;
  const bool opened = input_open(&file, path);
  const int64_t own_bytes = file.bytes;
  if (opened && comm_job()->rank == 0) matrix_header_read(&file);
  comm_exit_on_error();
  MPI_Bcast(&file.header, sizeof file.header, MPI_BYTE, 0, comm_job()->comm);
  MPI_Bcast(&file.bytes, 1, MPI_INT64_T, 0, comm_job()->comm);
  if (own_bytes != file.header.file_bytes) input_refuse_change(&file);
  comm_exit_on_error();
  return file;
}

static uint64_t fingerprint_of(const InputFile *file) {
  const InputFile packed = {file->path, file->descriptor, .bytes = file->header.file_bytes};
  char part[1 << 16];
  uint64_t sum = 0;
  for (int64_t at = 0, got; (got = input_read_up_to(&packed, at, sizeof part, part)) > 0; at += got)
    sum = fingerprint_add(sum, part, (size_t)got);
  return sum;
}

// Each rank reads only its part, so unlike copies would blend into a matrix that is neither. A file
// that all ranks share is not read for this, and a node's own copy only once.
static void compare_copies(const InputFile *file) {
  struct stat about = {0};
  fstat(file->descriptor, &about);
  const int64_t facts[] = {(int64_t)about.st_ino, about.st_ctim.tv_sec, about.st_ctim.tv_nsec};
  const uint64_t identity = fingerprint_add(0, facts, sizeof facts);
  const bool copied = identity != launcher_value_of_first(comm_job(), identity);
  if (comm_sum_counts(comm_job(), copied) == 0) return;
  const bool as_on_node = identity == launcher_value_of_first(comm_node(), identity);
  const bool reads = comm_job()->rank == 0 || (copied && (comm_node()->rank == 0 || !as_on_node));
  const uint64_t content = reads ? fingerprint_of(file) : 0;
  if (content != launcher_value_of_first(comm_job(), content) && reads) input_refuse_change(file);
  comm_exit_on_error();
}

MatrixFileSize matrix_file_size(const char *path) {
  InputFile file = open_together(path);
  compare_copies(&file);
  input_close(&file);
  const MatrixHeader *header = &file.header;
  MatrixFileSize size = {header->rows, header->entries};
  if (header->storage != STORED_WHOLE) size.nonzeros *= 2;
  if (header->storage == STORED_SYMMETRIC) size.nonzeros -= min64(header->rows, header->entries);
  return size;
}

RankCounts *matrix_file_survey(const char *path, const Partition *partition, bool mirrored) {
  Share *shares = ALLOCATE(Share, partition->ranks);
  RankCounts *counts = NULL;
  InputFile file;
  if (input_open(&file, path) && matrix_header_read(&file) &&
      (file.header.rows == partition->rows || input_refuse_change(&file)) &&
      shares_survey(&file, partition, shares) &&
      (!mirrored || shares_survey_mirrored(&file, partition, shares))) {
    counts = ALLOCATE(RankCounts, partition->ranks);
    for (int rank = 0; rank < partition->ranks; rank++) counts[rank] = share_counts(&shares[rank]);
  }
  input_close(&file);
  memory_release(shares);
  return counts;
}

static int64_t sum_of_earlier_ranks(int64_t count) {
  int64_t with_own = 0;
  MPI_Scan(&count, &with_own, 1, MPI_INT64_T, MPI_SUM, comm_team()->comm);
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

// Reads this rank's part of the text, and hands each entry to the owner of its row.
static void route_entries(MarketReader *reader, Delivery *take, CountedFile *counted) {
  Router router = router_create(sizeof(Entry), take, counted);
  OwnerCache owner = {.partition = counted->partition};
  Entry batch[256];
  for (int count; (count = market_read(reader, batch, COUNT_OF(batch)));)
    for (int i = 0; i < count; i++)
      *(Entry *)router_next(&router, cached_owner(&owner, batch[i].row)) = batch[i];
  router_finish(&router);
}

// A rank that meets a fault stops counting lines, but only the lowest such rank is heard.
static void count_market(CountedFile *counted) {
  const Group *team = comm_team();
  const InputFile *file = &counted->file;
  MarketReader reader = market_open(file, team->rank, team->size, false);
  route_entries(&reader, count_entries, counted);
  counted->before = file->header.size_line + sum_of_earlier_ranks(reader.lines.count);
  const MarketPlace before = {counted->before, sum_of_earlier_ranks(reader.entries)};
  market_close(&reader, before);
  comm_exit_on_error();
  market_check_count(&reader, team->rank, team->size, before);
  comm_exit_on_error();
  const double upper_line = comm_min(team, (double)before.lines + reader.upper_line);
  const double lower_line = comm_min(team, (double)before.lines + reader.lower_line);
  market_check_triangles(file, upper_line, lower_line);

  const int64_t cut_line =
      comm_sum_counts(team, reader.may_be_cut ? before.lines + reader.last_entry_line : 0);
  if (cut_line) market_warn_of_cut(file, cut_line);
}

static void load_market(CountedFile *counted) {
  MarketReader reader = market_open(&counted->file, comm_team()->rank, comm_team()->size, true);
  route_entries(&reader, store_entries, counted);
  market_close(&reader, (MarketPlace){.lines = counted->before});
  comm_exit_on_error();
  if (counted->rows->entries != counted->rows->room) input_refuse_change(&counted->file);
}

static void count_petsc(CountedFile *counted) {
  Share *tally = &counted->tally;
  petsc_count_entries(&counted->file, tally->first, tally->end, NULL, &tally->entries);
  comm_exit_on_error();
  counted->before = sum_of_earlier_ranks(tally->entries);
  if (petsc_check_total(&counted->file, comm_sum_counts(comm_team(), tally->entries)))
    share_tally_petsc(&counted->file, counted->before, tally);
}

CountedFile matrix_file_count(const char *path, const Partition *partition) {
  const Share own = share_empty(partition, comm_team()->rank);
  CountedFile counted = {open_together(path), partition, .tally = own};
  if (counted.file.header.rows != partition->rows) input_refuse_change(&counted.file);
  comm_exit_on_error();
  counted.rows = stored_rows_create(own.first, (LocalIndex)(own.end - own.first));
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
    petsc_read_rows(file, counted->before, rows);
  comm_exit_on_error();
  stored_rows_finish(rows, file);
  comm_exit_on_error();
  return rows;
}
