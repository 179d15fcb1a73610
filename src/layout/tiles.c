#include "layout/tiles.h"

#include "base/memory.h"

// The bytes of x that the band fetches if the cache serves `rows_together` rows at a time.
static double x_traffic_bytes(const Chunk *chunk, LocalIndex rows_together) {
  enum { LINE_BYTES = 64, LINE_COLUMNS = 8 };
  const Csr *csr = &chunk->rows;
  uint8_t *seen = ALLOCATE(uint8_t, chunk->facts->rows / LINE_COLUMNS / 8 + 1); // a bit a line
  int64_t lines = 0;
  for (LocalIndex first = 0; first < csr->stored_rows; first += rows_together) {
    const int64_t end = csr->start[min64(first + rows_together, csr->stored_rows)];
    for (int64_t k = csr->start[first]; k < end; k++) {
      const LocalIndex line = csr->column[k] / LINE_COLUMNS;
      lines += !(seen[line / 8] >> line % 8 & 1);
      seen[line / 8] |= 1U << line % 8;
    }
    for (int64_t k = csr->start[first]; k < end; k++) seen[csr->column[k] / LINE_COLUMNS / 8] = 0;
  }
  memory_release(seen);
  return (double)lines * LINE_BYTES;
}

// Tiles add into y entry by entry, which takes about as long as fetching 16 more bytes of x for
// each. x comes from a nearer level than the matrix, so its bytes weigh less.
static double penalty(const Chunk *chunk) {
  const double x_saved = x_traffic_bytes(chunk, BAND_ROWS / 8) - x_traffic_bytes(chunk, BAND_ROWS);
  return (16 * (double)chunk->nonzeros - x_saved) / 4;
}

// A counting sort into runs of 2^shift columns; the order within a run matters little.
static void lay_out(const Chunk *chunk, Writer *writer) {
  const Csr *csr = &chunk->rows;
  const int64_t across = ceil_div(chunk->facts->rows, TILE_COLUMNS), entries = csr_nonzeros(csr);
  const int64_t before = writer->at.array[TILES_VALUE];
  int64_t *start = writer_take(writer, TILES_START, across + 1);
  TilePlace *place = writer_take(writer, TILES_PLACE, entries);
  double *value = writer_take(writer, TILES_VALUE, entries);
  if (!writer->filling) {
    writer->penalty += penalty(chunk);
    return;
  }
  int shift = 6;
  while (chunk->facts->rows >> shift >= TILE_COLUMNS) shift++;
  const int64_t runs_a_tile = TILE_COLUMNS >> shift, runs = runs_a_tile * across;
  int64_t *next = ALLOCATE(int64_t, runs + 1);
  for (int64_t k = 0; k < entries; k++) next[(csr->column[k] >> shift) + 1]++;
  for (int64_t run = 0; run < runs; run++) next[run + 1] += next[run];
  for (int64_t tile = 0; tile <= across; tile++) start[tile] = before + next[tile * runs_a_tile];
  for (LocalIndex row = 0; row < csr->stored_rows; row++)
    for (int64_t k = csr->start[row]; k < csr->start[row + 1]; k++) {
      const int64_t to = next[csr->column[k] >> shift]++;
      place[to] = (TilePlace){(uint16_t)row, (uint16_t)(csr->column[k] % TILE_COLUMNS)};
      value[to] = csr->value[k];
    }
  memory_release(next);
}

const LayoutKind tiles_layout = {
    FORMAT_TILES, lay_out, {8, sizeof(TilePlace), 8}, BAND_ROWS, .least_bytes = 9};
