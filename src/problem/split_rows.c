// Two passes over a rank's rows. The first examines them, to find the ghosts and the facts of the
// diagonal block. The second, which may be repeated, reads that a chunk at a time.
#include "problem/split_rows.h"

#include "base/error.h"
#include "base/memory.h"

#include <string.h>

// ---- Examining the rows

// A thread collects this many foreign columns before it takes the lock on the ghosts.
enum { FOREIGN_BATCH = 1024 };

// What one thread has found.
typedef struct {
  int64_t nonzeros;
  int64_t longest_row;
  uint64_t asymmetry; // the hashes above the diagonal, less those below
  RowScratch scratch;
  GlobalIndex foreign[FOREIGN_BATCH];
  int foreign_count;
} Examiner;

static void hand_over_ghosts(SplitRows *split, Examiner *examiner) {
#pragma omp critical(ghosts)
  ghosts_add(&split->ghosts, examiner->foreign, examiner->foreign_count);
  examiner->foreign_count = 0;
}

// In a symmetric diagonal block, the rows that read x[i] are the columns of row i.
static void note_readers(SplitRows *split, LocalIndex i, int64_t lowest, int64_t highest) {
  Readers *readers = &split->readers[i / UNIT_ROWS];
  const bool opens_unit = i % UNIT_ROWS == 0;
  if (opens_unit || lowest < readers->first) readers->first = (LocalIndex)lowest;
  if (highest > readers->last) readers->last = (LocalIndex)highest;
}

static void note_coupled_row(SplitRows *split, LocalIndex i, int64_t foreign_entries) {
  split->coupled[i / SET_WORD_ROWS] |= row_set_bit(i);

  Coupling *of_unit = &split->coupled_before[i / UNIT_ROWS + 1]; // summed up afterwards
  of_unit->rows++;
  of_unit->entries += foreign_entries;
}

// With no early exit, the loop vectorises.
static bool owns_all_columns(const RowSource *source, Row row) {
  int64_t foreign = 0;
  for (int64_t k = 0; k < row.length; k++)
    if (!source_owns(source, row.origin + row.columns[k])) foreign++;
  return foreign == 0;
}

// A row without foreign columns ascends, so its ends tell all but its symmetry.
static void examine_ends(SplitRows *split, Examiner *examiner, LocalIndex i, Row row) {
  const int64_t origin = row.origin - split->source->first_row;
  examiner->nonzeros += row.length;
  examiner->longest_row = max64(examiner->longest_row, row.length);
  note_readers(split, i, min64(i, origin + row.columns[0]),
               max64(i, origin + row.columns[row.length - 1]));
}

static void examine_row(SplitRows *split, Examiner *examiner, LocalIndex i) {
  const RowSource source = *split->source;
  const Row row = source.row(split->source, i, &examiner->scratch);
  if (source.known_symmetric && row.length > 0 && owns_all_columns(&source, row)) {
    examine_ends(split, examiner, i, row);
    return;
  }

  int64_t foreign = 0;
  int64_t lowest = i;
  int64_t highest = i;
  uint64_t asymmetry = 0;

  for (int64_t k = 0; k < row.length; k++) {
    // An earlier rank's column is negative, and so compares as a huge unsigned number.
    const int64_t column = row.columns[k] + (row.origin - source.first_row);
    if ((uint64_t)column < (uint64_t)i) {
      asymmetry -= hash_entry(column, i, row.values[k]);
      lowest = min64(lowest, column);
    } else if ((uint64_t)column >= (uint64_t)source.rows) {
      foreign++;
      examiner->foreign[examiner->foreign_count++] = row.origin + row.columns[k];
      if (examiner->foreign_count == FOREIGN_BATCH) hand_over_ghosts(split, examiner);
    } else if (column > i) {
      asymmetry += hash_entry(i, column, row.values[k]);
      highest = column;
    }
  }

  examiner->asymmetry += asymmetry;
  examiner->nonzeros += row.length - foreign;
  examiner->longest_row = max64(examiner->longest_row, row.length - foreign);
  note_readers(split, i, lowest, highest);
  if (foreign > 0) note_coupled_row(split, i, foreign);
}

// Threads take whole units, so that no two write the same word.
static void examine_rows(SplitRows *split) {
  DiagonalFacts *facts = &split->diagonal;
  uint64_t asymmetry = 0;

#pragma omp parallel reduction(+ : asymmetry)
  {
    Examiner examiner = {.asymmetry = 0};
#pragma omp for schedule(static) nowait
    for (LocalIndex first = 0; first < facts->rows; first += UNIT_ROWS)
      for (LocalIndex i = first; i < min64(first + UNIT_ROWS, facts->rows); i++)
        examine_row(split, &examiner, i);

    hand_over_ghosts(split, &examiner);
    asymmetry += examiner.asymmetry;
#pragma omp critical(facts)
    {
      facts->nonzeros += examiner.nonzeros;
      facts->longest_row = max64(facts->longest_row, examiner.longest_row);
    }
  }
  facts->symmetric = split->source->known_symmetric || asymmetry == 0;
}

// Without symmetry, all that is known of a column's readers is the bandwidth.
static void widen_to_bandwidth(Readers *readers, LocalIndex rows) {
  int64_t bandwidth = 0;
  for (int64_t first = 0; first < rows; first += UNIT_ROWS) {
    const Readers own = readers[first / UNIT_ROWS];
    bandwidth = max64(bandwidth, first + UNIT_ROWS - own.first);
    bandwidth = max64(bandwidth, own.last - first);
  }

  for (int64_t first = 0; first < rows; first += UNIT_ROWS)
    readers[first / UNIT_ROWS] =
        (Readers){.first = (LocalIndex)max64(first - bandwidth, 0),
                  .last = (LocalIndex)min64(first + UNIT_ROWS + bandwidth, rows - 1)};
}

bool split_rows_examine(SplitRows *split, const RowSource *source) {
  const int64_t units = ceil_div(source->rows, UNIT_ROWS);
  *split = (SplitRows){
      .source = source,
      .diagonal = {.rows = source->rows, .block_size = (int)max64(source->block_size, 1)},
      .coupled_before = ALLOCATE(Coupling, units + 1),
      .coupled = ALLOCATE(RowSet, row_set_words(source->rows)),
      .readers = ALLOCATE(Readers, units)};

  examine_rows(split);
  if (!split->diagonal.symmetric) widen_to_bandwidth(split->readers, source->rows);

  if (split->ghosts.count > LOCAL_INDEX_LIMIT)
    return error_raise(STATUS_REFUSED, "a rank needs more than the limit of %d ghost values",
                       LOCAL_INDEX_LIMIT);
  ghosts_sort(&split->ghosts);

  Coupling *before = split->coupled_before;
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

// ---- Reading a chunk

static void add_off_diagonal_row(const SplitRows *split, LocalIndex i, Row row, Coupling *at) {
  const Csr *csr = &split->off_diagonal;

  for (int64_t k = 0; k < row.length; k++) {
    const GlobalIndex column = row.origin + row.columns[k];
    if (source_owns(split->source, column)) continue;
    csr->column[at->entries] = ghosts_find(&split->ghosts, column);
    csr->value[at->entries] = row.values[k];
    at->entries++;
  }

  csr->row[at->rows] = i;
  at->rows++;
  csr->start[at->rows] = at->entries;
}

static void make_room(Chunk *chunk, int64_t more_entries) {
  Csr *csr = &chunk->rows;
  const size_t used = (size_t)csr->start[csr->stored_rows];
  const size_t needed = used + (size_t)more_entries;
  if (needed < chunk->room) return;

  const size_t room = 2 * needed + 1; // never 0, so that the arrays exist
  csr->column = memory_grow(csr->column, sizeof *csr->column * used, sizeof *csr->column * room);
  csr->value = memory_grow(csr->value, sizeof *csr->value * used, sizeof *csr->value * room);
  chunk->room = room;
}

// Appends a row's entries in the diagonal block, from column `lowest` on. Returns how many it has
// there, appended or not.
static int64_t append_any_row(const RowSource *source, Row row, LocalIndex lowest, Csr *csr) {
  int64_t end = csr->start[csr->stored_rows];
  int64_t owned = 0;

  for (int64_t k = 0; k < row.length; k++) {
    const GlobalIndex column = row.origin + row.columns[k];
    if (!source_owns(source, column)) continue;
    owned++;

    if (column < source->first_row + lowest) continue;
    csr->column[end] = (LocalIndex)(column - source->first_row);
    csr->value[end] = row.values[k];
    end++;
  }

  csr->stored_rows++;
  csr->start[csr->stored_rows] = end;
  return owned;
}

// A quicker way for a row that has no foreign column, and so ascends.
static void append_owned_row(const RowSource *source, Row row, LocalIndex lowest, bool pattern_only,
                             Csr *csr) {
  const int64_t end = csr->start[csr->stored_rows];
  const int64_t origin = row.origin - source->first_row;

  // Most rows keep as many entries as the one before, so the search for the first starts there.
  int64_t first = 0;
  if (csr->stored_rows > 0)
    first = max64(row.length - csr_row_length(csr, csr->stored_rows - 1), 0);
  while (first > 0 && origin + row.columns[first - 1] >= lowest) first--;
  while (first < row.length && origin + row.columns[first] < lowest) first++;

  const int64_t kept = row.length - first;
  LocalIndex *restrict column = csr->column + end;
  for (int64_t k = 0; k < kept; k++) column[k] = (LocalIndex)(origin + row.columns[first + k]);
  if (!pattern_only)
    memcpy(csr->value + end, row.values + first, sizeof *row.values * (size_t)kept);

  csr->stored_rows++;
  csr->start[csr->stored_rows] = end + kept;
}

static bool may_be_coupled(const SplitRows *split, LocalIndex i) {
  if (!split->coupled) return true; // the rows have not been examined
  return split->coupled[i / SET_WORD_ROWS] & row_set_bit(i);
}

void split_rows_read_chunk(const SplitRows *split, Reading reading, LocalIndex index,
                           Chunk *chunk) {
  const RowSource *source = split->source;
  const LocalIndex first = index * reading.rows;
  const LocalIndex end = (LocalIndex)min64(first + reading.rows, source->rows);

  if (!chunk->rows.start) chunk->rows.start = ALLOCATE(int64_t, reading.rows + 1);
  chunk->rows.stored_rows = 0;
  chunk->facts = &split->diagonal;
  chunk->source = source;
  chunk->first_row = first;
  chunk->nonzeros = 0;

  Coupling at = {0};
  if (reading.fills_off_diagonal) at = split->coupled_before[first / UNIT_ROWS];

  RowScratch scratch = {.next_row = 0};
  for (LocalIndex i = first; i < end; i++) {
    const Row row = source->row(source, i, &scratch);
    const LocalIndex lowest = reading.upper_only ? i : 0;
    make_room(chunk, row.length);

    int64_t owned = row.length;
    if (may_be_coupled(split, i))
      owned = append_any_row(source, row, lowest, &chunk->rows);
    else
      append_owned_row(source, row, lowest, reading.pattern_only, &chunk->rows);

    chunk->nonzeros += owned;
    if (owned < row.length && reading.fills_off_diagonal) add_off_diagonal_row(split, i, row, &at);
  }
}
