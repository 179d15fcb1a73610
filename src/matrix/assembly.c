#include "matrix/assembly.h"

#include "base/memory.h"
#include "base/threads.h"

// One thread's chunks. They are those that it will multiply by, so it touches their memory first.
typedef struct {
  LocalIndex first, next, end; // the current batch runs from `first` to `next`
  Chunk chunk;
  char *staged[LAYOUT_ARRAYS]; // the batch, on its way to a device
  size_t room[LAYOUT_ARRAYS];
} Part;

static size_t offset_of(const Layout *layout, LocalIndex chunk, int array) {
  return (size_t)layout->before[chunk].array[array] * (size_t)layout->kind->element_bytes[array];
}

static size_t batch_bytes(const Layout *layout, const Part *part, int array) {
  return offset_of(layout, part->next, array) - offset_of(layout, part->first, array);
}

static char *stage(Part *part, int array, size_t bytes) {
  if (!part->staged[array] || bytes > part->room[array]) {
    memory_release(part->staged[array]);
    part->staged[array] = memory_allocate(part->room[array] = bytes + bytes / 8);
  }
  return part->staged[array];
}

static void fill_batch(const Layout *layout, const SplitRows *split, bool staged, Part *part) {
  const LayoutKind *kind = layout->kind;
  part->first = part->next;
  part->next = (LocalIndex)min64(part->first + BATCH_ROWS / kind->chunk_rows, part->end);
  if (part->first == part->next) return;
  Writer writer = {kind, layout->before[part->first], .filling = true, .rest = &layout->rest};
  for (int k = 0; k < LAYOUT_ARRAYS && layout->array[k]; k++)
    writer.next[k] = staged ? stage(part, k, batch_bytes(layout, part, k))
                            : (char *)layout->array[k] + offset_of(layout, part->first, k);
  for (LocalIndex index = part->first; index < part->next; index++) {
    split_rows_read_chunk(split, (Reading){kind->chunk_rows, kind->half_stored, true}, index,
                          &part->chunk);
    kind->lay_out(&part->chunk, &writer);
  }
  const RowSource *source = split->source;
  if (source->forget)
    source->forget(source, part->first * kind->chunk_rows,
                   part->chunk.first_row + part->chunk.rows.stored_rows);
}

static void upload_batch(const Backend *backend, const Layout *layout, const Part *part) {
  for (int k = 0; k < LAYOUT_ARRAYS && layout->array[k]; k++)
    backend_copy_now(backend, COPY_TO_DEVICE,
                     (char *)layout->array[k] + offset_of(layout, part->first, k), part->staged[k],
                     batch_bytes(layout, part, k));
}

// Threads fill a batch each, and then the calling thread, which alone may use the device, uploads.
static void fill(const Backend *backend, const Layout *layout, const SplitRows *split) {
  const int count = (int)min64(thread_count(), layout->chunks);
  Part *parts = ALLOCATE(Part, count);
  for (int i = 0; i < count; i++) {
    parts[i].next = (LocalIndex)even_split(layout->chunks, count, i);
    parts[i].end = (LocalIndex)even_split(layout->chunks, count, i + 1);
  }
  while (parts[0].next < parts[0].end) { // the first part is the longest
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < count; i++) fill_batch(layout, split, backend->on_device, &parts[i]);
    for (int i = 0; i < count && backend->on_device; i++) upload_batch(backend, layout, &parts[i]);
  }
  for (int i = 0; i < count; i++) {
    csr_destroy(&parts[i].chunk.rows);
    for (int k = 0; k < LAYOUT_ARRAYS; k++) memory_release(parts[i].staged[k]);
  }
  memory_release(parts);
}

Layout assemble_diagonal(const Backend *backend, SplitRows *split, Survey *survey) {
  const LayoutKind *kind = survey->kind;
  const LocalIndex rows = split->diagonal.rows;
  Layout layout = {kind, split->diagonal, chunk_count(kind, rows), .before = survey->before};
  survey->before = NULL;
  const LayoutCounts *total = &layout.before[layout.chunks];
  for (int k = 0; k < LAYOUT_ARRAYS && kind->element_bytes[k]; k++)
    layout.array[k] = backend->allocate(MEMORY_DEVICE, layout_array_bytes(&layout, k));
  if (total->rest_rows)
    layout.rest = csr_create_listed((LocalIndex)total->rest_rows, total->rest_entries);
  fill(backend, &layout, split);
  if (total->rest_rows && kind->half_stored) csr_add_mirror_images(&layout.rest, rows);
  layout.readers = split->readers;
  split->readers = NULL;
  if (split->off_diagonal.stored_rows == 0) return layout;
  layout.coupled = split->coupled;
  split->coupled = NULL;
  return layout;
}
