#include "backend/cpu/cpu.h"

#include "layout/tiles.h"

#include <string.h>

enum { ENTRIES_A_STEP = 8 };

void cpu_tiles_chunk(const ChunkProduct *chunk) {
  void *const *array = chunk->layout->array;
  const int64_t *start = (const int64_t *)array[TILES_START] + chunk->start->array[TILES_START];
  const TilePlace *restrict place = array[TILES_PLACE];
  const double *restrict value = array[TILES_VALUE];
  double *restrict band = chunk->y + chunk->rows.first;
  memset(band, 0, (size_t)(chunk->rows.end - chunk->rows.first) * sizeof *band);
  for (int64_t tile = 0; tile * TILE_COLUMNS < chunk->layout->facts.rows; tile++) {
    const double *restrict part = chunk->x + tile * TILE_COLUMNS;
    const int64_t end = start[tile + 1];
    int64_t k = start[tile];
    for (; k + ENTRIES_A_STEP <= end; k += ENTRIES_A_STEP) {
      __builtin_prefetch(value + k + PREFETCH_ENTRIES);
      __builtin_prefetch(place + k + PREFETCH_ENTRIES);
      for (int64_t at = k; at < k + ENTRIES_A_STEP; at++)
        band[place[at].row] += value[at] * part[place[at].column];
    }
    for (; k < end; k++) band[place[k].row] += value[k] * part[place[k].column];
  }
}
