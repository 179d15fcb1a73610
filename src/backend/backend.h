// The seam between the solver and the hardware. To port halocg, fill in one Backend.
//
// Calls queue work and need not wait for it, apart from `wait` and `release`. A back end without
// events, such as Kokkos, waits in `order` too. Nothing allocates inside an iteration. Sums are
// added in a fixed order. A failed device call ends the job through error_abort.
#pragma once

#include "backend/halo_hashes.h"
#include "backend/row_output.h"
#include "base/event_list.h"
#include "layout/layout.h"
#include "layout/off_diagonal.h"
#include "options/options.h"

typedef enum { MEMORY_DEVICE, MEMORY_PINNED } MemorySpace; // kernels can write both
typedef enum { COPY_TO_DEVICE, COPY_TO_HOST } CopyDirection;
// Work within a queue runs in order. The two may run side by side, as a device's streams do.
typedef enum { QUEUE_COMPUTE, QUEUE_HALO } Queue;

typedef enum { VENDOR_OTHER, VENDOR_NVIDIA, VENDOR_AMD, VENDOR_INTEL } Vendor;

// Each back end defines these structs, allocates them in its `create` and frees them in `destroy`.
typedef struct DiagonalMatrix DiagonalMatrix;
typedef struct OffDiagonalMatrix OffDiagonalMatrix;
typedef struct Graph Graph;

typedef struct {
  char name[128]; // the model, or else its architecture
  char id[64];    // tells the devices of one node apart, whichever of them a rank can see
  uint64_t meter; // the same for the devices of a node that share an energy counter
  double memory_total, memory_free, cache_bytes;
  bool shares_host_memory; // what either allocates, the other no longer has
} DeviceInfo;

// One loop over a kernel of kernels.h.
typedef struct {
  KernelId id;
  int64_t length;
  Operands operands;
  // Set only for a back end that has `advance`, whose host queues iterations without seeing their
  // sums. These are CG's scalars as they stand on the device when the call runs. It takes alpha and
  // beta from them instead, and does nothing once they hold a reason to stop.
  const Scalars *live;
  // In either memory space. The call overwrites as many as KERNEL_LIST gives it, and no more.
  double *sums;
} KernelCall;

// An offer to a host's `multiply`, which it may ignore. Once its `poll` has returned false, it may
// do some of the work of the `multiply_add` that follows, on rows that it has finished. Neither y
// nor the sums may depend on how much it does.
typedef struct {
  const OffDiagonalMatrix *matrix; // NULL if there is no offer
  const double *ghosts;
  EventId event; // that the sweep is logged as, and from which that work is a detour
} EarlyAdding;

// One pass of the product, over the diagonal or the off-diagonal block.
typedef struct {
  const double *x;
  RowOutput output;
  double *sums;        // output_sums of them, in either memory space; NULL if that is 0
  const Scalars *live; // as in KernelCall
  // A KERNEL_CG_DIRECTION that produces x, to be run in the same sweep. Needs `fuses_direction`.
  const KernelCall *direction;
  // A product that occupies the host calls this now and then, on the calling thread, until it
  // returns false. That keeps messages moving.
  bool (*poll)(void *context);
  void *poll_context;
  EarlyAdding early;
  HaloHashCall halo_hash; // with the off-diagonal block, if the back end `hashes_halo`
} ProductCall;

// buffer[k] = x[index[k]], for the values that a rank sends.
typedef struct {
  double *buffer;
  const double *x;
  const LocalIndex *index;
  int64_t count;
  const KernelCall *direction; // if set, pack what x is about to become
} PackCall;

enum { COMMUNICATOR_ID_BYTES = 128 };

// A library that communicates from the device, as NCCL does. Messages go on QUEUE_HALO. The caller
// orders the queues so that no two of its operations can run at once.
typedef struct {
  void (*make_id)(char id[COMMUNICATOR_ID_BYTES]); // on one rank, which hands it to the others
  void (*open)(const char id[COMMUNICATOR_ID_BYTES], int rank, int ranks);
  void (*close)(void);
  // The sends and receives between these two progress together.
  void (*begin_group)(void);
  void (*end_group)(void);
  void (*send)(const double *values, int count, int to);
  void (*receive)(double *values, int count, int from);
  void (*sum)(Queue queue, const double *own, double *totals, int count); // over all ranks
} Communicator;

typedef struct {
  bool on_device; // memory is apart from the host's, or calls return before their work is done
  bool fuses_direction; // `multiply` and `pack` can take a call's `direction`; else they get none
  Overlap best_overlap; // the default of -overlap

  // The descriptor that a -format stands for here; NULL if there is no kernel for it.
  const LayoutKind *(*layout_for)(Format format, Tier tier);

  // Picks a device for this rank. Raises an error and returns false if there is none.
  bool (*open)(const Options *options, int node_rank, int node_ranks, DeviceInfo *info);
  void (*close)(void);

  void *(*allocate)(MemorySpace space, size_t bytes); // contents undefined
  void (*release)(MemorySpace space, void *allocation);
  void (*copy)(Queue queue, CopyDirection direction, void *to, const void *from, size_t bytes);
  void (*order)(Queue later, Queue earlier); // `later` waits for what `earlier` holds so far
  void (*wait)(Queue queue);

  // y = A x for the diagonal block. The sums leave out the Ap of the layout's coupled rows.
  DiagonalMatrix *(*diagonal_create)(Layout *layout); // takes over the layout
  // Releases the layout's arrays as MEMORY_DEVICE, and the rest of it by layout_release_rest.
  void (*diagonal_destroy)(DiagonalMatrix *matrix);
  void (*multiply)(const DiagonalMatrix *matrix, const ProductCall *call);

  // y += A x for the off-diagonal block, where x is the ghosts. It adds to the sums too, and the
  // call's output comes with `add` set.
  OffDiagonalMatrix *(*off_diagonal_create)(OffDiagonal *off_diagonal); // takes it over
  void (*off_diagonal_destroy)(OffDiagonalMatrix *matrix);
  void (*multiply_add)(const OffDiagonalMatrix *matrix, const ProductCall *call);

  void (*pack)(Queue queue, const PackCall *call);
  void (*kernel)(const KernelCall *call);

  // The rest may be left zero.
  bool hashes_halo; // see halo_hashes.h; the host never does a device's
  Vendor vendor;    // whose device memory this is
  void (*advance)(Scalars *live, unsigned steps); // scalars_advance on the device
  double (*energy_joules)(void);                  // the device's running counter, NaN if unknown
  void (*profile)(bool on);                       // starts or stops the device's profiler
  // NULL if this layout's product repeats bit for bit. If it may add in varying order, what the
  // user can do about that, as in "add -repeatable_spmv".
  const char *(*remedy_for_varying_product)(const LayoutKind *kind);
  const Communicator *communicator;
  // Records what `work` would queue, which must hold no wait, to be queued again in one call.
  Graph *(*graph_create)(void (*work)(void *context), void *context);
  void (*graph_launch)(Graph *graph);
  void (*graph_destroy)(Graph *graph);
} Backend;

// Does for `rows` rows of a plain A x in y what the call's output asks.
KernelCall sums_after_product(const ProductCall *call, int64_t rows);
// Which of the devices it can see a rank should use. Raises an error and returns -1 if -device_map
// is wrong.
int backend_choose_device(const Options *options, int node_rank, int node_ranks, int visible);
// For the event table, from a back end's `copy`.
void backend_count_copy(CopyDirection direction, size_t bytes);
// Copies on the compute queue and waits, so that the host may use or free its side.
void backend_copy_now(const Backend *backend, CopyDirection direction, void *to, const void *from,
                      size_t bytes);

// Raises an error that names the remedy, and returns NULL, if this build lacks the back end.
const Backend *backend_find(BackendKind kind);
// The same for a dry run, which can plan for CUDA and HIP in a build without them.
const Backend *backend_find_for_planning(BackendKind kind);
bool backend_is_built(BackendKind kind);
