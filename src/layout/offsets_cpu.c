// Lays out a chunk of rows as runs; see offsets_cpu.h. For each slice of rows in turn:
//
//   1. find its diagonals, and which of them are worth storing, in which groups;
//   2. cut the slice short if its pattern changes part of the way down;
//   3. join it to the open run if that has the same groups, or else write that run and open
//   another.
#include "layout/offsets_cpu.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_ROWS = 8 * UNIT_ROWS };

// What an entry that is left over costs, in values read. A half-stored one is kept in both
// triangles.
enum { LEFT_OVER_COST = 3, MIRRORED_LEFT_OVER_COST = 2 * LEFT_OVER_COST };

enum { WIDEST_GROUP = 2 * GROUP_REACH + 1 };

// ---- Step 1: the groups

// Some of a slice's rows, which might be stored together.
typedef struct {
  const SliceDiagonals *slice;
  uint32_t rows; // a bit for each
  int lanes;     // that a stored diagonal takes
  bool half_stored;
} Candidate;

// How they would be stored.
typedef struct {
  Run run;
  int first_diagonal[GROUP_SHAPES][MOST_DIAGONALS]; // of each group, among the slice's
  int cost;                                         // in values read
  int covered;                                      // the entries that are not left over
} Arrangement;

static int entries_on(const Candidate *candidate, int at) {
  return count_lanes(candidate->slice->lanes[at] & candidate->rows);
}

static int cost_of_leaving(const Candidate *candidate, int at) {
  const int each = candidate->half_stored ? MIRRORED_LEFT_OVER_COST : LEFT_OVER_COST;
  return entries_on(candidate, at) * each;
}

// The main diagonal has an array of its own.
static bool belongs_in_group(const Candidate *candidate, int at) {
  return candidate->slice->offset[at] != 0 && cost_of_leaving(candidate, at) >= candidate->lanes;
}

// How many diagonals from this one on are neighbours and could form a group.
static int neighbours_from(const Candidate *candidate, int at) {
  const SliceDiagonals *slice = candidate->slice;
  int count = 0;
  while (count < WIDEST_GROUP && at + count < slice->count) {
    const bool adjacent = slice->offset[at + count] == slice->offset[at] + count;
    if (!adjacent || !belongs_in_group(candidate, at + count)) break;
    count++;
  }
  return count;
}

// Whether only every other row has the outer two of these five diagonals. The first such group sets
// the run's parity, and the others must share it.
static bool try_alternating(const Candidate *candidate, int at, Run *run) {
  const uint32_t *lanes = candidate->slice->lanes;
  const uint32_t outer_rows = (lanes[at] | lanes[at + WIDEST_GROUP - 1]) & candidate->rows;

  int parity = run->wide_parity;
  if (run->groups[GROUP_ALTERNATING] == 0) parity = (outer_rows & EVEN_LANES) ? 0 : 1;

  const uint32_t allowed_rows = EVEN_LANES << parity;
  if (outer_rows & ~allowed_rows) return false;
  run->wide_parity = (uint16_t)parity;
  return true;
}

static GroupShape choose_shape(const Candidate *candidate, int at, int neighbours, Run *run) {
  if (candidate->half_stored && candidate->slice->offset[at] == 1)
    return neighbours >= 2 ? GROUP_NEXT_TWO : GROUP_NEXT;
  if (neighbours == WIDEST_GROUP && try_alternating(candidate, at, run)) return GROUP_ALTERNATING;
  return neighbours >= 3 ? GROUP_TRIPLE : GROUP_SINGLE;
}

static void arrange(const Candidate *candidate, Arrangement *arrangement) {
  Run *run = &arrangement->run;
  *run = (Run){0};
  arrangement->cost = 0;
  arrangement->covered = 0;

  int at = 0;
  while (at < candidate->slice->count) {
    const int neighbours = neighbours_from(candidate, at);
    if (neighbours > 0) {
      const GroupShape shape = choose_shape(candidate, at, neighbours, run);
      arrangement->first_diagonal[shape][run->groups[shape]] = at;
      run->groups[shape]++;
      arrangement->cost += group_stored(shape) * candidate->lanes;
      for (int j = group_lowest(shape); j <= group_highest(shape); j++) {
        arrangement->covered += entries_on(candidate, at);
        at++;
      }
    } else if (candidate->slice->offset[at] == 0) {
      arrangement->cost += entries_on(candidate, at);
      arrangement->covered += entries_on(candidate, at);
      at++;
    } else {
      arrangement->cost += cost_of_leaving(candidate, at);
      at++;
    }
  }
}

// ---- Step 2: the cut

static Candidate rows_before(const SliceDiagonals *slice, int cut, bool half_stored) {
  return (Candidate){.slice = slice,
                     .rows = lanes_below(cut),
                     .lanes = padded_lanes(cut),
                     .half_stored = half_stored};
}

// These open a slice that will fill up, so they are charged no padding.
static Candidate rows_after(const SliceDiagonals *slice, int cut, bool half_stored) {
  return (Candidate){.slice = slice,
                     .rows = lanes_below(slice->rows) & ~lanes_below(cut),
                     .lanes = slice->rows - cut,
                     .half_stored = half_stored};
}

static int cost_of(Candidate candidate) {
  Arrangement arrangement;
  arrange(&candidate, &arrangement);
  return arrangement.cost;
}

// So few entries on a diagonal are strays, and no sign that the slice's pattern changes.
enum { MOST_STRAY_ENTRIES = 2 };

// A bit for each row at which a diagonal begins or has ended.
static uint64_t diagonal_edges(const SliceDiagonals *slice) {
  uint64_t edges = 0;
  for (int at = 0; at < slice->count; at++) {
    const uint32_t lanes = slice->lanes[at];
    if (count_lanes(lanes) <= MOST_STRAY_ENTRIES) continue;

    const int first = __builtin_ctz(lanes);
    const int end = SLICE_ROWS - __builtin_clz(lanes);
    edges |= (UINT64_C(1) << first) | (UINT64_C(1) << end);
  }
  return edges;
}

// How many of the slice's rows to keep. A cut must gain about a row's values to be worth a new run,
// which no longer lines up with the vectors.
static int best_cut(const SliceDiagonals *slice, int64_t entries, bool half_stored) {
  // An unstructured mesh has a few entries on each of very many diagonals, and no cut helps it.
  enum { LEAST_MEAN_ENTRIES = 4 };
  if (slice->rows == SLICE_ROWS && entries < (int64_t)LEAST_MEAN_ENTRIES * slice->count)
    return slice->rows;

  const int uncut_cost = cost_of(rows_before(slice, slice->rows, half_stored));
  int least = uncut_cost * (SLICE_ROWS - 1) / SLICE_ROWS;
  int best = slice->rows;
  if (least <= entries) return best; // no cut costs less than a value per entry

  const uint64_t edges = diagonal_edges(slice);
  for (int cut = 1; cut < slice->rows; cut++) {
    if (!(edges & (UINT64_C(1) << cut))) continue;

    const int cost = cost_of(rows_before(slice, cut, half_stored)) +
                     cost_of(rows_after(slice, cut, half_stored));
    if (cost < least) {
      least = cost;
      best = cut;
    }
  }
  return best;
}

// ---- Step 3: the runs

// The run that the next slice may join.
typedef struct {
  Run run;
  LocalIndex first;                  // among the chunk's rows
  LocalIndex offset[MOST_DIAGONALS]; // of its groups, by shape
  int64_t covered;                   // the entries on its diagonals
} OpenRun;

// Where a run keeps a diagonal.
typedef struct {
  LocalIndex offset; // column - row; the first member, by which places are sorted
  int skew;          // row r's entry is in lane r + skew,
  int swap;          // or if this is 1, in the other lane of that pair
  int stream;
  int within_step;    // where its values begin, among those of one step of that stream
  size_t step_values; // how many those are
  double *value;      // its first, in a filling
} Place;

// The groups' diagonals, the main one, and an end mark.
enum { MOST_PLACES = MOST_DIAGONALS + 2 };

// Lists the groups' diagonals, and counts the values that each stream has in a step.
static int list_places(const OpenRun *open, Place *place, int step_values[GROUP_STREAMS]) {
  int count = 0;
  int turn = 0;

  for (int shape = 0; shape < GROUP_SHAPES; shape++) {
    for (int group = 0; group < open->run.groups[shape]; group++) {
      const int stream = turn % GROUP_STREAMS;
      for (int j = group_lowest(shape); j <= group_highest(shape); j++) {
        const bool shares_highest = j < group_first_stored(shape);
        const int stored_as = shares_highest ? group_highest(shape) : j;
        const int position = stored_as - group_first_stored(shape);
        place[count++] = (Place){.offset = open->offset[turn] + j,
                                 .skew = j,
                                 .swap = shares_highest,
                                 .stream = stream,
                                 .within_step = step_values[stream] + position * LANE_STEP};
      }
      step_values[stream] += group_stored(shape) * LANE_STEP;
      turn++;
    }
  }
  return count;
}

// Takes the run's values, and returns the number of places. They ascend by offset.
static int take_places(const OpenRun *open, Writer *writer, Place place[MOST_PLACES]) {
  int step_values[GROUP_STREAMS] = {0};
  int count = list_places(open, place, step_values);

  const int64_t steps = padded_lanes(open->run.rows) / LANE_STEP;
  double *stream[GROUP_STREAMS];
  for (int s = 0; s < GROUP_STREAMS; s++)
    stream[s] = writer_take_zeros(writer, CPU_OFFSETS_STREAM + s, steps * step_values[s]);

  if (writer->filling) {
    for (int i = 0; i < count; i++) {
      place[i].step_values = (size_t)step_values[place[i].stream];
      place[i].value = stream[place[i].stream] + place[i].within_step;
    }
  }

  double *main_diagonal = writer_take_zeros(writer, CPU_OFFSETS_MAIN_DIAGONAL, open->run.rows);
  place[count++] = (Place){.offset = 0, .step_values = LANE_STEP, .value = main_diagonal};

  qsort(place, (size_t)count, sizeof *place, ascending_int32);
  place[count] = (Place){.offset = END_OF_OFFSETS};
  return count;
}

static void put_entry(const Place *place, int lane, double value) {
  const unsigned at = (unsigned)(lane ^ place->swap); // flipping the low bit swaps within a pair
  const unsigned step = at / LANE_STEP;
  place->value[step * place->step_values + at % LANE_STEP] = value;
}

// Searches for the place of each entry in the run's row r. An entry is left over if the run has no
// such diagonal, or its lane would be outside the run.
static void deal_row(const OpenRun *open, const Chunk *chunk, int r, const Place *place,
                     Writer *writer) {
  const Csr *csr = &chunk->rows;
  const LocalIndex i = open->first + r;
  const LocalIndex row = chunk->first_row + i;
  const int lanes = padded_lanes(open->run.rows);

  for (int64_t k = csr->start[i]; k < csr->start[i + 1]; k++) {
    const LocalIndex offset = csr->column[k] - row;
    while (place->offset < offset) place++;

    const int lane = r + place->skew;
    if (place->offset != offset || lane < 0 || lane >= lanes)
      writer_leave(writer, row, csr->column[k], csr->value[k]);
    else if (writer->filling)
      put_entry(place, lane, csr->value[k]);
  }
}

static void deal_entries(const OpenRun *open, const Chunk *chunk, Writer *writer) {
  Place place[MOST_PLACES];
  const int places = take_places(open, writer, place);
  const int rows = open->run.rows;
  const int64_t *start = chunk->rows.start + open->first;
  const double *value = chunk->rows.value;
  const bool all_on_diagonals = open->covered == start[rows] - start[0];

  for (int r = 0; r < rows; r++) {
    // Near either end of the run, a skewed lane may fall outside it.
    const bool is_clear_of_ends = r >= GROUP_REACH && r + GROUP_REACH < rows;
    const bool all_fit = all_on_diagonals && is_clear_of_ends;
    if (all_fit && !writer->filling) continue;

    if (all_fit && start[r + 1] - start[r] == places) { // an entry on each diagonal, so no search
      for (int at = 0; at < places; at++)
        put_entry(&place[at], r + place[at].skew, value[start[r] + at]);
    } else {
      deal_row(open, chunk, r, place, writer);
    }
  }
}

// How many other threads have rows that the run's mirror images fall on. Each of them rereads it.
static int rereaders(const OpenRun *open, const Chunk *chunk, int threads) {
  enum { FARTHEST_COUNTED = 63 };
  const int64_t rows = chunk->facts->rows;
  const int64_t share_rows = max64(ceil_div(rows, threads), CHUNK_ROWS);
  const int64_t first = chunk->first_row + open->first;

  uint64_t reached = 0; // bit n: the thread n after the run's own
  for (int group = 0; group < run_groups(&open->run); group++) {
    const int64_t last = min64(first + open->offset[group] + open->run.rows, rows - 1);
    const int64_t threads_ahead = last / share_rows - first / share_rows;
    reached |= UINT64_C(1) << min64(threads_ahead, FARTHEST_COUNTED);
  }

  const uint64_t other_threads = reached >> 1;
  return __builtin_popcountll(other_threads);
}

static void write_run(const OpenRun *open, const Chunk *chunk, Writer *writer) {
  if (open->run.rows == 0) return;

  const double bytes_before = counts_array_bytes(writer->kind, &writer->at);
  deal_entries(open, chunk, writer);
  if (writer->kind->half_stored && writer->threads > 1) {
    const double bytes = counts_array_bytes(writer->kind, &writer->at) - bytes_before;
    writer->penalty += rereaders(open, chunk, writer->threads) * bytes;
  }

  const int groups = run_groups(&open->run);
  Run *run = writer_take(writer, CPU_OFFSETS_RUN, 1);
  LocalIndex *offset = writer_take(writer, CPU_OFFSETS_OFFSET, groups);
  if (!writer->filling) return;

  *run = open->run;
  memcpy(offset, open->offset, sizeof *offset * (size_t)groups);
}

static bool can_join(const OpenRun *open, const Run *run, const LocalIndex *offset, size_t bytes) {
  const bool was_cut = open->run.rows % SLICE_ROWS != 0;
  if (was_cut || open->run.wide_parity != run->wide_parity) return false;

  const bool same_shapes = memcmp(open->run.groups, run->groups, sizeof run->groups) == 0;
  return same_shapes && memcmp(open->offset, offset, bytes) == 0;
}

static void add_slice(OpenRun *open, const Chunk *chunk, const SliceDiagonals *slice,
                      const Arrangement *arrangement, Writer *writer) {
  LocalIndex offset[MOST_DIAGONALS];
  size_t groups = 0;
  for (int shape = 0; shape < GROUP_SHAPES; shape++) {
    for (int group = 0; group < arrangement->run.groups[shape]; group++) {
      const int at = arrangement->first_diagonal[shape][group];
      offset[groups++] = slice->offset[at] - group_lowest(shape);
    }
  }

  const size_t bytes = sizeof *offset * groups;
  if (!can_join(open, &arrangement->run, offset, bytes)) {
    write_run(open, chunk, writer);
    open->run = arrangement->run;
    open->first = slice->first;
    open->covered = 0;
    memcpy(open->offset, offset, bytes);
  }

  open->run.rows += slice->rows;
  open->covered += arrangement->covered;
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  const bool half_stored = writer->kind->half_stored;
  OpenRun open = {.run = {0}};
  SliceDiagonals slice;
  Arrangement arrangement;

  for (LocalIndex first = 0; first < chunk->rows.stored_rows; first += slice.rows) {
    slice_diagonals_find(&slice, chunk, first);
    slice.rows = best_cut(&slice, slice_entries(&slice, chunk), half_stored);

    const Candidate kept = rows_before(&slice, slice.rows, half_stored);
    arrange(&kept, &arrangement);
    add_slice(&open, chunk, &slice, &arrangement, writer);
  }
  write_run(&open, chunk, writer);

  if (chunk_is_last(chunk)) writer_take_zeros(writer, CPU_OFFSETS_MAIN_DIAGONAL, LANE_STEP);
}

#define ELEMENT_BYTES                                                                              \
  {                                                                                                \
    [CPU_OFFSETS_MAIN_DIAGONAL] = sizeof(double), [CPU_OFFSETS_RUN] = sizeof(Run),                 \
    [CPU_OFFSETS_OFFSET] = sizeof(LocalIndex), [CPU_OFFSETS_STREAM] = sizeof(double),              \
    [CPU_OFFSETS_STREAM + 1] = sizeof(double), [CPU_OFFSETS_STREAM + 2] = sizeof(double),          \
    [CPU_OFFSETS_STREAM + 3] = sizeof(double)                                                      \
  }

const LayoutKind cpu_offsets_layout = {
    .format = FORMAT_OFFSETS,
    .lay_out = lay_out,
    .element_bytes = ELEMENT_BYTES,
    .chunk_rows = CHUNK_ROWS,
    .least_bytes = 8,
    .starts_with_diagonal = true,
    .with_chains = true,
};

const LayoutKind cpu_symmetric_layout = {
    .format = FORMAT_SYMMETRIC,
    .lay_out = lay_out,
    .element_bytes = ELEMENT_BYTES,
    .chunk_rows = CHUNK_ROWS,
    .half_stored = true,
    .least_bytes = 4,
    .starts_with_diagonal = true,
    .with_chains = true,
};
