// What all back ends share.
#include "backend/backend.h"

#include "base/error.h"
#include "base/events.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

KernelCall sums_after_product(const ProductCall *call, int64_t rows) {
  const RowOutput *output = &call->output;
  return (KernelCall){.id = output->z ? KERNEL_CG_SUMS : KERNEL_CG_CURVATURE,
                      .length = rows,
                      .operands = {.p = (double *)output->p,
                                   .z = (double *)output->z,
                                   .q = output->y,
                                   .diagonal = output->diagonal,
                                   .unfinished = output->unfinished},
                      .live = call->live,
                      .sums = call->sums};
}

static const char *after_spaces(const char *text) { return text + strspn(text, " "); }

// Returns how many numbers the list holds, or 0 if it is not a list of numbers.
static int read_device_map(const char *text, long *map) {
  int count = 0;
  while (true) {
    text = after_spaces(text);
    if (!isdigit((unsigned char)*text)) return 0;

    char *end = NULL;
    map[count++] = strtol(text, &end, 10);

    text = after_spaces(end);
    if (*text == '\0') return count;
    if (*text != ',') return 0;
    text++;
  }
}

static int device_from_map(const char *text, int node_rank, int visible) {
  long map[OPTION_TEXT_BYTES / 2]; // each number takes a digit and a comma
  const int count = read_device_map(text, map);
  if (count == 0) {
    error_raise(STATUS_BAD_INPUT, "-device_map takes device numbers such as 3,2,1,0, not '%s'",
                text);
    return -1;
  }

  const long device = map[node_rank % count];
  if (device >= visible) {
    error_raise(STATUS_BAD_INPUT,
                "-device_map gives device %ld to a rank that sees %d, numbered from 0; correct the "
                "map, or turn off the launcher's GPU binding (srun --gpu-bind=none)",
                device, visible);
    return -1;
  }
  return (int)device;
}

int backend_choose_device(const Options *options, int node_rank, int node_ranks, int visible) {
  if (options->device_map[0]) return device_from_map(options->device_map, node_rank, visible);
  if (node_ranks <= visible) return node_rank;

  // Where ranks must share, neighbours do: they are likely to sit near the same device.
  return (int)((int64_t)node_rank * visible / node_ranks);
}

void backend_count_copy(CopyDirection direction, size_t bytes) {
  if (direction == COPY_TO_DEVICE) {
    work_add(WORK_UPLOADS, 1);
    work_add(WORK_UPLOAD_BYTES, (double)bytes);
  } else {
    work_add(WORK_DOWNLOADS, 1);
    work_add(WORK_DOWNLOAD_BYTES, (double)bytes);
  }
}

void backend_copy_now(const Backend *backend, CopyDirection direction, void *to, const void *from,
                      size_t bytes) {
  if (to != from && bytes > 0) backend->copy(QUEUE_COMPUTE, direction, to, from, bytes);
  backend->wait(QUEUE_COMPUTE);
}
