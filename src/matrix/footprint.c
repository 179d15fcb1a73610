#include "matrix/footprint.h"

#include "backend/vector.h"
#include "base/memory.h"
#include "file/stored_rows.h"
#include "machine/host.h"
#include "matrix/assembly.h"
#include "problem/stencil.h"

// Where a device's blocks of threads leave their sums.
static const double DEVICE_SUMS_BYTES = 4e5, DEVICE_SUMS_BYTES_A_ROW = 0.2;

double footprint_of_idle_rank(void) {
  static double bytes;
  if (bytes == 0) bytes = host_resident_bytes();
  return bytes;
}

Forecast forecast_of_survey(const Survey *survey, const SplitRows *split) {
  const double nonzeros = fmax((double)split->diagonal.nonzeros, 1);
  return (Forecast){survey->format, survey->kind, survey->array_bytes / nonzeros,
                    survey->rest_bytes / nonzeros};
}

Forecast forecast_layout(const MemoryModel *model, const Partition *partition, int rank) {
  const Options *options = model->options;
  if (options->f[0]) return (Forecast){options->format, .array_bytes = 12};
  const RankCounts counts = stencil_counts(options->stencil, partition, rank);
  RowSource *source = stencil_rows(options->stencil, NO_SEED, partition, rank);
  // A sample cannot show these. Only the forecast takes them on trust: a run examines its rows.
  DiagonalFacts facts = stencil_facts(source);
  facts.nonzeros = counts.nonzeros - counts.off_diagonal_nonzeros;
  const SplitRows split = {source, .diagonal = facts};
  const Survey survey =
      survey_choose(&(Chooser){model->machine->backend, options, SAMPLE_ROWS, NULL}, &split);
  source->destroy(source);
  return forecast_of_survey(&survey, &split);
}

// A rank's parts, in bytes.
typedef struct {
  double vector, arrays, rest, off_diagonal, coupled_rows, ghosts;
} Parts;

static Parts parts_of(const Forecast *forecast, const RankCounts *counts) {
  const double off_entries = (double)counts->off_diagonal_nonzeros;
  const double entries = (double)counts->nonzeros - off_entries, vector = 8 * (double)counts->rows;
  const double coupled = (double)min64(counts->rows, counts->ghosts);
  return (Parts){.vector = vector,
                 .arrays = forecast->array_bytes * entries + (forecast->kind ? 0 : vector),
                 .rest = forecast->rest_bytes * entries,
                 .off_diagonal = 12 * (off_entries + coupled),
                 .coupled_rows = 8 * coupled,
                 .ghosts = 8 * (double)counts->ghosts};
}

// Each thread holds a chunk as CSR, and a batch of the layout that a device has yet to get or whose
// rows a file has yet to give back. A file that reaches widely into other ranks' columns is likely
// to get the largest chunks.
static double scratch_bytes(const MemoryModel *model, const Forecast *forecast,
                            const RankCounts *counts, const Parts *parts) {
  const LayoutKind *kind = forecast->kind;
  const bool scattered = !kind && 16 * counts->off_diagonal_nonzeros > counts->nonzeros;
  const LocalIndex chunk_rows = kind ? kind->chunk_rows : scattered ? MOST_CHUNK_ROWS : UNIT_ROWS;
  const double threads_a_row = model->machine->own.threads / fmax((double)counts->rows, 1);
  const double chunk = (kind && kind->half_stored ? 6 : 12) * (double)counts->nonzeros *
                       fmin(threads_a_row * chunk_rows, 1);
  const double batch = parts->arrays * fmin(threads_a_row * BATCH_ROWS, 1);
  // A file's layout runs a huge page ahead in each array, and longer rows fill more arrays.
  const double pages =
      fmin((double)counts->nonzeros * threads_a_row / 4, 3 * model->machine->own.threads);
  if (model->options->f[0]) return chunk + batch + fmin(pages * HUGE_PAGE, parts->arrays);
  return chunk + (model->machine->backend->on_device ? batch : 0);
}

Footprint footprint_of(const MemoryModel *model, const Forecast *forecast,
                       const RankCounts *counts) {
  const Parts parts = parts_of(forecast, counts);
  const bool on_device = model->machine->backend->on_device;
  // The halo's buffers and indices, on each side.
  const double halo = 2.5 * parts.ghosts;
  const double blocks = parts.rest + parts.off_diagonal;
  const double in_backend =
      parts.arrays + blocks + halo + model->demand.later_vectors * parts.vector;

  // A file's rows are read with 64-bit columns, and given back as the layout takes their place.
  const double read = model->options->f[0] ? 16 * (double)counts->nonzeros : 0;
  const double file_rows = counts->nonzeros <= SHORT_MEAN_ROW * counts->rows ? 0.75 * read : read;
  // A remainder's upper triangle is held until its mirror images have been added.
  const bool mirrors = forecast->kind && forecast->kind->half_stored;
  const double mirroring = mirrors && parts.rest > 0 ? parts.rest / 2 + 2 * parts.vector : 0;
  const double assembled = blocks + mirroring + (on_device ? 0 : parts.arrays);
  const double assembling = fmax(file_rows + (file_rows > 0 ? parts.vector : 0), assembled) + halo +
                            2 * parts.ghosts + scratch_bytes(model, forecast, counts, &parts);
  // For a device the host then finds the mirror images from the pattern, and later sees two
  // vectors through windows.
  const double working =
      on_device ? halo + fmax(mirrors ? parts.arrays / 16 : 0, 16.0 * WINDOW_LENGTH) : in_backend;
  const double sums = DEVICE_SUMS_BYTES + DEVICE_SUMS_BYTES_A_ROW * (double)counts->rows;
  const double hash_log = counts->ghosts ? sizeof(uint64_t[HALO_LOG_STEPS][HALO_SIDES]) : 0;
  const double vectors = model->demand.host_vectors * parts.vector;
  const double resident = fmax(fmax(assembling, working), read + 2 * parts.vector - vectors);
  // Until the layout is chosen, nothing is mapped for it.
  const double mapped =
      assembling + read - file_rows + (forecast->kind ? fmin(file_rows, assembled) : 0);
  return (Footprint){vectors + resident, on_device ? in_backend + sums + hash_log : 0,
                     fmax(mapped - resident, 0)};
}

double bytes_of_iteration(const MemoryModel *model, const Forecast *forecast,
                          const RankCounts *counts) {
  const Parts parts = parts_of(forecast, counts);
  const bool shares_diagonal = model->demand.sweep_reads_diagonal && forecast->kind &&
                               reads_own_diagonal(model->machine->backend, forecast->kind);
  return parts.arrays + parts.rest +
         (model->demand.moved_vectors - shares_diagonal) * parts.vector + parts.off_diagonal +
         parts.ghosts + 2 * parts.coupled_rows;
}
