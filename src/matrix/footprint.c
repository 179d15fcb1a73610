// The memory model: the sizes of a rank's allocations, and which of them are held at the same time.
#include "matrix/footprint.h"

#include "backend/vector.h"
#include "base/memory.h"
#include "file/stored_rows.h"
#include "machine/host.h"
#include "matrix/assembly.h"
#include "problem/stencil.h"

// Where a device's thread blocks leave their sums.
static const double DEVICE_SUMS_BYTES = 4e5, DEVICE_SUMS_BYTES_PER_ROW = 0.2;
// The halo's buffers and indices, on each side, as a multiple of the ghosts' values.
static const double HALO_PER_GHOST = 2.5;
// A file's entries are read with 64-bit columns. Short rows are then kept with 32-bit ones.
static const double READ_ENTRY_BYTES = sizeof(GlobalIndex) + sizeof(double);
// A file is "scattered" if more than one entry in this many is in another rank's column.
enum { SCATTERED_ONE_IN = 16 };
// For a device the host finds the mirror images from the pattern, which takes this share of the
// layout's bytes.
static const double MIRROR_SEARCH_SHARE = 1.0 / 16;

double footprint_of_idle_rank(void) {
  static double bytes;
  if (bytes == 0) bytes = host_resident_bytes();
  return bytes;
}

Forecast forecast_of_survey(const Survey *survey, const SplitRows *split) {
  const double nonzeros = fmax((double)split->diagonal.nonzeros, 1);
  return (Forecast){.format = survey->format,
                    .kind = survey->kind,
                    .array_bytes = survey->array_bytes / nonzeros,
                    .rest_bytes = survey->rest_bytes / nonzeros};
}

// A line across a face keeps the indices of three rows: its two ends, and the first of its chain.
static double indices_saved_by_chains(const Partition *partition, int rank) {
  enum { ENDS = 2 };
  const Box box = partition_frame(partition, rank).box;
  const double line = (double)(box.hi[AXIS_X] - box.lo[AXIS_X]);
  return line - ENDS < CHAIN_STEP ? 0 : 1 - (ENDS + 1) / line;
}

Forecast forecast_layout(const MemoryModel *model, const Partition *partition, int rank) {
  const Options *options = model->options;
  if (options->f[0]) return (Forecast){.format = options->format, .array_bytes = CSR_ENTRY_BYTES};

  const RankCounts counts = stencil_counts(options->stencil, partition, rank);
  RowSource *source = stencil_rows(options->stencil, NO_SEED, partition, rank);

  // A sample cannot show these. Only the forecast takes them on trust: a run examines its rows.
  DiagonalFacts facts = stencil_facts(source);
  facts.nonzeros = counts.nonzeros - counts.off_diagonal_nonzeros;

  const SplitRows split = {.source = source, .diagonal = facts};
  const Chooser sampler = {
      .backend = model->machine->backend, .options = options, .sample_rows = SAMPLE_ROWS};
  const Survey survey = survey_choose(&sampler, &split);
  source->destroy(source);

  Forecast forecast = forecast_of_survey(&survey, &split);
  if (survey.kind && survey.kind->with_chains)
    forecast.indices_saved = indices_saved_by_chains(partition, rank);
  return forecast;
}

// What a rank holds, in bytes.
typedef struct {
  double vector;              // any one
  double arrays;              // of the layout
  double rest;                // the entries that it leaves over
  double off_diagonal;        // the whole of it
  double off_diagonal_as_csr; // as it is assembled
  double coupled_rows;        // their elements of one vector
  double ghosts;              // their values
} Sizes;

static Sizes sizes_of(const Forecast *forecast, const RankCounts *counts) {
  const double off_diagonal_entries = (double)counts->off_diagonal_nonzeros;
  const double diagonal_entries = (double)counts->nonzeros - off_diagonal_entries;
  const double coupled_rows = (double)min64(counts->rows, counts->ghosts);

  const double as_csr = csr_listed_bytes(coupled_rows, off_diagonal_entries);
  const double indices = as_csr - sizeof(double) * off_diagonal_entries;

  Sizes sizes = {.vector = sizeof(double) * (double)counts->rows,
                 .arrays = forecast->array_bytes * diagonal_entries,
                 .rest = forecast->rest_bytes * diagonal_entries,
                 .off_diagonal = as_csr - forecast->indices_saved * indices,
                 .off_diagonal_as_csr = as_csr,
                 .coupled_rows = sizeof(double) * coupled_rows,
                 .ghosts = sizeof(double) * (double)counts->ghosts};
  if (!forecast->kind) sizes.arrays += sizeof(int64_t) * (double)counts->rows; // CSR's starts
  return sizes;
}

static bool is_half_stored(const Forecast *forecast) {
  return forecast->kind && forecast->kind->half_stored;
}

// A scattered file is likely to get tiles, which have the largest chunks.
static LocalIndex likely_chunk_rows(const Forecast *forecast, const RankCounts *counts) {
  if (forecast->kind) return forecast->kind->chunk_rows;
  const bool scattered = SCATTERED_ONE_IN * counts->off_diagonal_nonzeros > counts->nonzeros;
  return scattered ? MOST_CHUNK_ROWS : UNIT_ROWS;
}

// Each thread holds a chunk as CSR, and a batch of the layout that a device has yet to get or whose
// rows a file has yet to give back.
static double scratch_bytes(const MemoryModel *model, const Forecast *forecast,
                            const RankCounts *counts, const Sizes *sizes) {
  const int threads = model->machine->own.threads;
  const double threads_per_row = threads / fmax((double)counts->rows, 1);
  const double share_in_chunks = fmin(threads_per_row * likely_chunk_rows(forecast, counts), 1);
  const double share_in_batches = fmin(threads_per_row * BATCH_ROWS, 1);

  double as_csr = CSR_ENTRY_BYTES * (double)counts->nonzeros;
  if (is_half_stored(forecast)) as_csr /= 2;
  const double chunks = as_csr * share_in_chunks;
  const double batches = sizes->arrays * share_in_batches;

  if (model->options->f[0]) {
    // A file's layout runs a huge page ahead in each array, and longer rows fill more arrays.
    enum { ROW_ENTRIES_PER_ARRAY = 4, MOST_ARRAYS_FILLED = 3 };
    const double pages = fmin((double)counts->nonzeros * threads_per_row / ROW_ENTRIES_PER_ARRAY,
                              MOST_ARRAYS_FILLED * threads);
    return chunks + batches + fmin(pages * HUGE_PAGE, sizes->arrays);
  }
  return model->machine->backend->on_device ? chunks + batches : chunks;
}

// What the back end holds during the work.
static double backend_bytes(const MemoryModel *model, const Sizes *sizes) {
  const double matrix = sizes->arrays + (sizes->rest + sizes->off_diagonal);
  return matrix + HALO_PER_GHOST * sizes->ghosts + model->demand.later_vectors * sizes->vector;
}

static double device_bytes(const MemoryModel *model, const RankCounts *counts, const Sizes *sizes) {
  if (!model->machine->backend->on_device) return 0;

  const double sums = DEVICE_SUMS_BYTES + DEVICE_SUMS_BYTES_PER_ROW * (double)counts->rows;
  const double hash_log = counts->ghosts > 0 ? sizeof(uint64_t[HALO_LOG_STEPS][HALO_SIDES]) : 0;
  return backend_bytes(model, sizes) + sums + hash_log;
}

// The matrix on the host, at the end of its assembly.
static double assembled_bytes(const MemoryModel *model, const Forecast *forecast,
                              const Sizes *sizes) {
  double bytes = sizes->rest + sizes->off_diagonal_as_csr;

  // A remainder's upper triangle is held until its mirror images have been added.
  // Adding them takes two counts of 8 bytes for each row.
  if (is_half_stored(forecast) && sizes->rest > 0) bytes += sizes->rest / 2 + 2 * sizes->vector;
  if (!model->machine->backend->on_device) bytes += sizes->arrays;
  return bytes;
}

// What the host holds once the matrix is assembled.
static double working_bytes(const MemoryModel *model, const Forecast *forecast,
                            const Sizes *sizes) {
  if (!model->machine->backend->on_device) return backend_bytes(model, sizes);

  // It searches for mirror images, and later sees two vectors through windows.
  const double search = is_half_stored(forecast) ? MIRROR_SEARCH_SHARE * sizes->arrays : 0;
  const double windows = 2.0 * sizeof(double) * WINDOW_LENGTH;
  return HALO_PER_GHOST * sizes->ghosts + fmax(search, windows);
}

// The host's peak is that of the fullest of three phases: reading, assembling and working.
Footprint footprint_of(const MemoryModel *model, const Forecast *forecast,
                       const RankCounts *counts) {
  const Sizes sizes = sizes_of(forecast, counts);
  const double host_vectors = model->demand.host_vectors * sizes.vector;

  const double as_read = model->options->f[0] ? READ_ENTRY_BYTES * (double)counts->nonzeros : 0;

  // The host's vectors are added to the peak at the end, but do not yet exist during reading.
  const double reading = as_read + 2 * sizes.vector - host_vectors;

  // A file's rows are given back as the layout takes their place.
  double file_entries = as_read;
  const bool columns_are_narrowed = counts->nonzeros <= SHORT_MEAN_ROW * counts->rows;
  if (columns_are_narrowed) file_entries *= CSR_ENTRY_BYTES / READ_ENTRY_BYTES;
  const double row_starts = sizes.vector; // 8 bytes a row, as a vector has
  const double file_rows = file_entries > 0 ? file_entries + row_starts : 0;

  const double assembled = assembled_bytes(model, forecast, &sizes);
  const double ghost_set = 2 * sizes.ghosts; // their columns, and a hash table
  const double assembling = fmax(file_rows, assembled) + HALO_PER_GHOST * sizes.ghosts + ghost_set +
                            scratch_bytes(model, forecast, counts, &sizes);

  const double working = working_bytes(model, forecast, &sizes);
  const double resident = fmax(fmax(reading, assembling), working);

  // What was given back stays mapped. Until the layout is chosen, nothing is mapped for it.
  double mapped = assembling + as_read - file_entries;
  if (forecast->kind) mapped += fmin(file_entries, assembled);

  return (Footprint){.host = host_vectors + resident,
                     .device = device_bytes(model, counts, &sizes),
                     .given_back = fmax(mapped - resident, 0)};
}

double bytes_of_iteration(const MemoryModel *model, const Forecast *forecast,
                          const RankCounts *counts) {
  const Sizes sizes = sizes_of(forecast, counts);

  int vectors = model->demand.moved_vectors;
  const bool layout_has_diagonal =
      forecast->kind && reads_own_diagonal(model->machine->backend, forecast->kind);
  if (model->demand.sweep_reads_diagonal && layout_has_diagonal) vectors--;

  // The off-diagonal pass reads and writes the y of its rows.
  return sizes.arrays + sizes.rest + vectors * sizes.vector + sizes.off_diagonal + sizes.ghosts +
         2 * sizes.coupled_rows;
}
