#include "layout/offsets_cpu.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_ROWS = 8 * UNIT_ROWS };

// How some of a slice's rows would be stored.
typedef struct {
  Run run;
  int first_diagonal[GROUP_SHAPES][MOST_DIAGONALS]; // of each group, in the census
  int cost;                                         // in values read
  int covered;                                      // the entries that are not left over
} Arrangement;

typedef struct {
  const SliceDiagonals *census;
  uint32_t rows; // a bit for each
  int lanes;     // that a stored diagonal takes
  bool half_stored;
} Part;

// Of an entry that is left over.
static int rest_cost(const Part *part) { return part->half_stored ? 6 : 3; }

static int entries_on(const Part *part, int at) {
  return __builtin_popcount(part->census->lanes[at] & part->rows);
}

static bool is_worth_storing(const Part *part, int at) {
  return part->census->offset[at] != 0 && entries_on(part, at) * rest_cost(part) >= part->lanes;
}

// How many diagonals from this one on, up to five, are neighbours and worth storing.
static int neighbours_from(const Part *part, int at) {
  const SliceDiagonals *census = part->census;
  int count = 0;
  while (count < 5 && at + count < census->count &&
         census->offset[at + count] == census->offset[at] + count &&
         is_worth_storing(part, at + count))
    count++;
  return count;
}

// The first alternating group sets the run's parity, and the others must share it.
static bool alternates(const Part *part, int at, Run *run) {
  const uint32_t outer = (part->census->lanes[at] | part->census->lanes[at + 4]) & part->rows;
  const int parity = run->groups[GROUP_ALTERNATING] ? run->wide_parity : !(outer & EVEN_LANES);
  if (outer & ~(EVEN_LANES << parity)) return false;
  run->wide_parity = (uint16_t)parity;
  return true;
}

static GroupShape shape_from(const Part *part, int at, int neighbours, Run *run) {
  if (part->half_stored && part->census->offset[at] == 1)
    return neighbours >= 2 ? GROUP_NEXT_TWO : GROUP_NEXT;
  if (neighbours == 5 && alternates(part, at, run)) return GROUP_ALTERNATING;
  return neighbours >= 3 ? GROUP_TRIPLE : GROUP_SINGLE;
}

static void arrange(const Part *part, Arrangement *arrangement) {
  Run *run = &arrangement->run;
  *run = (Run){0};
  arrangement->cost = arrangement->covered = 0;
  for (int at = 0; at < part->census->count;) {
    const int neighbours = neighbours_from(part, at);
    if (neighbours == 0) {
      arrangement->cost += entries_on(part, at) * (part->census->offset[at] ? rest_cost(part) : 1);
      if (part->census->offset[at] == 0) arrangement->covered += entries_on(part, at);
      at++;
      continue;
    }
    const GroupShape shape = shape_from(part, at, neighbours, run);
    arrangement->first_diagonal[shape][run->groups[shape]++] = at;
    arrangement->cost += group_stored(shape) * part->lanes;
    for (int j = group_lowest(shape); j <= group_highest(shape); j++)
      arrangement->covered += entries_on(part, at++);
  }
}

static Part first_rows(const SliceDiagonals *census, int rows, bool half_stored) {
  return (Part){census, lanes_below(rows), padded_lanes(rows), half_stored};
}

// The rows after a cut open a slice that will fill up, so they are charged no padding.
static int cost_with_cut(const SliceDiagonals *census, int cut, bool half_stored) {
  Arrangement before, after;
  Part part = first_rows(census, cut, half_stored);
  arrange(&part, &before);
  if (cut == census->rows) return before.cost;
  part.rows = lanes_below(census->rows) & ~lanes_below(cut);
  part.lanes = census->rows - cut;
  arrange(&part, &after);
  return before.cost + after.cost;
}

// Tries the rows at which a diagonal begins or ends. A cut must gain something worth a new run,
// which no longer lines up with the vectors.
static int best_cut(const SliceDiagonals *census, int64_t entries, bool half_stored) {
  int best = census->rows, least = cost_with_cut(census, best, half_stored) * 31 / 32;
  if (least <= entries) return best;
  uint64_t edges = 0;
  for (int at = 0; at < census->count; at++)
    if (__builtin_popcount(census->lanes[at]) > 2)
      edges |= UINT64_C(1) << __builtin_ctz(census->lanes[at]) |
               UINT64_C(1) << (SLICE_ROWS - __builtin_clz(census->lanes[at]));
  for (int cut = 1; cut < census->rows; cut++) {
    const int cost = edges >> cut & 1 ? cost_with_cut(census, cut, half_stored) : least;
    if (cost >= least) continue;
    least = cost;
    best = cut;
  }
  return best;
}

// The run that the next slice may join.
typedef struct {
  Run run;
  LocalIndex first; // among the chunk's rows
  LocalIndex offset[MOST_DIAGONALS];
  int64_t covered; // the entries on its diagonals
} OpenRun;

// Where a run keeps a diagonal.
typedef struct {
  LocalIndex offset;
  int skew, swap; // row r's entry is in lane (r + skew) ^ swap
  int stream, at; // its place within that stream's part of a step
  size_t step;    // the length of that part
  double *value;
} Place;

static double *take_zeros(Writer *writer, int array, int count) {
  double *taken = writer_take(writer, array, count);
  return taken ? memset(taken, 0, sizeof *taken * (size_t)count) : NULL;
}

// Takes the run's values. Returns the number of places, which are followed by one that ends every
// search.
static int take_places(const OpenRun *open, Writer *writer, Place place[MOST_DIAGONALS + 2]) {
  int count = 0, turn = 0, step[GROUP_STREAMS] = {0};
  for (int shape = 0; shape < GROUP_SHAPES; shape++)
    for (int group = 0; group < open->run.groups[shape]; group++, turn++) {
      const int stream = turn % GROUP_STREAMS, stored = group_stored(shape);
      for (int j = group_lowest(shape); j <= group_highest(shape); j++) {
        const int k = j - group_lowest(shape) - (shape == GROUP_ALTERNATING), swap = k < 0;
        place[count++] = (Place){open->offset[turn] + j, j, swap, stream,
                                 .at = step[stream] + (swap ? stored - 1 : k) * LANE_STEP};
      }
      step[stream] += stored * LANE_STEP;
    }
  const int steps = padded_lanes(open->run.rows) / LANE_STEP;
  double *value[GROUP_STREAMS];
  for (int s = 0; s < GROUP_STREAMS; s++)
    value[s] = take_zeros(writer, CPU_OFFSETS_STREAM + s, steps * step[s]);
  for (Place *p = place; p < place + count && writer->filling; p++) {
    p->step = (size_t)step[p->stream];
    p->value = value[p->stream] + p->at;
  }
  place[count++] = (Place){.step = LANE_STEP,
                           .value = take_zeros(writer, CPU_OFFSETS_MAIN_DIAGONAL, open->run.rows)};
  qsort(place, (size_t)count, sizeof *place, ascending_int32);
  place[count] = (Place){.offset = INT32_MAX};
  return count;
}

static void put_entry(const Place *place, int lane, double value) {
  const unsigned at = (unsigned)(lane ^ place->swap);
  place->value[at / LANE_STEP * place->step + at % LANE_STEP] = value;
}

// An entry is left over if the run has no such diagonal, or its lane would be outside the run.
static void deal_entries(const OpenRun *open, const Chunk *chunk, Writer *writer) {
  Place place[MOST_DIAGONALS + 2];
  const int places = take_places(open, writer, place), rows = open->run.rows;
  const int64_t *start = chunk->rows.start + open->first;
  const double *value = chunk->rows.value;
  const bool complete = open->covered == start[rows] - start[0];
  for (int r = 0; r < rows; r++) {
    const bool all_fit = complete && r >= GROUP_REACH && r + GROUP_REACH < rows;
    if (all_fit && !writer->filling) continue;
    if (all_fit && start[r + 1] - start[r] == places) {
      for (int at = 0; at < places; at++)
        put_entry(&place[at], r + place[at].skew, value[start[r] + at]);
      continue;
    }
    const LocalIndex row = chunk->first_row + open->first + r;
    const Place *at = place;
    for (int64_t k = start[r]; k < start[r + 1]; k++) {
      const LocalIndex column = chunk->rows.column[k];
      while (at->offset < column - row) at++;
      const int lane = r + at->skew;
      if (at->offset != column - row || lane < 0 || lane >= padded_lanes(rows))
        writer_leave(writer, row, column, value[k]);
      else if (writer->filling)
        put_entry(at, lane, value[k]);
    }
  }
}

// How many other threads have rows that the run's mirror images fall on. Each of them rereads it.
static int rereaders(const OpenRun *open, const Chunk *chunk, int threads) {
  const int64_t part_rows = max64(ceil_div(chunk->facts->rows, threads), CHUNK_ROWS);
  const int64_t first = chunk->first_row + open->first;
  uint64_t parts_ahead = 0;
  for (int group = 0; group < run_groups(&open->run); group++) {
    const int64_t last =
        min64(first + open->offset[group] + open->run.rows, chunk->facts->rows - 1);
    parts_ahead |= UINT64_C(1) << min64(last / part_rows - first / part_rows, 63);
  }
  return __builtin_popcountll(parts_ahead >> 1);
}

static void close_run(const OpenRun *open, const Chunk *chunk, Writer *writer) {
  if (open->run.rows == 0) return;
  const double before = counts_array_bytes(writer->kind, &writer->at);
  deal_entries(open, chunk, writer);
  if (writer->kind->half_stored && writer->threads > 1)
    writer->penalty += rereaders(open, chunk, writer->threads) *
                       (counts_array_bytes(writer->kind, &writer->at) - before);
  const size_t groups = (size_t)run_groups(&open->run);
  Run *run = writer_take(writer, CPU_OFFSETS_RUN, 1);
  LocalIndex *offset = writer_take(writer, CPU_OFFSETS_OFFSET, (int64_t)groups);
  if (!writer->filling) return;
  *run = open->run;
  memcpy(offset, open->offset, sizeof *offset * groups);
}

static void join_run(OpenRun *open, const Chunk *chunk, const SliceDiagonals *census,
                     const Arrangement *slice, Writer *writer) {
  LocalIndex offset[MOST_DIAGONALS], *next = offset;
  for (int shape = 0; shape < GROUP_SHAPES; shape++)
    for (int group = 0; group < slice->run.groups[shape]; group++)
      *next++ = census->offset[slice->first_diagonal[shape][group]] - group_lowest(shape);
  const size_t bytes = sizeof *offset * (size_t)(next - offset);
  if (open->run.rows % SLICE_ROWS || open->run.wide_parity != slice->run.wide_parity ||
      memcmp(open->run.groups, slice->run.groups, sizeof slice->run.groups) != 0 ||
      memcmp(open->offset, offset, bytes) != 0) {
    close_run(open, chunk, writer);
    open->run = slice->run;
    open->first = census->first;
    open->covered = 0;
    memcpy(open->offset, offset, bytes);
  }
  open->run.rows += census->rows;
  open->covered += slice->covered;
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  const bool half_stored = writer->kind->half_stored;
  OpenRun open = {.run = {0}};
  SliceDiagonals census;
  Arrangement slice;
  for (LocalIndex first = 0; first < chunk->rows.stored_rows; first += census.rows) {
    slice_diagonals_find(&census, chunk, first);
    census.rows = best_cut(&census, slice_entries(&census, chunk), half_stored);
    const Part part = first_rows(&census, census.rows, half_stored);
    arrange(&part, &slice);
    join_run(&open, chunk, &census, &slice, writer);
  }
  close_run(&open, chunk, writer);
  if (chunk_is_last(chunk)) take_zeros(writer, CPU_OFFSETS_MAIN_DIAGONAL, LANE_STEP);
}

#define GROUPS lay_out, {8, sizeof(Run), 4, 8, 8, 8, 8}, CHUNK_ROWS, .starts_with_diagonal = true
const LayoutKind cpu_offsets_layout = {FORMAT_OFFSETS, GROUPS, .least_bytes = 8};
const LayoutKind cpu_symmetric_layout = {FORMAT_SYMMETRIC, GROUPS, .half_stored = true,
                                         .least_bytes = 4};
