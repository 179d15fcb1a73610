// A survey runs a layout over the rows without storing anything. -format auto surveys each layout
// that might beat the best so far, and takes the one whose product moves the fewest bytes.
#include "matrix/survey.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

// A sample is typical if its rows' mean length is within this share of that of all the rows.
static const double TYPICAL_WITHIN = 0.2;
// A layout gets no whole survey if a typical sample costs this many times the best so far.
static const double HOPELESS_RATIO = 1.15;

static void add_counts(LayoutCounts *to, const LayoutCounts *more) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++) to->array[k] += more->array[k];
  to->rest_rows += more->rest_rows;
  to->rest_entries += more->rest_entries;
  to->mirrored_rows += more->mirrored_rows;
}

// Steps of the golden ratio spread a sample evenly, and fall in with no grid's period.
static LocalIndex sampled_chunk(LocalIndex i, LocalIndex sampled, LocalIndex chunks) {
  const double golden_ratio = 0.6180339887498949;
  if (sampled == chunks) return i;
  return (LocalIndex)(fmod((i + 0.5) * golden_ratio, 1) * chunks);
}

// NULL if the back end has no such layout.
static const LayoutKind *kind_for(const Chooser *chooser, Format format, const SplitRows *split) {
  const LayoutKind *kind = chooser->backend->layout_for(format, chooser->options->tier);
  if (kind && kind->by_block_size) return &kind->by_block_size[split->diagonal.block_size - 1];
  return kind;
}

// What a layout takes for some of the chunks.
typedef struct {
  LayoutCounts *before; // each of those chunks, and then their total
  int64_t nonzeros;
  int64_t penalty; // in whole bytes, which add up the same on any number of threads
} Tally;

static Tally tally_chunks(const LayoutKind *kind, const SplitRows *split, LocalIndex sampled,
                          LocalIndex chunks) {
  const Reading reading = {.rows = kind->chunk_rows,
                           .upper_only = kind->half_stored,
                           .pattern_only = kind->surveys_pattern};
  const int threads = thread_count();
  LayoutCounts *before = ALLOCATE(LayoutCounts, sampled + 1);
  int64_t nonzeros = 0;
  int64_t penalty = 0;

#pragma omp parallel reduction(+ : nonzeros, penalty)
  {
    Chunk chunk = {0};
#pragma omp for schedule(static) nowait
    for (LocalIndex i = 0; i < sampled; i++) {
      split_rows_read_chunk(split, reading, sampled_chunk(i, sampled, chunks), &chunk);
      Writer writer = {.kind = kind, .threads = threads};
      kind->lay_out(&chunk, &writer);

      before[i + 1] = writer.at;
      nonzeros += chunk.nonzeros;
      penalty += (int64_t)writer.penalty;
    }
    csr_destroy(&chunk.rows);
  }

  for (LocalIndex i = 0; i < sampled; i++) add_counts(&before[i + 1], &before[i]);
  return (Tally){.before = before, .nonzeros = nonzeros, .penalty = penalty};
}

static bool needs_wide_indices(const Chooser *chooser, const LayoutCounts *counts, double scale) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++)
    if (scale * (double)counts->array[k] >= (double)chooser->options->wide_indices_from)
      return true;
  return false;
}

static Survey survey_layout(const Chooser *chooser, Format format, const SplitRows *split) {
  const LayoutKind *kind = kind_for(chooser, format, split);
  const bool whole = chooser->sample_rows == 0;
  const LocalIndex chunks = chunk_count(kind, split->diagonal.rows);
  LocalIndex sampled = chunks;
  if (!whole) sampled = (LocalIndex)min64(chunks, ceil_div(chooser->sample_rows, kind->chunk_rows));

  const Tally tally = tally_chunks(kind, split, sampled, chunks);
  const LayoutCounts *counts = &tally.before[sampled];
  double scale = 1;
  if (tally.nonzeros > 0) scale = (double)split->diagonal.nonzeros / (double)tally.nonzeros;
  if (kind->wide && needs_wide_indices(chooser, counts, scale)) kind = kind->wide;

  Survey survey = {.format = format,
                   .kind = kind,
                   .array_bytes = scale * counts_array_bytes(kind, counts),
                   .rest_bytes = scale * counts_rest_bytes(kind, counts),
                   .typical = fabs(scale * sampled / chunks - 1) < TYPICAL_WITHIN};
  survey.cost = survey.array_bytes + survey.rest_bytes + scale * (double)tally.penalty;

  if (whole)
    survey.before = tally.before;
  else
    memory_release(tally.before);
  return survey;
}

static double sum_over_ranks(const Chooser *chooser, double value) {
  return chooser->over_ranks ? chooser->over_ranks(value) : value;
}

// FORMAT_AUTO names no layout, so it can mark the end of a search.
static const Format NONE_LEFT = FORMAT_AUTO;

// The layout not yet tried that promises most, or NONE_LEFT if none can go below `least` bytes
// per nonzero.
static Format next_to_try(const Chooser *chooser, const SplitRows *split, const bool tried[],
                          bool symmetric, double least) {
  Format next = NONE_LEFT;
  for (Format format = FORMAT_AUTO + 1; format < FORMAT_COUNT; format++) {
    const LayoutKind *kind = kind_for(chooser, format, split);
    if (tried[format] || !kind) continue;
    if (kind->half_stored && !symmetric) continue;

    if (kind->least_bytes > 0 && kind->least_bytes < least) {
      next = format;
      least = kind->least_bytes;
    }
  }
  return next;
}

// What the samples have shown. Each is taken once: a layout that fits badly is slow to survey.
typedef struct {
  bool taken[FORMAT_COUNT];
  Survey of[FORMAT_COUNT];
} Samples;

static Survey sample_layout(const Chooser *chooser, Format format, const SplitRows *split,
                            Samples *samples) {
  Chooser sampler = *chooser;
  if (sampler.sample_rows == 0) sampler.sample_rows = SAMPLE_ROWS;

  if (!samples->taken[format]) samples->of[format] = survey_layout(&sampler, format, split);
  samples->taken[format] = true;
  return samples->of[format];
}

static bool is_hopeless(const Chooser *chooser, Survey sample, double best_bytes) {
  return sum_over_ranks(chooser, sample.typical ? sample.cost : 0) > HOPELESS_RATIO * best_bytes;
}

static Survey survey_cheapest(const Chooser *chooser, const SplitRows *split, bool symmetric,
                              Samples *samples) {
  const bool whole = chooser->sample_rows == 0;
  const double nonzeros = fmax(sum_over_ranks(chooser, (double)split->diagonal.nonzeros), 1);

  bool tried[FORMAT_COUNT] = {false};
  Survey best = {0};
  double least = INFINITY; // its cost per nonzero

  // A whole survey starts with the layout that does best on a sample.
  Format format = next_to_try(chooser, split, tried, symmetric, least);
  if (whole) {
    Chooser sampler = *chooser;
    sampler.sample_rows = SAMPLE_ROWS;
    format = survey_cheapest(&sampler, split, symmetric, samples).format;
  }

  while (format != NONE_LEFT) {
    const Survey sample = sample_layout(chooser, format, split, samples);
    if (!whole || !is_hopeless(chooser, sample, least * nonzeros)) {
      const Survey survey = whole ? survey_layout(chooser, format, split) : sample;
      const double cost = sum_over_ranks(chooser, survey.cost) / nonzeros;
      if (cost < least) {
        memory_release(best.before);
        best = survey;
        least = cost;
      } else {
        memory_release(survey.before);
      }
    }

    tried[format] = true;
    format = next_to_try(chooser, split, tried, symmetric, least);
  }
  return best;
}

Survey survey_choose(const Chooser *chooser, const SplitRows *split) {
  const Options *options = chooser->options;
  const Format format = options->tier == TIER_BASELINE ? FORMAT_CSR : options->format;
  const double unsymmetric_ranks = sum_over_ranks(chooser, split->diagonal.symmetric ? 0 : 1);
  const bool symmetric = unsymmetric_ranks == 0;

  Samples samples = {.taken = {false}};
  if (format == FORMAT_AUTO) return survey_cheapest(chooser, split, symmetric, &samples);

  if (!symmetric && chooser->backend->layout_for(format, options->tier)->half_stored) {
    error_raise(
        STATUS_BAD_INPUT,
        "-format %s needs diagonal blocks that are exactly symmetric, and these are not; use "
        "-format auto, or -mat_symmetric if a file differs only by rounding",
        format_names[format]);
    return (Survey){0};
  }
  return survey_layout(chooser, format, split);
}
