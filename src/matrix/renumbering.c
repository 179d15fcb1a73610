// Measures an order of the rows, and warns of a renumbering that has done harm.
#include "matrix/renumbering.h"

#include "base/memory.h"
#include "base/notes.h"
#include "comm/comm.h"

#include <stdlib.h>

// Less growth than this does not show in the time of a product.
static const double NOTABLE_GROWTH = 1.2;

Locality locality_of(const RowSource *source, GlobalIndex all_rows) {
  RowSet *ghosts = ALLOCATE(RowSet, row_set_words(all_rows));
  RowScratch scratch;
  int64_t entries = 0;
  double distances = 0;

  for (LocalIndex i = 0; i < source->rows; i++) {
    const Row row = source->row(source, i, &scratch);
    int64_t of_row = 0;
    for (int64_t k = 0; k < row.length; k++) {
      const GlobalIndex column = row.origin + row.columns[k];
      if (source_owns(source, column)) {
        of_row += llabs(column - source->first_row - i);
        entries++;
      } else {
        ghosts[column / SET_WORD_ROWS] |= row_set_bit((LocalIndex)column);
      }
    }
    distances += (double)of_row;
  }

  int64_t ghost_count = 0;
  for (int64_t word = 0; word < row_set_words(all_rows); word++)
    ghost_count += __builtin_popcount(ghosts[word]);
  memory_release(ghosts);

  const Group *team = comm_team();
  const int64_t all_entries = max64(comm_sum_counts(team, entries), 1);
  return (Locality){.halo_bytes = comm_sum_counts(team, ghost_count) * (int64_t)sizeof(double),
                    .mean_distance = comm_sum(team, distances) / (double)all_entries};
}

void renumbering_warn(const Renumbering *renumbering, const Options *options) {
  const Locality before = renumbering->before;
  const Locality after = renumbering->after;

  const bool halo_grew = (double)after.halo_bytes > NOTABLE_GROWTH * (double)before.halo_bytes;
  const bool halo_shrank = after.halo_bytes < before.halo_bytes;
  const bool entries_spread = after.mean_distance > NOTABLE_GROWTH * before.mean_distance;
  const bool orders = options->permute != PERMUTE_NONE;
  const bool divides = options->partition == PARTITION_METIS;

  // METIS decides the halo if it is used, and RCM the distances.
  if (halo_grew)
    note_add("renumbering has made the halo larger than in the file's order; try without %s",
             divides ? "-partition metis" : "-permute rcm");
  else if (entries_spread && !halo_shrank)
    note_add("renumbering has moved the entries further from the diagonal than the file has them; "
             "try without %s",
             orders ? "-permute rcm" : "-partition metis");
}
