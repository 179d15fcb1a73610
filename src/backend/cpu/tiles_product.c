// The product of -format tiles. A chunk is a band of rows, and its tiles are taken left to right:
//
//            | tile 0 | tile 1 | tile 2 |
//   band_y = |  .  .  | .      |   . .  |     for each entry of a tile:
//            | .      |    . . | .      |       band_y[row] += value * tile_x[column]
#include "backend/cpu/cpu.h"

#include "layout/tiles.h"

#include <string.h>

// A cache line of values, so that each is prefetched once.
enum { STEP_ENTRIES = 8 };

void cpu_tiles_chunk(const ChunkProduct *chunk) {
  const int64_t *start = CHUNK_ARRAY(int64_t, chunk, TILES_START);
  const TilePlace *restrict place = chunk->layout->array[TILES_PLACE];
  const double *restrict value = chunk->layout->array[TILES_VALUE];
  double *restrict band_y = chunk->y + chunk->rows.first;

  memset(band_y, 0, (size_t)(chunk->rows.end - chunk->rows.first) * sizeof *band_y);

  for (int64_t tile = 0; tile * TILE_COLUMNS < chunk->layout->facts.rows; tile++) {
    const double *restrict tile_x = chunk->x + tile * TILE_COLUMNS;
    const int64_t end = start[tile + 1];
    int64_t k = start[tile];

    for (; k + STEP_ENTRIES <= end; k += STEP_ENTRIES) {
      __builtin_prefetch(value + k + PREFETCH_ENTRIES);
      __builtin_prefetch(place + k + PREFETCH_ENTRIES);
      for (int64_t at = k; at < k + STEP_ENTRIES; at++)
        band_y[place[at].row] += value[at] * tile_x[place[at].column];
    }
    for (; k < end; k++) band_y[place[k].row] += value[k] * tile_x[place[k].column];
  }
}
