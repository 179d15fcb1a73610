#include "problem/split_rows.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

// One thread's part of the pass.
typedef struct {
  int64_t nonzeros, longest_row;
  uint64_t balance;
  RowScratch scratch;
  GlobalIndex foreign[1024];
  int foreign_count;
} Examiner;

static void hand_over_ghosts(SplitRows *split, Examiner *examiner) {
#pragma omp critical(ghosts)
  ghosts_add(&split->ghosts, examiner->foreign, examiner->foreign_count);
  examiner->foreign_count = 0;
}

static void examine_row(SplitRows *split, Examiner *examiner, LocalIndex i) {
  const RowSource source = *split->source;
  const Row row = source.row(split->source, i, &examiner->scratch);
  int64_t foreign = 0, lowest = i, highest = i;
  uint64_t balance = 0;
  for (int64_t k = 0; k < row.length; k++) {
    const int64_t column = row.columns[k] + (row.origin - source.first_row);
    if ((uint64_t)column < (uint64_t)i) {
      balance -= hash_entry(column, i, row.values[k]);
      lowest = min64(lowest, column);
    } else if ((uint64_t)column >= (uint64_t)source.rows) {
      foreign++;
      examiner->foreign[examiner->foreign_count++] = row.origin + row.columns[k];
      if (examiner->foreign_count == COUNT_OF(examiner->foreign)) hand_over_ghosts(split, examiner);
    } else if (column > i) {
      balance += hash_entry(i, column, row.values[k]);
      highest = column;
    }
  }
  examiner->balance += balance;
  // In a symmetric block, the rows that read x[i] are the columns of row i.
  Readers *readers = &split->readers[i / UNIT_ROWS];
  *readers = (Readers){(LocalIndex)(i % UNIT_ROWS ? min64(readers->first, lowest) : lowest),
                       (LocalIndex)max64(readers->last, highest)};
  examiner->nonzeros += row.length - foreign;
  examiner->longest_row = max64(examiner->longest_row, row.length - foreign);
  if (foreign == 0) return;
  split->coupled[i / SET_WORD_ROWS] |= row_set_bit(i);
  split->coupled_before[i / UNIT_ROWS + 1].rows++;
  split->coupled_before[i / UNIT_ROWS + 1].entries += foreign;
}

static void examine_rows(SplitRows *split) {
  DiagonalFacts *all = &split->diagonal;
  uint64_t balance = 0;
#pragma omp parallel reduction(+ : balance)
  {
    Examiner examiner = {.balance = 0};
#pragma omp for schedule(static) nowait
    for (LocalIndex first = 0; first < all->rows; first += UNIT_ROWS)
      for (LocalIndex i = first; i < min64(first + UNIT_ROWS, all->rows); i++)
        examine_row(split, &examiner, i);
    hand_over_ghosts(split, &examiner);
    balance += examiner.balance;
#pragma omp critical(facts)
    {
      all->nonzeros += examiner.nonzeros;
      all->longest_row = max64(all->longest_row, examiner.longest_row);
    }
  }
  all->symmetric = balance == 0;
}

// Of an unsymmetric block's columns, only the bandwidth is known.
static void widen_to_bandwidth(Readers *readers, LocalIndex rows) {
  int64_t bandwidth = 0;
  for (int64_t first = 0; first < rows; first += UNIT_ROWS) {
    const Readers own = readers[first / UNIT_ROWS];
    bandwidth = max64(bandwidth, max64(first + UNIT_ROWS - own.first, own.last - first));
  }
  for (int64_t first = 0; first < rows; first += UNIT_ROWS)
    readers[first / UNIT_ROWS] =
        (Readers){(LocalIndex)max64(first - bandwidth, 0),
                  (LocalIndex)min64(first + UNIT_ROWS + bandwidth, rows - 1)};
}

bool split_rows_examine(SplitRows *split, const RowSource *source) {
  const int64_t units = ceil_div(source->rows, UNIT_ROWS);
  Coupling *before = ALLOCATE(Coupling, units + 1);
  *split = (SplitRows){source,
                       {.rows = source->rows, .block_size = (int)max64(source->block_size, 1)},
                       .coupled_before = before,
                       .coupled = ALLOCATE(RowSet, row_set_words(source->rows)),
                       .readers = ALLOCATE(Readers, units)};
  examine_rows(split);
  if (!split->diagonal.symmetric) widen_to_bandwidth(split->readers, source->rows);
  if (split->ghosts.count > LOCAL_INDEX_LIMIT)
    return error_raise(STATUS_REFUSED, "a rank needs more than the limit of %d ghost values",
                       LOCAL_INDEX_LIMIT);
  ghosts_sort(&split->ghosts);
  for (int64_t unit = 0; unit < units; unit++) {
    before[unit + 1].rows += before[unit].rows;
    before[unit + 1].entries += before[unit].entries;
  }
  split->off_diagonal = csr_create_listed((LocalIndex)before[units].rows, before[units].entries);
  return true;
}

void split_rows_destroy(SplitRows *split) {
  csr_destroy(&split->off_diagonal);
  ghosts_destroy(&split->ghosts);
  RELEASE(split->coupled_before, split->coupled, split->readers);
}

static void add_off_diagonal_row(const SplitRows *split, LocalIndex i, Row row, Coupling *at) {
  const Csr *block = &split->off_diagonal;
  for (int64_t k = 0; k < row.length; k++) {
    if (source_owns(split->source, row.origin + row.columns[k])) continue;
    block->column[at->entries] = ghosts_find(&split->ghosts, row.origin + row.columns[k]);
    block->value[at->entries++] = row.values[k];
  }
  block->row[at->rows++] = i;
  block->start[at->rows] = at->entries;
}

static void make_room(Chunk *chunk, int64_t more) {
  Csr *csr = &chunk->rows;
  const size_t used = (size_t)csr->start[csr->stored_rows];
  if (used + (size_t)more < chunk->room) return;
  const size_t room = chunk->room = 2 * (used + (size_t)more) + 1;
  csr->column = memory_grow(csr->column, sizeof *csr->column * used, sizeof *csr->column * room);
  csr->value = memory_grow(csr->value, sizeof *csr->value * used, sizeof *csr->value * room);
}

// Both append a row's entries from the block's column `lowest` on. This one returns how many
// entries the block has in the row.
static int64_t append_any_row(const RowSource *source, Row row, LocalIndex lowest, Csr *csr) {
  int64_t end = csr->start[csr->stored_rows], owned = 0;
  for (int64_t k = 0; k < row.length; k++) {
    const GlobalIndex column = row.origin + row.columns[k];
    owned += source_owns(source, column);
    if (!source_owns(source, column) || column < source->first_row + lowest) continue;
    csr->column[end] = (LocalIndex)(column - source->first_row);
    csr->value[end++] = row.values[k];
  }
  csr->start[++csr->stored_rows] = end;
  return owned;
}

// For a row that lies within the block, and so ascends. Most keep as many as the row before.
static int64_t append_owned_row(const RowSource *source, Row row, LocalIndex lowest, Csr *csr) {
  const int64_t end = csr->start[csr->stored_rows], origin = row.origin - source->first_row;
  int64_t first =
      csr->stored_rows ? max64(row.length - (end - csr->start[csr->stored_rows - 1]), 0) : 0;
  while (first > 0 && origin + row.columns[first - 1] >= lowest) first--;
  while (first < row.length && origin + row.columns[first] < lowest) first++;
  const int64_t kept = row.length - first;
  LocalIndex *restrict column = csr->column + end;
  for (int64_t k = 0; k < kept; k++) column[k] = (LocalIndex)(origin + row.columns[first + k]);
  memcpy(csr->value + end, row.values + first, sizeof *row.values * (size_t)kept);
  csr->start[++csr->stored_rows] = end + kept;
  return row.length;
}

void split_rows_read_chunk(const SplitRows *split, Reading reading, LocalIndex index,
                           Chunk *chunk) {
  const RowSource *source = split->source;
  const LocalIndex first = index * reading.rows;
  if (!chunk->rows.start) chunk->rows.start = ALLOCATE(int64_t, reading.rows + 1);
  chunk->facts = &split->diagonal;
  chunk->first_row = first;
  chunk->nonzeros = chunk->rows.stored_rows = 0;
  Coupling at = {0};
  if (reading.fills_off_diagonal) at = split->coupled_before[first / UNIT_ROWS];
  RowScratch scratch = {.next_row = 0};
  for (LocalIndex i = first; i < min64(first + reading.rows, source->rows); i++) {
    const Row row = source->row(source, i, &scratch);
    const bool inside = split->coupled && !(split->coupled[i / SET_WORD_ROWS] & row_set_bit(i));
    make_room(chunk, row.length);
    const int64_t owned = (inside ? append_owned_row : append_any_row)(
        source, row, reading.upper_only ? i : 0, &chunk->rows);
    chunk->nonzeros += owned;
    if (owned < row.length && reading.fills_off_diagonal) add_off_diagonal_row(split, i, row, &at);
  }
}
