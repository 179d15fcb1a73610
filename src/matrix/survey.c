#include "matrix/survey.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

static void add_counts(LayoutCounts *to, const LayoutCounts *more) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++) to->array[k] += more->array[k];
  to->rest_rows += more->rest_rows;
  to->rest_entries += more->rest_entries;
  to->mirrored_rows += more->mirrored_rows;
}

// Steps of the golden ratio spread a sample evenly, and fall in with no grid's period.
static LocalIndex sampled_chunk(LocalIndex i, LocalIndex sampled, LocalIndex chunks) {
  return sampled == chunks ? i : (LocalIndex)(fmod((i + 0.5) * 0.6180339887498949, 1) * chunks);
}

static const LayoutKind *kind_for(const Chooser *chooser, Format format, const SplitRows *split) {
  const LayoutKind *kind = chooser->backend->layout_for(format, chooser->options->tier);
  return kind && kind->by_block_size ? &kind->by_block_size[split->diagonal.block_size - 1] : kind;
}

static Survey survey_layout(const Chooser *chooser, Format format, const SplitRows *split) {
  const LayoutKind *kind = kind_for(chooser, format, split);
  const LocalIndex chunks = chunk_count(kind, split->diagonal.rows);
  const LocalIndex sampled =
      chooser->sample_rows
          ? (LocalIndex)min64(chunks, ceil_div(chooser->sample_rows, kind->chunk_rows))
          : chunks;
  LayoutCounts *before = ALLOCATE(LayoutCounts, sampled + 1);
  const int threads = thread_count();
  int64_t seen = 0, penalty = 0; // whole numbers add up the same on any threads
#pragma omp parallel reduction(+ : seen, penalty)
  {
    Chunk chunk = {0};
#pragma omp for schedule(static) nowait
    for (LocalIndex i = 0; i < sampled; i++) {
      split_rows_read_chunk(split, (Reading){kind->chunk_rows, kind->half_stored, false},
                            sampled_chunk(i, sampled, chunks), &chunk);
      Writer writer = {.kind = kind, .threads = threads};
      kind->lay_out(&chunk, &writer);
      before[i + 1] = writer.at;
      seen += chunk.nonzeros;
      penalty += (int64_t)writer.penalty;
    }
    csr_destroy(&chunk.rows);
  }
  for (LocalIndex i = 0; i < sampled; i++) add_counts(&before[i + 1], &before[i]);

  const LayoutCounts total = before[sampled];
  const double scale = seen ? (double)split->diagonal.nonzeros / (double)seen : 1;
  for (int k = 0; k < LAYOUT_ARRAYS && kind->wide; k++)
    if (scale * (double)total.array[k] >= (double)chooser->options->wide_indices_from)
      kind = kind->wide;
  Survey survey = {format, kind, scale * counts_array_bytes(kind, &total),
                   scale * counts_rest_bytes(kind, &total),
                   .before = chooser->sample_rows ? NULL : before};
  survey.cost = survey.array_bytes + survey.rest_bytes + scale * (double)penalty;
  survey.typical = fabs(scale * sampled / chunks - 1) < 0.2;
  if (!survey.before) memory_release(before);
  return survey;
}

static double total(const Chooser *chooser, double value) {
  return chooser->over_ranks ? chooser->over_ranks(value) : value;
}

// The layout not yet tried that promises most, or FORMAT_AUTO if none can go below `least`.
static Format next_to_try(const Chooser *chooser, const SplitRows *split, const bool tried[],
                          bool symmetric, double least) {
  Format next = FORMAT_AUTO;
  for (Format format = FORMAT_AUTO + 1; format < FORMAT_COUNT; format++) {
    const LayoutKind *kind = kind_for(chooser, format, split);
    if (tried[format] || !kind || kind->least_bytes == 0 || kind->least_bytes >= least ||
        (kind->half_stored && !symmetric))
      continue;
    next = format;
    least = kind->least_bytes;
  }
  return next;
}

// Whether a sample shows that the layout costs far more than `least` in all.
static bool is_hopeless(const Chooser *sampler, Format format, const SplitRows *split,
                        double least) {
  const Survey sample = survey_layout(sampler, format, split);
  return total(sampler, sample.typical ? sample.cost : 0) > 1.5 * least;
}

// A whole survey starts with the layout that does best on a sample.
static Survey survey_cheapest(const Chooser *chooser, const SplitRows *split, bool symmetric) {
  const Chooser sampler = {chooser->backend, chooser->options, SAMPLE_ROWS, chooser->over_ranks};
  const bool whole = !chooser->sample_rows;
  const double nonzeros = fmax(total(chooser, (double)split->diagonal.nonzeros), 1);
  bool tried[FORMAT_COUNT] = {false};
  Survey best = {0};
  double least = INFINITY;
  for (Format format = whole ? survey_cheapest(&sampler, split, symmetric).format
                             : next_to_try(chooser, split, tried, symmetric, least);
       format; format = next_to_try(chooser, split, tried, symmetric, least)) {
    tried[format] = true;
    if (whole && best.kind && is_hopeless(&sampler, format, split, least * nonzeros)) continue;
    const Survey survey = survey_layout(chooser, format, split);
    const double cost = total(chooser, survey.cost) / nonzeros;
    memory_release(cost < least ? best.before : survey.before);
    if (cost < least) best = survey;
    least = fmin(least, cost);
  }
  return best;
}

Survey survey_choose(const Chooser *chooser, const SplitRows *split) {
  const Options *options = chooser->options;
  const Format format = options->tier == TIER_BASELINE ? FORMAT_CSR : options->format;
  const bool symmetric = total(chooser, !split->diagonal.symmetric) == 0;
  if (format == FORMAT_AUTO) return survey_cheapest(chooser, split, symmetric);
  if (symmetric || !chooser->backend->layout_for(format, options->tier)->half_stored)
    return survey_layout(chooser, format, split);
  error_raise(STATUS_BAD_INPUT,
              "-format %s needs diagonal blocks that are exactly symmetric, and these are not; use "
              "-format auto, or -mat_symmetric if a file differs only by rounding",
              format_names[format]);
  return (Survey){0};
}
