// Allocates a layout at the size that its survey found, and has threads fill it batch by batch.
#include "matrix/assembly.h"

#include "base/memory.h"
#include "base/threads.h"

// One thread's chunks. They are those that it will multiply by, so it touches their memory first.
typedef struct {
  LocalIndex batch_first, batch_end; // the chunks of the current batch
  LocalIndex end;                    // of all its chunks
  Chunk chunk;
  char *staged[LAYOUT_ARRAYS]; // the batch, on its way to a device
  size_t room[LAYOUT_ARRAYS];
} Share;

static size_t bytes_before(const Layout *layout, LocalIndex chunk, int array) {
  return (size_t)layout->before[chunk].array[array] * (size_t)layout->kind->element_bytes[array];
}

static size_t batch_bytes(const Layout *layout, const Share *share, int array) {
  return bytes_before(layout, share->batch_end, array) -
         bytes_before(layout, share->batch_first, array);
}

// Where the batch belongs, in the back end's memory.
static char *batch_place(const Layout *layout, const Share *share, int array) {
  return (char *)layout->array[array] + bytes_before(layout, share->batch_first, array);
}

static char *staging_buffer(Share *share, int array, size_t bytes) {
  if (!share->staged[array] || bytes > share->room[array]) {
    memory_release(share->staged[array]);
    share->room[array] = bytes + bytes / 8; // so that a slightly larger batch fits too
    share->staged[array] = memory_allocate(share->room[array]);
  }
  return share->staged[array];
}

static void fill_next_batch(const Layout *layout, const SplitRows *split, bool staged,
                            Share *share) {
  const LayoutKind *kind = layout->kind;
  const LocalIndex batch_chunks = BATCH_ROWS / kind->chunk_rows;
  share->batch_first = share->batch_end;
  share->batch_end = (LocalIndex)min64(share->batch_first + batch_chunks, share->end);
  if (share->batch_first == share->batch_end) return;

  Writer writer = {.kind = kind,
                   .at = layout->before[share->batch_first],
                   .filling = true,
                   .rest = &layout->rest};
  for (int k = 0; k < LAYOUT_ARRAYS; k++) {
    if (!layout->array[k]) break;
    if (staged)
      writer.next[k] = staging_buffer(share, k, batch_bytes(layout, share, k));
    else
      writer.next[k] = batch_place(layout, share, k);
  }

  const Reading reading = {
      .rows = kind->chunk_rows, .upper_only = kind->half_stored, .fills_off_diagonal = true};
  for (LocalIndex index = share->batch_first; index < share->batch_end; index++) {
    split_rows_read_chunk(split, reading, index, &share->chunk);
    kind->lay_out(&share->chunk, &writer);
  }

  const RowSource *source = split->source;
  const LocalIndex end_row = share->chunk.first_row + share->chunk.rows.stored_rows;
  if (source->forget) source->forget(source, share->batch_first * kind->chunk_rows, end_row);
}

static void upload_batch(const Backend *backend, const Layout *layout, const Share *share) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++) {
    if (!layout->array[k]) break;
    backend_copy_now(backend, COPY_TO_DEVICE, batch_place(layout, share, k), share->staged[k],
                     batch_bytes(layout, share, k));
  }
}

// Threads fill a batch each, and then the calling thread, which alone may use the device, uploads.
static void fill(const Backend *backend, const Layout *layout, const SplitRows *split) {
  const int count = (int)min64(thread_count(), layout->chunks);
  Share *shares = ALLOCATE(Share, count);
  for (int i = 0; i < count; i++) {
    shares[i].batch_end = (LocalIndex)even_split(layout->chunks, count, i);
    shares[i].end = (LocalIndex)even_split(layout->chunks, count, i + 1);
  }

  while (shares[0].batch_end < shares[0].end) { // the first share is the longest
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < count; i++) fill_next_batch(layout, split, backend->on_device, &shares[i]);

    if (backend->on_device)
      for (int i = 0; i < count; i++) upload_batch(backend, layout, &shares[i]);
  }

  for (int i = 0; i < count; i++) {
    csr_destroy(&shares[i].chunk.rows);
    for (int k = 0; k < LAYOUT_ARRAYS; k++) memory_release(shares[i].staged[k]);
  }
  memory_release(shares);
}

Layout assemble_diagonal(const Backend *backend, SplitRows *split, Survey *survey) {
  const LayoutKind *kind = survey->kind;
  const LocalIndex rows = split->diagonal.rows;
  Layout layout = {.kind = kind,
                   .facts = split->diagonal,
                   .chunks = chunk_count(kind, rows),
                   .before = survey->before};
  survey->before = NULL;

  for (int k = 0; k < LAYOUT_ARRAYS; k++)
    if (kind->element_bytes[k] > 0)
      layout.array[k] = backend->allocate(MEMORY_DEVICE, layout_array_bytes(&layout, k));

  const LayoutCounts *total = &layout.before[layout.chunks];
  const bool has_rest = total->rest_rows > 0;
  if (has_rest) layout.rest = csr_create_listed((LocalIndex)total->rest_rows, total->rest_entries);

  fill(backend, &layout, split);
  if (has_rest && kind->half_stored) csr_add_mirror_images(&layout.rest, rows);

  layout.readers = split->readers;
  split->readers = NULL;
  if (split->off_diagonal.stored_rows > 0) {
    layout.coupled = split->coupled;
    split->coupled = NULL;
  }
  return layout;
}
