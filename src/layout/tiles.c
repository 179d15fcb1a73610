// Lays out a chunk of rows, which is one band, as tiles; see tiles.h.
#include "layout/tiles.h"

#include "base/memory.h"

enum { CACHE_LINE_BYTES = 64, CACHE_LINE_COLUMNS = CACHE_LINE_BYTES / sizeof(double) };

// Without tiles, the cache is taken to serve this many rows at a time.
enum { UNTILED_ROWS_TOGETHER = BAND_ROWS / 8 };
// Tiles add into y entry by entry, which takes about as long as fetching this much more of x.
static const double UPDATE_BYTES = 16;
// x comes from a nearer level than the matrix, so its bytes weigh less.
static const double X_BYTE_WEIGHT = 0.25;

// A band is sorted into bins of at least 2^6 columns. The order within a bin matters little.
enum { LEAST_BIN_BITS = 6 };

// The bytes of x that the band fetches if the cache serves `rows_together` rows at a time.
static double x_traffic_bytes(const Chunk *chunk, LocalIndex rows_together) {
  const Csr *csr = &chunk->rows;

  // `seen` has a bit for each cache line of x.
  const LocalIndex lines_of_x = chunk->facts->rows / CACHE_LINE_COLUMNS;
  uint8_t *seen = ALLOCATE(uint8_t, lines_of_x / 8 + 1);
  int64_t lines = 0;

  for (LocalIndex first = 0; first < csr->stored_rows; first += rows_together) {
    const int64_t end = csr->start[min64(first + rows_together, csr->stored_rows)];
    for (int64_t k = csr->start[first]; k < end; k++) {
      const LocalIndex line = csr->column[k] / CACHE_LINE_COLUMNS;
      const unsigned bit = 1U << (line % 8);
      const bool is_new = !(seen[line / 8] & bit);
      lines += is_new; // a branch here could not be predicted
      seen[line / 8] |= bit;
    }

    // The next rows start with an empty cache. Only the bytes that were touched need clearing.
    for (int64_t k = csr->start[first]; k < end; k++)
      seen[csr->column[k] / CACHE_LINE_COLUMNS / 8] = 0;
  }

  memory_release(seen);
  return (double)lines * CACHE_LINE_BYTES;
}

// Negative where tiles save more than they cost.
static double penalty(const Chunk *chunk) {
  const double x_saved =
      x_traffic_bytes(chunk, UNTILED_ROWS_TOGETHER) - x_traffic_bytes(chunk, BAND_ROWS);
  return (UPDATE_BYTES * (double)chunk->nonzeros - x_saved) * X_BYTE_WEIGHT;
}

static void lay_out(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int64_t tiles = ceil_div(chunk->facts->rows, TILE_COLUMNS);
  const int64_t entries = csr_nonzeros(csr);
  const int64_t entries_before = writer->at.array[TILES_VALUE];

  int64_t *start = writer_take(writer, TILES_START, tiles + 1);
  TilePlace *place = writer_take(writer, TILES_PLACE, entries);
  double *value = writer_take(writer, TILES_VALUE, entries);
  if (!writer->filling) {
    writer->penalty += penalty(chunk);
    return;
  }

  // Wider matrices get wider bins, which bounds their number.
  int bin_bits = LEAST_BIN_BITS;
  while ((chunk->facts->rows >> bin_bits) >= TILE_COLUMNS) bin_bits++;
  const int64_t bins_per_tile = TILE_COLUMNS >> bin_bits;
  const int64_t bins = bins_per_tile * tiles;

  // A counting sort: first where each bin starts, and then each entry into its bin.
  int64_t *next = ALLOCATE(int64_t, bins + 1);
  for (int64_t k = 0; k < entries; k++) next[(csr->column[k] >> bin_bits) + 1]++;
  for (int64_t bin = 0; bin < bins; bin++) next[bin + 1] += next[bin];
  for (int64_t tile = 0; tile <= tiles; tile++)
    start[tile] = entries_before + next[tile * bins_per_tile];

  for (LocalIndex row = 0; row < csr->stored_rows; row++) {
    for (int64_t k = csr->start[row]; k < csr->start[row + 1]; k++) {
      const LocalIndex column = csr->column[k];
      const int64_t to = next[column >> bin_bits]++;
      place[to] = (TilePlace){.row = (uint16_t)row, .column = (uint16_t)(column % TILE_COLUMNS)};
      value[to] = csr->value[k];
    }
  }
  memory_release(next);
}

const LayoutKind tiles_layout = {
    .format = FORMAT_TILES,
    .lay_out = lay_out,
    .element_bytes = {[TILES_START] = sizeof(int64_t),
                      [TILES_PLACE] = sizeof(TilePlace),
                      [TILES_VALUE] = sizeof(double)},
    .chunk_rows = BAND_ROWS,
    .least_bytes = 9,
};
